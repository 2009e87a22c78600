"""Which keys a call has. Simulation and execution share this."""

from opreg.dispatcher.kernels import Continuation
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Registered
from opreg.keys import KeyModel, names

_RECALLING_KEYS = (names.FUNCTIONALIZE, names.TRACER, names.PYTHON)


def select_keys(operator: Operator, arguments: int, included: int, excluded: int) -> int:
    """The key set of a fresh call. A redispatch uses the set it is given, with no thread state or mask."""
    keys = operator.base.keys
    present = arguments | included
    backend = keys.backend_index(present if operator.base.rules.mask_sees_thread else arguments)
    return keys.without(present, excluded) & _non_fallthrough_mask(operator, backend)


def _non_fallthrough_mask(operator: Operator, backend: int) -> int:
    mask: int | None = operator.derived.get(("mask", backend))
    if mask is None:
        keys = operator.base.keys
        mask = keys.all_bits
        for key in keys.keys_for_backend(backend):
            slot = operator.stored_slot(key)
            if slot and slot.is_fallthrough:
                mask = keys.without(mask, keys.bits[key])
        operator.derived["mask", backend] = mask
    return mask


def default_continuation(registered: Registered, keys: KeyModel) -> Continuation:
    """What kernels at this one's key usually do next."""
    key = registered.key
    if keys.is_backend(key) or (key in keys.aliases and key != names.AUTOGRAD):
        return "return"
    return "recall" if key in _RECALLING_KEYS or key.startswith(names.AUTOCAST_PREFIX) else "redispatch"


def keys_after(slot: str, bits: int, keys: KeyModel) -> int:
    """The key set with which the kernel in `slot` redispatches."""
    return bits & keys.below(names.AUTOGRAD_OTHER if keys.is_autograd(slot) else slot)
