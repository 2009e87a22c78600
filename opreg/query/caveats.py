"""Why a call may not go as it is shown."""

from collections.abc import Iterator

from opreg.diagnostics import listed
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Slot

_MOST_KEYS = 8


def caveats(operator: Operator, reached: list[str]) -> Iterator[str]:
    state = operator.state
    if state.inconsistent:
        yield "some slot of this operator was stale when the snapshot was taken, so the real call may differ."
    for key in dict.fromkeys(reached):
        if key in state.stale:
            yield (
                f"the {key} slot is stale: calls run {_described(state.stale[key])}, while the dump shows "
                f"{_described(operator.slot(key))}. Another order of registration would avoid that."
            )
        if key in state.order_dependent:
            yield f"the {key} slot depends on which of the source files registers first."
    skipped_stale = [key for key, slot in state.stale.items() if slot and slot.is_fallthrough]
    if skipped_stale:
        yield (
            f"calls skip {listed(skipped_stale[:_MOST_KEYS])} through a stale fallthrough that the dump "
            "does not show."
        )


def _described(slot: Slot | None) -> str:
    if slot is None:
        return "no kernel"
    return f"the {slot.label}" + ("" if slot.registered.builtin else f" ({slot.registered.origin.place})")
