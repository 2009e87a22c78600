"""`torch.func.vmap` and `functionalize`: layers between two keys. The innermost sees a call first."""

from opreg.dispatcher.contexts import autograd_bits
from opreg.dispatcher.continuation import has_aliases
from opreg.dispatcher.failures import Failure
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Slot
from opreg.keys import KeyModel, names
from opreg.schema import Schema

_OWN_KEYS = {"vmap": (names.BATCHED, names.BATCHED_NESTED), "functionalize": (names.FUNCTIONALIZE,)}
_MODE_KEYS = {"vmap": names.VMAP_MODE, "functionalize": names.FUNCTIONALIZE}
_LAYERED_KEYS = (names.LAYER_FRONT, names.INPLACE_OR_VIEW, *(k for each in _OWN_KEYS.values() for k in each))
_LISTS = ("Tensor[]", "Tensor?[]")


def wrapper_bits(layer: str, keys: KeyModel) -> int:
    """What the layer's wrapper adds to a tensor."""
    return keys.bits[_OWN_KEYS[layer][0]]


def included_in(layer: str, keys: KeyModel) -> int:
    return keys.bits[_MODE_KEYS[layer]]


def excluded_in(layer: str, keys: KeyModel) -> int:
    """Autograd and the other layers wait until this one is done."""
    return keys.bits_of(key for key in _LAYERED_KEYS if key not in _OWN_KEYS[layer]) | autograd_bits(keys)


def vmap_failure(operator: Operator, key: str, slot: Slot) -> Failure | None:
    schema = operator.schema
    if schema is None or not slot.registered.builtin:
        return None
    if key == names.VMAP_MODE and all(each.name != "train" for each in schema.arguments):
        return Failure(
            "error",
            f"{operator.name} draws random numbers, which vmap refuses by default.",
            'pass `randomness="different"` or `"same"` to vmap, or draw them outside it.',
        )
    if key == names.BATCHED and slot.is_fallback and (reason := _why_no_loop(operator, schema)):
        is_builtin = operator.definition and operator.definition.builtin
        return Failure(
            "error",
            f"{operator.name} has no batching rule, and vmap cannot loop over an operator that {reason}.",
            "call it outside vmap." if is_builtin else "add a rule with `torch.library.register_vmap`.",
        )
    return None


def _why_no_loop(operator: Operator, schema: Schema) -> str | None:
    if not schema.returns:
        return "returns nothing"
    if any(str(each.type) != "Tensor" for each in schema.returns):
        return "returns something other than tensors"
    if any(str(each.type) in _LISTS for each in schema.arguments):
        return "takes a list of tensors"
    if not has_aliases(operator):
        return None
    first, *others = schema.arguments
    is_in_place = first.is_written and [each.is_written for each in schema.returns] == [True]
    if is_in_place and not any(each.is_aliased for each in others):
        return None
    return "returns a view, or changes more than its first argument"
