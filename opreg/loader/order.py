"""Where the order of registration is not known, no slot may depend on the one that opreg used."""

from itertools import islice, permutations

from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import OperatorState, Registered
from opreg.keys import names
from opreg.loader.build import Build
from opreg.loader.planning import PlannedImpl

_MAX_PERMUTATIONS = 24


def settle_unknown_order(build: Build) -> None:
    paths: dict[str, dict[int, str]] = {}
    for planned in build.registered:
        if isinstance(planned, PlannedImpl) and planned.file.kind != "registry":
            if planned.file.kind == "snapshot":
                build.dispatcher.operator(str(planned.name)).state.stale.clear()
            else:
                paths.setdefault(str(planned.name), {})[planned.id] = planned.file.path
    for name, file_of in paths.items():
        if len(set(file_of.values())) > 1:
            _flag_order_dependent_slots(build, build.dispatcher.operator(name), file_of)


def _flag_order_dependent_slots(build: Build, operator: Operator, file_of: dict[int, str]) -> None:
    stacks = operator.state.kernels
    can_go_stale = {names.COMPOSITE_IMPLICIT, *operator.base.rules.inert_aliases} & stacks.keys()
    if not can_go_stale and all(len(stack) == 1 for stack in stacks.values()):
        return
    position = {number: index for index, number in enumerate(file_of)}
    kernels = [registered for stack in stacks.values() for registered in stack]
    fixed = [each for each in kernels if each.origin.id not in file_of]
    by_file: dict[str, list[Registered]] = {}
    for each in sorted((k for k in kernels if k.origin.id in file_of), key=lambda k: position[k.origin.id]):
        by_file.setdefault(file_of[each.origin.id], []).append(each)
    groups = list(by_file.values())
    orders = [*islice(permutations(groups), _MAX_PERMUTATIONS), tuple(reversed(groups))]
    replays = [_replayed(build, operator, fixed, order) for order in orders]
    state = operator.state
    state.order_dependent = tuple(
        slot
        for slot in operator.base.keys.slots
        if any(replay.stored_slot(slot) != replays[0].stored_slot(slot) for replay in replays[1:])
    )
    state.stale = {slot: kept for slot, kept in state.stale.items() if slot not in state.order_dependent}
    operator.derived.clear()


def _replayed(
    build: Build, operator: Operator, fixed: list[Registered], order: tuple[list[Registered], ...]
) -> Operator:
    replay = Operator(operator.name, OperatorState(), operator.base, build.dispatcher.fallbacks)
    for registered in fixed:
        replay.state.kernels.setdefault(registered.key, []).append(registered)
    for group in order:
        for registered in group:
            replay.add_kernel(registered)
    return replay
