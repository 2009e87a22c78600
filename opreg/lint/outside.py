"""An operator that the inputs lack may be defined in the rest of their project, or in compiled code."""

from functools import cached_property

from msgspec.structs import replace

from opreg.diagnostics import Location, Related
from opreg.lint.inputs import EnclosingProject, LintInputs
from opreg.loader import Inventory, PlannedDef
from opreg.loader.planning import make_plan
from opreg.model.assumptions import Assumption
from opreg.model.findings import Finding
from opreg.schema import OperatorName


class Outside:
    """Reads the enclosing project only if a finding depends on it."""

    def __init__(self, inputs: LintInputs) -> None:
        self._inputs = inputs
        self._inventory = inputs.build.inventory

    def allowed_for(self, finding: Finding) -> Finding:
        """For a finding that says that an operator has no def."""
        name, inventory = finding.operator, self._inventory
        # A fake may only come before its def, and another package's operator is not the project's to define.
        if name is None or inventory.is_defined(name) or name.namespace not in inventory.own_namespaces:
            return finding
        if any(each.kind == "unread-code" for each in finding.assumptions) or not (
            doubt := self._doubt(name)
        ):
            return finding
        return replace(finding, message=f"{name} has no def among the inputs").assuming(doubt)

    def _doubt(self, name: OperatorName) -> Assumption | None:
        if place := self._def_in_the_rest(name):
            return Assumption(
                "unread-code",
                "The rest of the project is not loaded with the inputs.",
                "add that file to the inputs, or check the whole project",
                Related(place, "this may define it, and is no input"),
            )
        binary = None if self._rest.has_cpp else self._project.loads_binary
        if binary is None or any(map(self._inventory.is_typo, self._inventory.impls.get(name, ()))):
            return None
        return Assumption(
            "compiled-code",
            "The compiled code that the inputs load does not define it.",
            f"if it does, add its sources, or list {name.namespace} in `external-namespaces` in [tool.opreg]",
            Related(binary, "this loads compiled code"),
        )

    def _def_in_the_rest(self, name: OperatorName) -> Location | None:
        """Also of another overload, as a use may name none."""
        rest = self._rest
        defs = iter(rest.defs_for(name) or rest.defs_for(name, any_overload=True))
        unread = (each for each in rest.unread.reaching(name, "defs") if each.namespace or each.operator)
        place = next(defs, None) or next(unread, None)
        return place.location if place else None

    @cached_property
    def _project(self) -> EnclosingProject:
        return self._inputs.outside()

    @cached_property
    def _rest(self) -> Inventory:
        """A file that repeats one of the inputs' defs is a rival of theirs, such as an older copy."""
        base, files = self._inventory.base, self._project.files
        plan = make_plan(files, base.keys)
        rivals = {e.file.path for e in plan if isinstance(e, PlannedDef) and e.name in self._inventory.defs}
        rest = [file for file in files if file.path not in rivals]
        return Inventory(
            base, rest, [each for each in plan if each.file.path not in rivals], (), exact_base=False
        )
