"""For a query: the kernels of every build in one dispatcher, each labelled with its targets."""

from msgspec.structs import replace

from opreg.dispatcher.base import Contents
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.records import Registered
from opreg.loader.build import Build
from opreg.loader.loading import other_builds
from opreg.loader.planning import PlannedImpl


def changes_of_all_builds(main: Build) -> Contents:
    """Where two builds have a kernel at one key, the first build's is the active one."""
    impls = {each.id: each for each in main.plan if isinstance(each, PlannedImpl)}
    if len({each.file.target_names for each in main.plan} - {()}) < 2:
        return main.dispatcher.changes()

    def labelled(registered: Registered) -> Registered:
        planned = impls.get(registered.origin.id)
        targets = planned.file.target_names if planned else ()
        return replace(registered, origin=replace(registered.origin, targets=targets))

    dispatcher = Dispatcher(main.dispatcher.base, main.dispatcher.changes())
    for name in dispatcher.changed_names():
        stacks = dispatcher.operator(name).state.kernels
        stacks |= {key: list(map(labelled, stack)) for key, stack in stacks.items()}
    pending = {
        each.id for each in main.set_aside if each.id in impls and each.is_active and each.file.target_names
    }
    for build in other_builds(main) if pending else ():
        for name in build.dispatcher.changed_names():
            for registered in build.dispatcher.operator(name).kernels():
                if registered.origin.id in pending:
                    pending.remove(registered.origin.id)
                    _add(dispatcher, name, labelled(registered))
    return dispatcher.changes()


def _add(dispatcher: Dispatcher, name: str, registered: Registered) -> None:
    """Adds another build's kernel without the dispatcher's checks, since that build may have another def."""
    if name not in dispatcher.changed_names() or (operator := dispatcher.find(name)) is None:
        return
    stack = operator.state.kernels.get(registered.key)
    if not stack:
        operator.add_kernel(registered)
    # Of two `#if` arms in one target, a dispatcher holds the first.
    elif all(each.origin.targets != registered.origin.targets for each in stack):
        stack.insert(0, registered)
