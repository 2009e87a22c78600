"""An operator that the inputs lack may be defined in the rest of their project, or in compiled code."""

from collections.abc import Sequence

from msgspec.structs import replace

from opreg.diagnostics import Diagnostic, Location, Related, Severity
from opreg.lint.inputs import LintInputs
from opreg.loader import Build
from opreg.loader.inventory import Inventory
from opreg.loader.planning import make_plan
from opreg.model.declarations import DefDecl, InputFile

_RULES = ("fake-without-def", "undefined-operator", "undefined-use")
_ADD_IT = "add that file to the inputs, or check the whole project"
_IF_COMPILED = (
    "if the compiled code defines it, add its sources, or list {namespace} in `external-namespaces` in "
    "[tool.opreg]; otherwise, {fix}"
)


def lowered_by_outside(found: list[Diagnostic], inputs: LintInputs) -> list[Diagnostic]:
    build = inputs.build
    suspects = [each for each in found if each.rule in _RULES and _is_suspect(each, build.inventory)]
    if not suspects:
        return found
    outside = inputs.outside()
    rest = _inventory_of(outside.files, build)
    binary = None if rest.has_cpp else outside.loads_binary
    typos = _typos(suspects, build) if binary else set()
    lowered = {}
    for each in suspects:
        name = each.operator or ""
        if place := _def_in(rest, name):
            lowered[each] = _lowered(
                each, "note", Related(place, "this may define it, and is no input"), _ADD_IT
            )
        elif binary and name not in typos:
            help = _IF_COMPILED.format(namespace=name.partition("::")[0], fix=each.help)
            severity: Severity = "warning" if each.severity == "error" else "note"
            lowered[each] = _lowered(each, severity, Related(binary, "this loads compiled code"), help)
    return [lowered.get(each, each) for each in found]


def _is_suspect(finding: Diagnostic, inventory: Inventory) -> bool:
    """A fake that only comes before its def is none, and neither is an operator of another package."""
    name = finding.operator or ""
    is_own = name.partition("::")[0] in inventory.own_namespaces
    return is_own and finding.severity != "note" and not inventory.is_defined(name)


def _inventory_of(files: Sequence[InputFile], inputs: Build) -> Inventory:
    """A file that repeats one of the inputs' defs is a rival of theirs, such as an older copy."""
    base, ours = inputs.dispatcher.base, inputs.inventory.defs
    plan = make_plan(files, base.keys)
    rivals = {
        each.file.path for each in plan if isinstance(each.declaration, DefDecl) and each.operator in ours
    }
    rest = [file for file in files if file.path not in rivals]
    return Inventory(
        base, rest, [planned for planned in plan if planned.file.path not in rivals], (), exact_base=False
    )


def _def_in(inventory: Inventory, operator: str) -> Location | None:
    """Also of another overload, as a use may name none, or under a placeholder namespace."""
    namespace, _, local = operator.partition("::")
    for name, (planned, *_) in inventory.defs.items():
        declaration = planned.declaration
        is_open = isinstance(declaration, DefDecl) and declaration.library.placeholder
        wanted = f"{name.partition('::')[0]}::{local}" if is_open else operator
        if wanted in (name, name.partition(".")[0]):
            return declaration.origin.location
    unread = (
        each
        for each in inventory.not_read
        if each.namespace == namespace and each.operator in (operator, None)
    )
    return next((each.location for each in unread), None)


def _typos(suspects: list[Diagnostic], build: Build) -> set[str | None]:
    names = {each.operator for each in suspects}
    return {
        planned.operator
        for planned in build.plan
        if planned.operator in names and build.inventory.is_typo(planned)
    }


def _lowered(finding: Diagnostic, severity: Severity, reason: Related, help: str) -> Diagnostic:
    message = f"{finding.operator} has no def among the inputs"
    return replace(finding, severity=severity, message=message, related=(reason, *finding.related), help=help)
