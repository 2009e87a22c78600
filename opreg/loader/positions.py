"""Where the parts of a registration are written. Each is None if no text of its own stands for the part."""

from opreg.diagnostics import Location
from opreg.loader.planning import LEADING_NAME, Planned, PlannedDef, PlannedForOperator, PlannedImpl
from opreg.model.declarations import DefDecl, KernelEntry, LibraryDecl
from opreg.schema import SchemaError
from opreg.schema.parser import SchemaSpans, spans_in
from opreg.source.literals import span_of


def text_of(planned: PlannedForOperator) -> str:
    """The schema or name, as written."""
    declaration = planned.declaration
    return declaration.schema if isinstance(declaration, DefDecl) else declaration.operator


def text_at(planned: PlannedForOperator, start: int, end: int) -> Location | None:
    """Text in a macro's body belongs to every statement that uses the macro."""
    pieces = tuple(piece for piece in planned.declaration.pieces if not piece.in_macro)
    # What is missing at the end is blamed on the place just after the last character.
    if start >= len(text_of(planned).rstrip()) > 0 and (last := span_of(pieces, start - 1, start)):
        return Location(last.path, last.line, last.end_column, last.line, last.end_column + 1)
    return span_of(pieces, start, end)


def name_at(planned: PlannedForOperator) -> Location | None:
    """Only inside the statement: a name that is written elsewhere may serve other statements too."""
    written = LEADING_NAME.match(text_of(planned))
    span, statement = text_at(planned, *written.span(1)) if written else None, planned.location
    is_inside = span and span.path == statement.path and statement.line <= span.line <= statement.end_line
    return span if is_inside else None


def key_at(planned: Planned) -> Location | None:
    declaration = planned.declaration
    return declaration.key_at if isinstance(declaration, KernelEntry | LibraryDecl) else None


def argument_at(planned: PlannedDef, index: int) -> Location | None:
    """In the schema; or, where that is inferred, among the function's parameters."""
    if spans := _spans(planned):
        return text_at(planned, *spans.arguments[index]) or text_at(planned, *spans.argument_names[index])
    function = planned.declaration.impl.function if planned.declaration.impl else None
    return function.parameters_at[index] if function and index < len(function.parameters_at) else None


def return_at(planned: PlannedDef, index: int) -> Location | None:
    spans = _spans(planned)
    return text_at(planned, *spans.returns[index]) if spans else None


def parameter_at(planned: PlannedImpl, index: int | None) -> Location | None:
    """The parameter of a C++ kernel that takes the schema's argument of this index."""
    places = planned.declaration.function.parameters_at if planned.declaration.function else ()
    return places[index] if index is not None and index < len(places) else None


def _spans(planned: PlannedDef) -> SchemaSpans | None:
    try:
        return spans_in(planned.declaration.schema)
    except SchemaError:  # A bare name, or a schema that only PyTorch's printer can spell.
        return None
