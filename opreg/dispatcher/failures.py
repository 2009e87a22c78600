"""Why a call fails, and what to do about it. Simulation and execution share this."""

from typing import Literal

from msgspec import Struct

from opreg.diagnostics import first_few, listed
from opreg.dispatcher.continuation import has_aliases, needs_no_fake
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.lookup import similar_operators
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Slot
from opreg.dispatcher.table import composite_blockers
from opreg.keys import names

_MOST_PLACES = 3
_MOST_KEYS = 8


class Failure(Struct, frozen=True):
    outcome: Literal["missing-kernel", "ambiguous", "error"]
    message: str
    help: str


def at_slot(operator: Operator, key: str, slot: Slot | None, assumed_at: str | None = None) -> Failure | None:
    """`assumed_at` is the key of a kernel that was only assumed to pass the call on."""
    if slot is None or is_refusing_fallback(slot):
        failure = _missing(operator, key)
        if assumed_at is None:
            return failure
        caveat = (
            f" If the {assumed_at} kernel finishes the call itself, the call works; in a registry, say "
            "`then: return`."
        )
        return Failure(failure.outcome, failure.message, failure.help + caveat)
    if slot.registered.kernel.implicit and key == names.META and not needs_no_fake(operator):
        message = (
            f"{operator.name} has no fake: the {key} kernel that `custom_op` gave it only raises an error."
        )
        return Failure("missing-kernel", message, _what_to_register(operator, key))
    if slot.is_ambiguous:
        return _ambiguous(operator)
    if slot.is_fallthrough:
        return Failure(
            "error",
            f"the call of {operator.name} lands on the fallthrough at {key}, and nothing skips it here.",
            "only a fresh call skips fallthroughs, and only those of its highest backend; register a real "
            "kernel.",
        )
    if slot.registered.kernel.convention == "named-not-supported":
        return Failure(
            "error",
            f"{operator.name} does not support named tensors.",
            f"call it on tensors without names, or register a kernel or a fallthrough at {key}.",
        )
    if key == names.FUNCTIONALIZE and slot.is_fallback and slot.registered.builtin and has_aliases(operator):
        return Failure(
            "error",
            f"{operator.name} changes or aliases an argument, which the {key} fallback refuses.",
            f"return only new tensors, or register a kernel at {key}.",
        )
    if key == names.ZERO_TENSOR and slot.is_fallback and slot.registered.builtin and _writes_all(operator):
        return Failure(
            "error", f"{operator.name} would change a zero tensor, which cannot be.", "clone it first."
        )
    return None


def _writes_all(operator: Operator) -> bool:
    arguments = operator.schema.arguments if operator.schema else ()
    return {each.is_written for each in arguments if each.type.carries_dispatch_keys} == {True}


def is_refusing_fallback(slot: Slot) -> bool:
    """PyTorch's own Meta fallback exists only to raise an error."""
    return slot.is_fallback and slot.registered.builtin and slot.registered.key == names.META


def undefined(dispatcher: Dispatcher, operator: Operator) -> Failure:
    defined = [name for name in dispatcher.operator_names() if name != operator.name]
    similar = similar_operators(operator.name, defined)
    help = f"did its kernels mean {listed(similar[:_MOST_KEYS], 'or')}?" if similar else "add a def for it."
    return Failure("error", f"{operator.name} has kernels and no def, so it cannot be called.", help)


def endless(operator: Operator, key: str) -> Failure:
    message = f"the call of {operator.name} comes back to {key} with nothing changed, so it never ends."
    return Failure("error", message, f"the kernel in that slot must return, or go on to a key below {key}.")


def _missing(operator: Operator, key: str) -> Failure:
    if key != names.UNDEFINED:
        message = f"{operator.name} has no kernel for {key}. {_what_it_has(operator)}"
        return Failure("missing-kernel", message, _what_to_register(operator, key))
    return Failure(
        "missing-kernel",
        f"no tensor gives the call of {operator.name} a backend key to dispatch on. {_what_it_has(operator)}",
        f"register a kernel at {names.COMPOSITE_EXPLICIT}, or one at {names.BACKEND_SELECT} that picks the "
        "backend.",
    )


def _what_it_has(operator: Operator) -> str:
    keys = operator.base.keys
    active = [each for each in operator.kernels() if each is operator.active_kernel(each.key)]
    computing = [each for each in active if keys.is_backend(each.key)] or active
    if not computing:
        return "It has no kernel at all."
    if len(computing) <= _MOST_PLACES and not any(each.builtin for each in computing):
        return f"It has one for {listed(f'{each.key} ({each.origin.place})' for each in computing)}."
    ordered = sorted((each.key for each in computing), key=lambda key: keys.bits.get(key, keys.all_bits))
    return f"It has one for {first_few(ordered, _MOST_KEYS)}."


def _what_to_register(operator: Operator, key: str) -> str:
    keys = operator.base.keys
    if key == names.META:
        return f"register a fake (`torch.library.register_fake`), or a kernel at {key}."
    if keys.in_alias(key, names.COMPOSITE_EXPLICIT):
        if operator.definition and operator.definition.builtin:
            return f"register one at {key}, or a fallback at {key} for all the operators that lack one."
        return f"register one at {key}, or at {names.COMPOSITE_EXPLICIT} to serve every backend."
    if keys.is_backend(key):
        return f"register one at {key}."
    kind = "fallthrough" if key.startswith(names.AUTOCAST_PREFIX) else "fallback"
    return (
        f"{key} has no fallback, so every operator needs a kernel there: register a {kind} for the "
        "namespace `_`."
    )


def _ambiguous(operator: Operator) -> Failure:
    blockers = composite_blockers(names.AUTOGRAD_OTHER, operator.state.kernels, operator.base.keys)
    backends = [key for key in blockers if key != names.COMPOSITE_EXPLICIT] or ["another backend"]
    return Failure(
        "ambiguous",
        f"{operator.name} has a {names.COMPOSITE_IMPLICIT} kernel and one for {listed(backends)}. Several "
        f"backends share {names.AUTOGRAD_OTHER}, so PyTorch cannot tell which of the two is meant.",
        f"register a kernel at {names.AUTOGRAD_OTHER}, or call it in inference mode.",
    )
