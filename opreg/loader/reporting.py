"""Findings about planned registrations: where they point, and what goes with them."""

from msgspec.structs import replace

from opreg.diagnostics import Diagnostic, Location, Related
from opreg.dispatcher import errors
from opreg.dispatcher.records import MACROS
from opreg.loader import positions
from opreg.loader.planning import Planned, PlannedDef, PlannedForOperator, PlannedImpl, name_of
from opreg.model.assumptions import Assumption
from opreg.model.findings import Finding
from opreg.schema import OperatorName, Schema, parse_signature
from opreg.schema.inference import differences


def at(
    planned: Planned,
    message: str,
    help: str | None,
    *related: Related,
    location: Location | None = None,
    argument: str | None = None,
) -> Finding:
    """A finding about a registration. Without a narrower `location`, it points at the operator's name."""
    if location is None and isinstance(planned, PlannedForOperator):
        location = positions.name_at(planned)
    statement = planned.location
    location = location or statement
    others = [
        each for each in (*related, *_background_of(planned)) if each.location not in (location, statement)
    ]
    if location.path != statement.path or not statement.line <= location.line <= statement.end_line:
        others += [Related(statement, "it is registered here")] if location != statement else []
    function = planned.declaration.function if isinstance(planned, PlannedImpl) else None
    return Finding(
        location,
        name_of(planned),
        message,
        help,
        tuple(others),
        argument=argument,
        statement=statement,
        condition=planned.declaration.condition,
        subject=function.location if function else None,
    )


def refusal(error: errors.RegistrationError, planned: Planned, schema: Schema | None = None) -> Finding:
    """`schema` is the operator's, if it has one."""
    location, argument = None, None
    if error.part == "key":
        location = positions.key_at(planned) or planned.location
    elif error.span and error.part == "text" and isinstance(planned, PlannedForOperator):
        offset, length = error.span
        location = positions.text_at(planned, offset, offset + length) or planned.location
    elif isinstance(error, errors.SchemaMismatchError) and isinstance(planned, PlannedImpl) and schema:
        inferred = parse_signature(planned.declaration.kernel.signature or "")
        index = next((each.argument for each in differences(schema, inferred)), None)
        location = positions.parameter_at(planned, index)
        argument = None if index is None else schema.arguments[index].name
    elif isinstance(error, errors.SignatureMismatchError) and isinstance(planned, PlannedImpl) and schema:
        location = positions.parameter_at(planned, error.argument)
        argument = None if error.argument is None else schema.arguments[error.argument].name
    elif isinstance(error, errors.InvalidTagError):
        location = planned.location
    finding = at(planned, error.message, error.help, location=location, argument=argument)
    if error.earlier is None:
        return finding
    earlier = Related(error.earlier.location, _earlier_role(error, planned))
    return replace(finding, related=(earlier, *finding.related))


def found_by_reader(diagnostic: Diagnostic) -> Finding:
    """What a reader can only assume is that the code runs as it was read."""
    return Finding(
        diagnostic.location,
        OperatorName.split(diagnostic.operator) if diagnostic.operator else None,
        diagnostic.message,
        diagnostic.help,
        diagnostic.related,
        tuple(Assumption("runs", text) for text in diagnostic.assumptions),
        diagnostic.argument,
        fix=diagnostic.fix,
    )


def _background_of(planned: Planned) -> list[Related]:
    """The original code behind a statement, and its library."""
    related = []
    if source := planned.declaration.origin.source:
        related.append(Related(source, "the original code"))
    if library := planned.library:
        noun = f"{library.kind} library" if library.dialect == "python" else MACROS[library.kind]
        related.append(Related(library.origin.location, f"in this {noun}"))
    return related


def _earlier_role(error: errors.RegistrationError, planned: Planned) -> str:
    match error:
        case errors.SchemaMismatchError():
            return "the kernel" if isinstance(planned, PlannedDef) else "the schema"
        case errors.InvalidCallError():
            return "the def"
        case errors.SignatureMismatchError():
            return "the other kernel"
        case errors.FakeOnCompositeError():
            return "the composite kernel"
    return "the first one"
