"""A dispatcher is one build. This makes the main one, and then enough others to try every declaration."""

from collections.abc import Collection, Iterator, Sequence

from opreg.diagnostics import Diagnostic, counted
from opreg.dispatcher.base import Base
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.loader.build import Build
from opreg.loader.inventory import Inventory
from opreg.loader.order import settle_unknown_order
from opreg.loader.planning import Planned, make_plan
from opreg.loader.registering import BuildLoader
from opreg.model.declarations import ClassDecl, DefDecl, ImplDecl, InputFile

MAX_BUILDS = 32
"""An operator with more alternatives than this has the rest left unchecked, with a note."""


def load(
    base: Base, files: Sequence[InputFile], external: Collection[str] = (), *, exact_base: bool = True
) -> Build:
    """Registers each declaration whose condition can hold, and of exclusive alternatives the first."""
    plan = make_plan(files, base.keys)
    build = Build(Dispatcher(base), Inventory(base, files, plan, external, exact_base), files, plan)
    build.diagnostics += (each for file in files for each in file.reading.diagnostics)
    loader = BuildLoader(build)
    for planned in plan:
        if planned.is_active:
            loader.register(planned)
        else:
            build.set_aside.append(planned)
    settle_unknown_order(build)
    return build


def other_builds(main: Build) -> Iterator[Build]:
    """Partial builds that hold what `main` set aside, with the defs and kernels that go with it."""
    pending = [planned for planned in main.set_aside if not isinstance(planned.declaration, ClassDecl)]
    for number in range(1, MAX_BUILDS + 1):
        if not pending:
            return
        build = Build(
            Dispatcher(main.dispatcher.base), main.inventory, main.files, _with_partners(pending, main)
        )
        registering = BuildLoader(build)
        for planned in build.plan:
            registering.register(planned)
        left = set(build.set_aside)
        pending = [] if left.issuperset(pending) else [planned for planned in pending if planned in left]
        if number == MAX_BUILDS:
            build.diagnostics += _unchecked(pending)
        yield build


def _unchecked(plan: list[Planned]) -> Iterator[Diagnostic]:
    by_operator: dict[str, list[Planned]] = {}
    for planned in plan:
        if planned.operator:
            by_operator.setdefault(planned.operator, []).append(planned)
    for name, group in by_operator.items():
        message = (
            f"{name} has more than {MAX_BUILDS} alternatives, which leaves "
            f"{counted(len(group), 'registration')} unchecked, from here on"
        )
        help = "choose the alternative to check first with `defines` or `targets` in [tool.opreg]"
        yield Diagnostic("over-limit", "note", message, group[0].declaration.origin.location, name, help=help)


def _with_partners(pending: list[Planned], main: Build) -> list[Planned]:
    wanted = set(pending)
    firsts = {planned.operator: planned for planned in reversed(pending)}
    defs = [planned for planned in reversed(pending) if isinstance(planned.declaration, DefDecl)]
    first_defs = {planned.operator: planned for planned in defs}
    contested = {planned.operator for planned in defs if planned.is_active}
    defining = {
        name: {id(planned.file) for planned in main.inventory.defs[name or ""]} for name in first_defs
    }

    def is_partner(planned: Planned) -> bool:
        first, definition = firsts.get(planned.operator), first_defs.get(planned.operator)
        match planned.declaration:
            case ClassDecl():
                return True
            case DefDecl() if first:
                # Beside a def that collides across files, it would only be reported again.
                return planned.operator not in contested and planned.coexists_with(first)
            case ImplDecl() if definition:
                # Where files compete for the def, each one's kernels are its own.
                is_for_it = len(defining[planned.operator]) == 1 or planned.file is definition.file
                return is_for_it and planned.coexists_with(definition)
            case ImplDecl() if first:
                return planned.coexists_with(first)
        return False

    return [planned for planned in main.plan if planned in wanted or is_partner(planned)]
