"""Dispatch modes: those that come with opreg, and the fake tensors that enter a fake mode."""

from collections.abc import Sequence
from typing import Any

from opreg.dispatcher import continuation
from opreg.dispatcher.contexts import python_bits
from opreg.dispatcher.selection import select_keys
from opreg.keys import names
from opreg.runtime.dispatch_mode import DispatchMode, Keywords, Overload, Types
from opreg.runtime.errors import CallError, MissingKernelError
from opreg.runtime.operators import Op, requested_device
from opreg.runtime.signature import Values
from opreg.runtime.tensor import Tensor, map_tensors, tensors_in
from opreg.runtime.tensor_data import Policy, placeholder


class LoggingMode(DispatchMode):
    """Keeps in `calls` the operator's name, the arguments and the keywords of each call that it sees."""

    def __init__(self, name: str = "logging") -> None:
        self.calls: list[tuple[str, Values, dict[str, Any]]] = []
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    def __torch_dispatch__(
        self, op: Overload, types: Types, args: Values = (), kwargs: Keywords = None
    ) -> Any:
        self.calls.append((op.name, args, kwargs or {}))
        return op(*args, **kwargs or {})


class ProxyMode(DispatchMode):
    """Takes the steps that PyTorch's tracing mode takes, and builds no graph."""

    slot = "proxy"

    def __torch_dispatch__(
        self, op: Overload, types: Types, args: Values = (), kwargs: Keywords = None
    ) -> Any:
        if _has_other_subclass(types):
            return NotImplemented
        assert isinstance(op, Op)
        return self._handle(op, op._signature.bind(args, kwargs or {}))

    def _handle(self, op: Op, values: Values) -> Any:
        assert self.slot
        keys, first = op._state.dispatcher.keys, next(tensors_in(values), None)
        backend = None if first is None else keys.highest_backend(first._bits)
        shortcut = continuation.mode_shortcut(self.slot, op._entry.operator, backend)
        if shortcut is None:
            return self._pass_on(op, values)
        with op._local.thread.under(self):
            return op._run_slot(*shortcut, _bits_of(values), values)

    def _pass_on(self, op: Op, values: Values) -> Any:
        return op._call(values)


class FunctionalMode(ProxyMode):
    """Takes the steps that PyTorch's functionalization mode takes, and rewrites nothing."""

    slot = "functional"

    def _pass_on(self, op: Op, values: Values) -> Any:
        if continuation.is_auto_functionalized(op._entry.operator):
            return op._call(values)
        thread = op._local.thread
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
            fake._bits |= python_bits(tensor._state.dispatcher.keys)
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
            return op._state.from_array(tensor._array, f"fake-{device}")

        return map_tensors(fake, result)

    def _pass_on(self, op: Op, values: Values) -> Any:
        thread = op._local.thread
        try:
            with thread.including(thread.keys.bits[names.META]), thread.excluding(python_bits(thread.keys)):
                return op._call(values)
        except MissingKernelError:
            if not continuation.needs_no_fake(op._entry.operator):
                raise
            return None


class FakeTensor(Tensor):
    """It has a device's keys, and no data. Outside a fake mode, it enters one for each call."""

    def describe(self) -> str:
        return f"fake-{super().describe()}"

    def _dense_kind(self) -> str:
        return f"fake-{self.device}"

    @classmethod
    def __torch_dispatch__(
        cls, op: Op, types: Sequence[type], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> Any:
        if _has_other_subclass(types):
            return NotImplemented
        with op._local.thread.under(FakeMode(allow_non_fake_inputs=True)):
            return op(*args, **kwargs)


def _has_other_subclass(types: Sequence[type]) -> bool:
    """PyTorch's own modes and tensors let a user's subclass go first."""
    return any(not issubclass(each, FakeTensor) for each in types)


def _has_own_policy(tensor: Tensor) -> bool:
    """Such a tensor, a nested one for instance, keeps its class when it loses its data."""
    return (tensor.sizes_policy, tensor.contiguity_policy) != (Policy.DEFAULT, Policy.DEFAULT)


def _bits_of(values: Values) -> int:
    bits = 0
    for tensor in tensors_in(values):
        bits |= tensor._bits
    return bits


def _device_of(op: Op, values: Values) -> str:
    keys = op._state.dispatcher.keys
    bits = requested_device(op, values) or _bits_of(values)
    return keys.highest_backend(bits).lower()
