"""A dispatcher is one build. This makes the main one, and then enough others to try every declaration."""

from collections.abc import Collection, Iterator, Sequence

from opreg.diagnostics import Diagnostic, counted
from opreg.dispatcher.base import Base
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.loader.order import settle_unknown_order
from opreg.loader.registering import Build
from opreg.loader.result import Loaded
from opreg.loader.scope import Scope
from opreg.loader.steps import Step, plan
from opreg.model.declarations import ClassDecl, DefDecl, ImplDecl, Unit

MAX_BUILDS = 32
"""An operator with more alternatives than this has the rest left unchecked, with a note."""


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
    for number in range(1, MAX_BUILDS + 1):
        if not pending:
            return
        build = Loaded(
            Dispatcher(main.dispatcher.base), main.scope, main.units, _with_partners(pending, main)
        )
        registering = Build(build)
        for step in build.steps:
            registering.register(step)
        left = set(build.set_aside)
        pending = [] if left.issuperset(pending) else [step for step in pending if step in left]
        if number == MAX_BUILDS:
            build.diagnostics += _unchecked(pending)
        yield build


def _unchecked(steps: list[Step]) -> Iterator[Diagnostic]:
    by_operator: dict[str, list[Step]] = {}
    for step in steps:
        if step.operator:
            by_operator.setdefault(step.operator, []).append(step)
    for name, group in by_operator.items():
        message = (
            f"{name} has more than {MAX_BUILDS} alternatives, which leaves "
            f"{counted(len(group), 'registration')} unchecked, from here on"
        )
        help = "choose the alternative to check first with `defines` or `targets` in [tool.opreg]"
        yield Diagnostic("over-limit", "note", message, group[0].declaration.origin.location, name, help=help)


def _with_partners(pending: list[Step], main: Loaded) -> list[Step]:
    wanted = set(pending)
    firsts = {step.operator: step for step in reversed(pending)}
    defs = [step for step in reversed(pending) if isinstance(step.declaration, DefDecl)]
    first_defs = {step.operator: step for step in defs}
    contested = {step.operator for step in defs if step.is_active}
    files = {name: {id(step.unit) for step in main.scope.defs[name or ""]} for name in first_defs}

    def is_partner(step: Step) -> bool:
        first, definition = firsts.get(step.operator), first_defs.get(step.operator)
        match step.declaration:
            case ClassDecl():
                return True
            case DefDecl() if first:
                # Beside a def that collides across files, it would only be reported again.
                return step.operator not in contested and step.coexists_with(first)
            case ImplDecl() if definition:
                # Where files compete for the def, each one's kernels are its own.
                is_for_it = len(files[step.operator]) == 1 or step.unit is definition.unit
                return is_for_it and step.coexists_with(definition)
            case ImplDecl() if first:
                return step.coexists_with(first)
        return False

    return [step for step in main.steps if step in wanted or is_partner(step)]
