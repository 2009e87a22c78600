"""A refusal as a diagnostic: where it points, and what goes with it."""

from opreg.diagnostics import Diagnostic, Location, Related, Severity
from opreg.dispatcher import errors
from opreg.dispatcher.records import MACROS
from opreg.loader.planning import Planned
from opreg.model.declarations import Entry


def diagnostic_for(error: errors.RegistrationError, planned: Planned, doubt: str | None = None) -> Diagnostic:
    severity: Severity = "warning" if doubt else "error"
    help = doubt.format(fix=error.help) if doubt else error.help
    related = []
    if earlier := error.earlier:
        related.append(Related(earlier.location, _earlier_role(error, planned)))
    related += background_of(planned)
    return Diagnostic(
        error.rule, severity, error.message, _position(error, planned), planned.operator, tuple(related), help
    )


def background_of(planned: Planned) -> list[Related]:
    """The original code behind a statement, and its library."""
    declaration, related = planned.declaration, []
    if declaration.origin.source:
        related.append(Related(declaration.origin.source, "the original code"))
    if isinstance(declaration, Entry) and declaration.library.origin.location != declaration.origin.location:
        library = declaration.library
        noun = f"{library.kind} library" if library.dialect == "python" else MACROS[library.kind]
        related.append(Related(library.origin.location, f"in this {noun}"))
    return related


def _earlier_role(error: errors.RegistrationError, planned: Planned) -> str:
    match error:
        case errors.SchemaMismatchError():
            return "the schema" if planned.key else "the kernel"
        case errors.SignatureMismatchError():
            return "the other kernel"
        case errors.FakeOnCompositeError():
            return "the composite kernel"
    return "the first one"


def _position(error: errors.RegistrationError, planned: Planned) -> Location:
    declaration = planned.declaration
    if error.part == "key":
        return getattr(declaration, "key_at", None) or declaration.origin.location
    start = declaration.text_at if isinstance(declaration, Entry) else None
    if error.part != "text" or start is None:
        return declaration.origin.location
    text = getattr(declaration, "schema", None) or getattr(declaration, "operator", "")
    offset, length = error.span or (0, len(text))
    column = start.column + offset
    return Location(start.path, start.line, column, start.line, column + max(length, 1))
