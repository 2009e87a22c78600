"""What wrapper kernels and PyTorch's modes do as they pass a call on. Simulation and execution share this."""

from msgspec.structs import replace

from opreg.dispatcher.contexts import autograd_bits
from opreg.dispatcher.kernels import Continuation
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Registered, Slot
from opreg.keys import KeyModel, names
from opreg.schema import OperatorName

RESOLVED_KEYS = (names.CONJUGATE, names.NEGATIVE, names.ZERO_TENSOR, names.FUNCTIONALIZE)
"""PyTorch's fallback at each of these goes on with tensors that no longer have the key."""


def excluded_by(operator: Operator, key: str, slot: Slot, then: Continuation) -> int:
    """What the kernel in this slot excludes while the rest of the call runs."""
    keys, registered = operator.base.keys, slot.registered
    excluded = keys.bits[key] if then == "recall" else 0
    is_generated = registered.builtin and not slot.is_fallback
    if registered.kernel.backward:
        excluded |= autograd_bits(keys)
    elif is_generated and (key == names.INPLACE_OR_VIEW or keys.is_autograd(key)):
        excluded |= autograd_bits(keys)
        if key == names.INPLACE_OR_VIEW or not has_aliases(operator):
            excluded |= keys.bits[names.INPLACE_OR_VIEW]
    return excluded


def above_python(keys: KeyModel) -> int:
    """What the Python fallback excludes while a mode or a tensor's class handles the call."""
    kept = keys.below(names.PYTHON) | keys.bits[names.PYTHON] | keys.bits[names.PYTHON_DISPATCHER]
    return keys.all_bits & ~kept


def mode_shortcut(mode: str, operator: Operator, backend: str | None) -> tuple[str, Slot] | None:
    """The kernel that a fake, proxy or functional mode calls itself, with no dispatch, and its key.

    `backend` is that of the first tensor argument.
    """
    meta = operator.active_kernel(names.META)
    composite = operator.active_kernel(names.COMPOSITE_IMPLICIT)
    if composite and _decomposes(mode, operator, backend):
        return names.COMPOSITE_IMPLICIT, Slot("math kernel", _returning(composite))
    if mode == "fake" and meta and meta.kernel.fake:
        return names.META, Slot("kernel", _returning(meta))
    return None


def _decomposes(mode: str, operator: Operator, backend: str | None) -> bool:
    if mode == "fake":
        meta = operator.active_kernel(names.META)
        return not (meta and meta.builtin)
    if not operator.base.rules.modes_prefer_backend or (mode == "functional" and has_aliases(operator)):
        return True
    return backend is None or operator.active_kernel(backend) is None


def _returning(registered: Registered) -> Registered:
    """Called with no dispatch, a kernel has nothing to go on to."""
    return replace(registered, kernel=replace(registered.kernel, then="return", backward=None))


def needs_no_fake(operator: Operator) -> bool:
    """Whether it is a custom mutating operator that returns nothing or, by its tag, only what it mutates."""
    schema, definition = operator.schema, operator.definition
    if not (schema and definition and _is_custom(operator) and schema.is_mutable):
        return False
    return not schema.returns or not set(definition.tags).isdisjoint(operator.base.rules.checked_tags)


def is_auto_functionalized(operator: Operator) -> bool:
    """A functional mode runs such an operator on copies, and never sends it to the Functionalize key."""
    schema = operator.schema
    if schema is None or not _is_custom(operator) or operator.active_kernel(names.FUNCTIONALIZE):
        return False
    return schema.is_mutable and not any(each.is_aliased for each in schema.returns)


def has_aliases(operator: Operator) -> bool:
    schema = operator.schema
    return schema is not None and any(each.is_aliased for each in (*schema.arguments, *schema.returns))


def _is_custom(operator: Operator) -> bool:
    return OperatorName.split(operator.name).namespace not in ("aten", "prim", "prims")
