"""A dispatcher is one build. This makes the main one, and then enough others to try every declaration."""

from collections.abc import Collection, Iterator, Sequence

from opreg.declarations import ClassDecl, DefDecl, ImplDecl, Unit
from opreg.dispatcher.base import Base
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.loader.order import settle_unknown_order
from opreg.loader.registering import Build
from opreg.loader.result import Loaded
from opreg.loader.scope import Scope
from opreg.loader.steps import Step, plan

MAX_BUILDS = 32


def load(
    base: Base, units: Sequence[Unit], external: Collection[str] = (), *, exact_base: bool = True
) -> Loaded:
    """Registers each declaration whose condition can hold, and of exclusive alternatives the first."""
    steps = plan(units, base.keys)
    loaded = Loaded(Dispatcher(base), Scope(base, units, steps, external, exact_base), units, steps)
    loaded.diagnostics += (each for unit in units for each in unit.reading.diagnostics)
    build = Build(loaded)
    for step in steps:
        if step.is_active:
            build.register(step)
        else:
            loaded.set_aside.append(step)
    settle_unknown_order(loaded)
    return loaded


def other_builds(main: Loaded) -> Iterator[Loaded]:
    """Partial builds that hold what `main` set aside, with the defs and kernels that go with it."""
    pending = [step for step in main.set_aside if not isinstance(step.declaration, ClassDecl)]
    for _ in range(MAX_BUILDS):
        if not pending:
            return
        build = Loaded(
            Dispatcher(main.dispatcher.base), main.scope, main.units, _with_partners(pending, main)
        )
        registering = Build(build)
        for step in build.steps:
            registering.register(step)
        yield build
        left = set(build.set_aside)
        if left.issuperset(pending):
            return
        pending = [step for step in pending if step in left]


def _with_partners(pending: list[Step], main: Loaded) -> list[Step]:
    wanted = set(pending)
    by_operator: dict[str | None, list[Step]] = {}
    for step in pending:
        by_operator.setdefault(step.operator, []).append(step)

    def is_partner(step: Step) -> bool:
        group = by_operator.get(step.operator, [])
        defs = [other for other in group if isinstance(other.declaration, DefDecl)]
        match step.declaration:
            case ClassDecl():
                return True
            case DefDecl():
                # Beside a def that collides across files, it would only be reported again.
                return bool(group) and step.coexists_with(group[0]) and not any(o.is_active for o in defs)
            case ImplDecl() if defs:
                # Where files compete for the def, each one's kernels are its own.
                is_sole_file = all(each.unit is defs[0].unit for each in main.scope.defs[step.operator or ""])
                return (is_sole_file or step.unit is defs[0].unit) and step.coexists_with(defs[0])
            case ImplDecl():
                return bool(group) and step.coexists_with(group[0])
        return False

    return [step for step in main.steps if step in wanted or is_partner(step)]
