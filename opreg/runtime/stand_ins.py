"""What runs in place of those of PyTorch's own kernels that pass a call on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from opreg.dispatcher.onward import RESOLVED_KEYS
from opreg.dispatcher.records import Slot
from opreg.dispatcher.tensor_kinds import tensor_kind
from opreg.keys import KeyModel, names
from opreg.runtime import autograd, graph, tracking
from opreg.runtime.python_key import run_handlers
from opreg.runtime.signature import Values
from opreg.runtime.tensor import Tensor, map_tensors, tensors_in

if TYPE_CHECKING:
    from opreg.runtime.operators import Op
    from opreg.runtime.routes import Route

StandIn = Callable[["Route", Values], Any]

_PASSING_KEYS = (names.BACKEND_SELECT, names.PYTHON_SNAPSHOT, names.TRACER, names.NAMED, "PreDispatch")


def find(key: str, slot: Slot, keys: KeyModel) -> StandIn | None:
    registered = slot.registered
    if not registered.builtin or registered.kernel.python:
        return None
    if keys.is_autograd(registered.key):
        return autograd.run_fallback if slot.is_fallback else autograd.run_generated
    if key == names.PYTHON and slot.is_fallback:
        return run_handlers
    if key == names.INPLACE_OR_VIEW:
        return _count_writes
    if key in RESOLVED_KEYS:
        return _resolve if slot.is_fallback else _pass_on
    return _pass_on if key in _PASSING_KEYS or key.startswith(names.AUTOCAST_PREFIX) else None


def requested_device(op: Op, values: Values) -> int:
    """The backend key that BackendSelect adds: that of the device argument, or a factory's default."""
    signature = op._signature
    for argument, value in zip(signature.schema.arguments, values, strict=False):
        if argument.type.without_optional.kind == "Device" and value is not None:
            base = op.runtime.dispatcher.base
            return base.keys.bits[tensor_kind(value, base).backend_key]
    return 0 if signature.tensors or signature.tensor_lists else op.runtime._local.thread.default_device


def _pass_on(route: Route, values: Values) -> Any:
    return route.go_on(values)


def _count_writes(route: Route, values: Values) -> Any:
    result = route.go_on(values)
    for tensor in tensors_in(route.signature.written(values)):
        tracking.check_write(tensor)
        tensor._writes[0] += 1
    return result


def _resolve(route: Route, values: Values) -> Any:
    """The data is already what the tensor stands for, so only the key has to go."""
    bit = route.keys.model.bits[route.key]

    def resolved(tensor: Tensor) -> Tensor:
        plain = tensor.detach()
        plain._bits &= ~bit
        graph.link_identity(tensor, plain)
        return plain

    return route.go_on(map_tensors(resolved, values))
