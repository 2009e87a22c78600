"""A dispatcher is one build. This makes the main one, and then enough others to try every declaration."""

from collections.abc import Collection, Iterator, Sequence

from opreg.diagnostics import counted
from opreg.dispatcher.base import Base
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.interruption import checkpoint
from opreg.loader.build import Build
from opreg.loader.inventory import Inventory
from opreg.loader.needs import finding_for, unmet
from opreg.loader.order import settle_unknown_order
from opreg.loader.parts import operators_naming, part_about
from opreg.loader.planning import Planned, PlannedDef, PlannedForOperator, make_plan
from opreg.loader.registering import BuildLoader
from opreg.loader.reporting import at, found_by_reader
from opreg.model.assumptions import Assumption
from opreg.model.conditions import can_hold
from opreg.model.declarations import ClassDecl, InputFile
from opreg.model.findings import Finding
from opreg.schema import OperatorName

MAX_BUILDS = 32
"""An operator with more alternatives than this has the rest left unchecked, with a note."""


def load(
    base: Base, files: Sequence[InputFile], external: Collection[str] = (), *, exact_base: bool = True
) -> Build:
    return load_all(take_inventory(base, files, external, exact_base))


def take_inventory(
    base: Base, files: Sequence[InputFile], external: Collection[str], exact_base: bool
) -> Inventory:
    return Inventory(base, files, make_plan(files, base.keys), external, exact_base)


def load_all(inventory: Inventory) -> Build:
    """Registers each declaration whose condition can hold, and of exclusive alternatives the first."""
    return _registered(Build(Dispatcher(inventory.base), inventory, inventory.plan))


def load_part(inventory: Inventory, about: Collection[OperatorName | None]) -> Build:
    """Only what bears on these operators. None stands for libraries and fallbacks."""
    stems, plan = part_about(inventory, about)
    build = _registered(Build(Dispatcher(inventory.base), inventory.with_new_budget(), plan, stems))
    # After the first source that names a missing class, that class is taken for granted.
    others = [each for each in operators_naming(inventory, build.missed_classes) if not build.covers(each)]
    return load_part(inventory, [*about, *others]) if others else build


def _registered(build: Build) -> Build:
    for diagnostic in (each for file in build.files for each in file.reading.diagnostics):
        build.report(diagnostic.rule, found_by_reader(diagnostic))
    _check_bare_calls(build, build.dispatcher.base)
    loader = BuildLoader(build)
    for planned in build.plan:
        checkpoint()
        if planned.is_active:
            loader.register(planned)
        else:
            build.set_aside.append(planned)
    loader.add_wrappers()
    settle_unknown_order(build)
    return build


def _check_bare_calls(build: Build, base: Base) -> None:
    for call in (each for file in build.files for each in file.reading.calls):
        for need in unmet(call.needs, base.python):
            if can_hold(call.condition):
                name = OperatorName.split(call.operator) if call.operator else None
                about = Finding(
                    call.location, name, "", None, statement=call.location, condition=call.condition
                )
                build.report(need.rule, finding_for(need, about))


def other_builds(main: Build) -> Iterator[Build]:
    """Small builds that hold what `main` set aside, with the defs and kernels that go with it."""
    pending = [each for each in main.set_aside if not isinstance(each.declaration, ClassDecl)]
    for number in range(1, MAX_BUILDS + 1):
        if not pending:
            return
        build = Build(Dispatcher(main.dispatcher.base), main.inventory, _with_partners(pending, main))
        loader = BuildLoader(build, is_main=False)
        for planned in build.plan:
            loader.register(planned)
        left = set(build.set_aside)
        pending = [] if left.issuperset(pending) else [each for each in pending if each in left]
        if number == MAX_BUILDS:
            _report_unchecked(build, pending)
        yield build


def _report_unchecked(build: Build, pending: list[Planned]) -> None:
    for name, group in _by_operator(pending).items():
        message = (
            f"{name} has more than {MAX_BUILDS} alternatives, which leaves "
            f"{counted(len(group), 'registration')} unchecked, from here on"
        )
        help = "choose the alternative to check first with `defines` or `targets` in [tool.opreg]"
        assumption = Assumption("unread-code", "One of the alternatives that were not checked has a fault.")
        build.report("over-limit", at(group[0], message, help).assuming(assumption))


def _with_partners(pending: list[Planned], main: Build) -> list[Planned]:
    wanted, groups = set(pending), _by_operator(pending)
    defs = [each for each in reversed(pending) if isinstance(each, PlannedDef)]
    first_defs = {each.name: each for each in defs}
    contested = {each.name for each in defs if each.is_active}
    defining = {
        name: {(e.file.path, e.file.target_names) for e in main.inventory.defs[name]} for name in first_defs
    }

    def is_partner(planned: Planned) -> bool:
        if not (isinstance(planned, PlannedForOperator) and planned.name in groups):
            return isinstance(planned.declaration, ClassDecl)
        first = groups[planned.name][0]
        if isinstance(planned, PlannedDef):
            # Beside a def that collides across files, it would only be reported again.
            return planned.name not in contested and planned.coexists_with(first)
        if definition := first_defs.get(planned.name):
            # Where files compete for the def, each one's kernels are its own.
            is_for_it = len(defining[planned.name]) == 1 or planned.file is definition.file
            return is_for_it and planned.coexists_with(definition)
        return planned.coexists_with(first)

    return [each for each in main.plan if each in wanted or is_partner(each)]


def _by_operator(plan: list[Planned]) -> dict[OperatorName, list[PlannedForOperator]]:
    groups: dict[OperatorName, list[PlannedForOperator]] = {}
    for each in plan:
        if isinstance(each, PlannedForOperator):
            groups.setdefault(each.name, []).append(each)
    return groups
