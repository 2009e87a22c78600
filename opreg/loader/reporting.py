"""A refusal as a diagnostic: where it points, and whether it is certain."""

from opreg.conditions import implies
from opreg.declarations import ClassDecl, Entry, LibraryDecl
from opreg.diagnostics import Diagnostic, Location, Related, Severity
from opreg.dispatcher import errors
from opreg.dispatcher.records import MACROS
from opreg.loader.steps import Step

_SETTLE_FILES = (
    "if these files are never linked together, say so with `targets` in [tool.opreg]; if they are, {fix}"
)
_SETTLE_CONDITIONS = "if no build has both, say so with `defines` in [tool.opreg]; if one does, {fix}"
_SETTLE_BRANCHES = "if both can run in one process, {fix}"


def doubt_about_collision(step: Step, earlier: Step | None) -> str | None:
    """None if the two certainly meet; else advice that names what would settle it."""
    if earlier is None:
        return None
    ours, theirs = step.unit, earlier.unit
    are_linked = (
        ours.path == theirs.path
        or ours.input != theirs.input
        or (ours.kind != "source" and theirs.kind != "source")
        or (ours.target is not None and ours.target == theirs.target)
    )
    if not are_linked:
        return _SETTLE_FILES
    first, second = earlier.declaration.condition, step.declaration.condition
    if not first and not second:
        return None
    if "python" in (_dialect(step), _dialect(earlier)):
        # Nothing says that a Python branch is ever taken, whereas each `#if` arm is some build.
        return None if implies(first, second) and implies(second, first) else _SETTLE_BRANCHES
    return None if implies(first, second) or implies(second, first) else _SETTLE_CONDITIONS


def diagnostic_for(error: errors.RegistrationError, step: Step, doubt: str | None = None) -> Diagnostic:
    severity: Severity = "warning" if doubt else "error"
    help = doubt.format(fix=error.help) if doubt else error.help
    related = []
    if earlier := error.earlier:
        related.append(Related(earlier.location, _earlier_role(error, step)))
    related += context_of(step)
    return Diagnostic(
        error.rule, severity, error.message, _position(error, step), step.operator, tuple(related), help
    )


def context_of(step: Step) -> list[Related]:
    """The original code behind a statement, and its library."""
    declaration, related = step.declaration, []
    if declaration.origin.source:
        related.append(Related(declaration.origin.source, "the original code"))
    if isinstance(declaration, Entry) and declaration.library.origin.location != declaration.origin.location:
        library = declaration.library
        noun = f"{library.kind} library" if library.dialect == "python" else MACROS[library.kind]
        related.append(Related(library.origin.location, f"in this {noun}"))
    return related


def _dialect(step: Step) -> str | None:
    declaration = step.declaration
    if isinstance(declaration, ClassDecl):
        return None
    return (declaration if isinstance(declaration, LibraryDecl) else declaration.library).dialect


def _earlier_role(error: errors.RegistrationError, step: Step) -> str:
    match error:
        case errors.SchemaMismatchError():
            return "the schema" if step.key else "the kernel"
        case errors.SignatureMismatchError():
            return "the other kernel"
        case errors.FakeOnCompositeError():
            return "the composite kernel"
    return "the first one"


def _position(error: errors.RegistrationError, step: Step) -> Location:
    declaration = step.declaration
    if error.part == "key":
        return getattr(declaration, "key_at", None) or declaration.origin.location
    start = declaration.text_at if isinstance(declaration, Entry) else None
    if error.part != "text" or start is None:
        return declaration.origin.location
    text = getattr(declaration, "schema", None) or getattr(declaration, "operator", "")
    offset, length = error.span or (0, len(text))
    column = start.column + offset
    return Location(start.path, start.line, column, start.line, column + max(length, 1))
