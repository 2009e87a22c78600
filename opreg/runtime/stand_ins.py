"""Which of PyTorch's own kernels opreg can stand in for: those that pass a call on."""

from enum import Enum, auto

from opreg.dispatcher.continuation import RESOLVED_KEYS
from opreg.dispatcher.records import Slot
from opreg.keys import KeyModel, names

_PASSING_KEYS = (names.BACKEND_SELECT, names.PYTHON_SNAPSHOT, names.TRACER, names.NAMED, "PreDispatch")


class StandIn(Enum):
    AUTOGRAD_FALLBACK = auto()
    GENERATED_AUTOGRAD = auto()
    PYTHON_HANDLERS = auto()
    COUNT_WRITES = auto()
    RESOLVE = auto()
    PASS_ON = auto()


def stand_in_for(key: str, slot: Slot, keys: KeyModel) -> StandIn | None:
    registered = slot.registered
    if not registered.builtin or registered.kernel.python:
        return None
    if keys.is_autograd(registered.key):
        return StandIn.AUTOGRAD_FALLBACK if slot.is_fallback else StandIn.GENERATED_AUTOGRAD
    if key == names.PYTHON and slot.is_fallback:
        return StandIn.PYTHON_HANDLERS
    if key == names.INPLACE_OR_VIEW:
        return StandIn.COUNT_WRITES
    if key in RESOLVED_KEYS:
        return StandIn.RESOLVE if slot.is_fallback else StandIn.PASS_ON
    return StandIn.PASS_ON if key in _PASSING_KEYS or key.startswith(names.AUTOCAST_PREFIX) else None
