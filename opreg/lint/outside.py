"""The def or the kernels that the inputs lack may be in the rest of their project, or in compiled code."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from opreg.diagnostics import Related
from opreg.lint.inputs import EnclosingProject, LintInputs
from opreg.loader import Inventory, Planned, PlannedDef
from opreg.loader.planning import make_plan
from opreg.model.assumptions import Assumption
from opreg.model.declarations import Supply
from opreg.model.findings import Finding
from opreg.schema import OperatorName
from opreg.source.kinds import kind_of


class Outside:
    """Reads the enclosing project only if a finding depends on it."""

    def __init__(self, inputs: LintInputs) -> None:
        self._inputs = inputs
        self._inventory = inputs.build.inventory

    def allowed_for(self, finding: Finding, missing: Supply | None) -> Finding:
        """A finding that a def or a kernel is missing, with an assumption if other code may supply it."""
        name, inventory = finding.operator, self._inventory
        if name is None or missing is None or any(each.kind == "unread-code" for each in finding.assumptions):
            return finding
        # A fake may only come before its def, and PyTorch's operators are not the project's to define.
        is_foreign = name.namespace in inventory.base_namespaces - inventory.own_namespaces
        if is_foreign or (missing == "defs" and inventory.is_defined(name)):
            return finding
        assumption = (
            self._unless_in_the_rest(name, missing)
            or self._unless_in_a_namesake(finding, name)
            or self._unless_in_a_binary(finding, name, missing)
        )
        if assumption is None:
            return finding
        message = f"{name} has no {missing.removesuffix('s')} among the inputs"
        if any(each.kind == "self-contained" for each in finding.assumptions):
            # That another package may have it was only a guess, and now code points to one.
            return replace(finding, message=message, assumptions=(replace(assumption, kind="unread-code"),))
        return replace(finding, message=message).assuming(assumption)

    def _unless_in_the_rest(self, name: OperatorName, missing: Supply) -> Assumption | None:
        rest = self._rest
        # A use may name no overload.
        defs = rest.defs_for(name) or rest.defs_for(name, any_overload=True)
        read: Sequence[Planned] = defs if missing == "defs" else rest.impls_for(name)
        unread = (each for each in rest.unread.reaching(name, missing) if each.namespace or each.operator)
        place = next(iter(read), None) or next(unread, None)
        if place is None:
            return None
        return Assumption(
            "unread-code",
            "The rest of the project is not loaded with the inputs.",
            "add that file to the inputs, or check the whole project",
            Related(place.location, "this may supply it, and is no input"),
        )

    def _unless_in_a_namesake(self, finding: Finding, name: OperatorName) -> Assumption | None:
        """The inputs import another package's extension that is named as the namespace.

        That hardly excuses a kernel in a file whose other kernels there serve the inputs' own operators.
        """
        is_python = kind_of(finding.location.path) == "python"
        place = self._project.binaries.foreign.get(name.namespace or "") if is_python else None
        if place is None or any(each.namespace == name.namespace for each in self._inventory.meant_by(name)):
            return None
        path = finding.location.path
        is_kernel = any(each.location.path == path for each in self._inventory.impls.get(name, ()))
        return Assumption(
            "self-contained" if is_kernel and (path, name.namespace) in self._served else "unread-code",
            f"The other package's `{name.namespace}` does not supply it.",
            f"if it does, list {name.namespace} in `external-namespaces` in [tool.opreg]",
            Related(place, "this imports it"),
        )

    def _unless_in_a_binary(self, finding: Finding, name: OperatorName, missing: Supply) -> Assumption | None:
        """Python loads compiled code, which may supply it.

        If the project has C++, that counts as the binary's source, and the binary excuses only a file
        none of whose kernels has a def.
        """
        inventory, binary = self._inventory, self._project.binaries.first
        if binary is None or kind_of(finding.location.path) != "python":
            return None
        is_for_absent_code = missing == "defs" and finding.location.path in self._files_of_orphans
        if (inventory.has_cpp or self._rest.has_cpp) and not is_for_absent_code:
            return None
        kernels = inventory.impls.get(name)
        if missing == "defs" and (
            any(map(inventory.is_typo, kernels)) if kernels else inventory.meant_by(name)
        ):
            return None
        has_siblings = len(self._files_of_orphans.get(finding.location.path, ())) > 1
        is_likely = is_for_absent_code and (has_siblings or not (inventory.has_cpp or self._rest.has_cpp))
        return Assumption(
            "unread-code" if is_likely else "compiled-code",
            "The compiled code that the inputs load does not supply it.",
            f"if it does, add its sources, or list {name.namespace} in `external-namespaces` in [tool.opreg]",
            Related(binary, "this loads compiled code"),
        )

    @cached_property
    def _served(self) -> set[tuple[str, str | None]]:
        """Each file, with each namespace in which it has a kernel for one of the inputs' defs."""
        impls, defs = self._inventory.impls, self._inventory.defs
        return {
            (each.location.path, name.namespace) for name in impls if name in defs for each in impls[name]
        }

    @cached_property
    def _files_of_orphans(self) -> dict[str, set[OperatorName]]:
        """The files all of whose kernels are for undefined operators, each with those operators."""
        inventory, served = self._inventory, dict[str, set[OperatorName]]()
        for name, kernels in inventory.impls.items():
            for each in kernels:
                served.setdefault(each.location.path, set()).add(name)
        return {path: names for path, names in served.items() if not any(map(inventory.is_defined, names))}

    @cached_property
    def _project(self) -> EnclosingProject:
        return self._inputs.outside()

    @cached_property
    def _rest(self) -> Inventory:
        """The enclosing project, less any file that repeats a def of the inputs, such as an old copy."""
        base, files = self._inventory.base, self._project.files
        plan = make_plan(files, base.keys)
        rivals = {e.file.path for e in plan if isinstance(e, PlannedDef) and e.name in self._inventory.defs}
        rest = [file for file in files if file.path not in rivals]
        return Inventory(
            base, rest, [each for each in plan if each.file.path not in rivals], (), exact_base=False
        )
