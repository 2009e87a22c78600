"""Dispatch modes: the base class, and the ones that come with opreg."""

from collections.abc import Sequence
from typing import Any

from opreg.dispatcher import onward
from opreg.dispatcher.contexts import python_bits
from opreg.dispatcher.selection import select_keys
from opreg.keys import names
from opreg.runtime.errors import CallError, MissingKernelError
from opreg.runtime.operators import Op
from opreg.runtime.signature import Values
from opreg.runtime.stand_ins import requested_device
from opreg.runtime.tensor import Policy, Tensor, map_tensors, placeholder, tensors_in
from opreg.runtime.tensor_classes import FakeTensor, has_other_subclass

Types = Sequence[type]
Keywords = dict[str, Any] | None


class DispatchMode:
    """Sees every call that reaches the Python key while `Runtime.under` holds it.

    Override `__torch_dispatch__`, as for PyTorch's `TorchDispatchMode`. With a `slot` (`fake`, `proxy` or
    `functional`) it sits beneath all modes that have none.
    """

    slot: str | None = None

    @property
    def name(self) -> str:
        """What a recorded step calls it."""
        return self.slot or type(self).__name__

    def __torch_dispatch__(self, op: Op, types: Types, args: Values = (), kwargs: Keywords = None) -> Any:
        return op(*args, **kwargs or {})


class LoggingMode(DispatchMode):
    """Keeps in `calls` the operator's name, the arguments and the keywords of each call that it sees."""

    def __init__(self, name: str = "logging") -> None:
        self.calls: list[tuple[str, Values, dict[str, Any]]] = []
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    def __torch_dispatch__(self, op: Op, types: Types, args: Values = (), kwargs: Keywords = None) -> Any:
        self.calls.append((op.name, args, kwargs or {}))
        return op(*args, **kwargs or {})


class ProxyMode(DispatchMode):
    """Takes the steps that PyTorch's tracing mode takes, and builds no graph."""

    slot = "proxy"

    def __torch_dispatch__(self, op: Op, types: Types, args: Values = (), kwargs: Keywords = None) -> Any:
        if has_other_subclass(types):
            return NotImplemented
        return self._handle(op, op._signature.bind(args, kwargs or {}))

    def _handle(self, op: Op, values: Values) -> Any:
        assert self.slot
        keys, first = op.runtime.dispatcher.keys, next(tensors_in(values), None)
        backend = None if first is None else keys.data.backends[keys.backend_index(first._bits)]
        shortcut = onward.mode_shortcut(self.slot, op._entry.operator, backend)
        if shortcut is None:
            return self._pass_on(op, values)
        with op.runtime.under(self):
            return op._run_slot(*shortcut, _bits_of(values), values)

    def _pass_on(self, op: Op, values: Values) -> Any:
        return op._call(values)


class FunctionalMode(ProxyMode):
    """Takes the steps that PyTorch's functionalization mode takes, and rewrites nothing."""

    slot = "functional"

    def _pass_on(self, op: Op, values: Values) -> Any:
        if onward.is_auto_functionalized(op._entry.operator):
            return op._call(values)
        thread = op.runtime._local.thread
        bit = thread.keys.bits[names.FUNCTIONALIZE]
        with thread.including(bit), thread.admitting(bit):
            selected = select_keys(op._entry.operator, _bits_of(values), thread.included, thread.excluded)
            return op._redispatch(selected | bit, values)


class FakeMode(ProxyMode):
    """Runs Meta kernels in place of the device's, and gives fake tensors: a device, sizes, and no data.

    Tensors that are made under it are fake. It refuses others, unless `allow_non_fake_inputs` is set.
    """

    slot = "fake"

    def __init__(self, allow_non_fake_inputs: bool = False) -> None:
        self.allow_non_fake_inputs = allow_non_fake_inputs

    def from_tensor(self, tensor: Tensor) -> Tensor:
        """A fake tensor with the same keys, sizes and dtype."""
        if isinstance(tensor, FakeTensor):
            return tensor
        fake: Tensor = tensor.detach() if _has_own_policy(tensor) else tensor._alias(FakeTensor)
        if isinstance(fake, FakeTensor):
            fake._bits |= python_bits(tensor.runtime.dispatcher.keys)
        fake._array, fake.has_data, fake._writes = placeholder(tensor._array.shape, tensor.dtype), False, [0]
        fake._requires_grad = tensor.requires_grad
        return fake

    def _handle(self, op: Op, values: Values) -> Any:
        real = next((tensor for tensor in tensors_in(values) if tensor.has_data), None)
        if real is not None and not self.allow_non_fake_inputs:
            raise CallError(
                f"under a fake mode, {op.name} got a real tensor: {real.describe()}",
                help="make it under the mode, or convert it with `from_tensor`",
            )
        result = super()._handle(op, map_tensors(self.from_tensor, values))
        device = _device_of(op, values)

        def fake(tensor: Tensor) -> Tensor:
            if isinstance(tensor, FakeTensor) or _has_own_policy(tensor):
                return tensor
            return op.runtime._from_array(tensor._array, f"fake-{device}")

        return map_tensors(fake, result)

    def _pass_on(self, op: Op, values: Values) -> Any:
        thread = op.runtime._local.thread
        try:
            with thread.including(thread.keys.bits[names.META]), thread.excluding(python_bits(thread.keys)):
                return op._call(values)
        except MissingKernelError:
            if not onward.needs_no_fake(op._entry.operator):
                raise
            return None


def _has_own_policy(tensor: Tensor) -> bool:
    """Such a tensor, a nested one for instance, keeps its class when it loses its data."""
    return (tensor.sizes_policy, tensor.contiguity_policy) != (Policy.DEFAULT, Policy.DEFAULT)


def _bits_of(values: Values) -> int:
    bits = 0
    for tensor in tensors_in(values):
        bits |= tensor._bits
    return bits


def _device_of(op: Op, values: Values) -> str:
    keys = op.runtime.dispatcher.keys
    bits = requested_device(op, values) or _bits_of(values)
    return keys.data.backends[keys.backend_index(bits)].lower()
