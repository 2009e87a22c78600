"""The tensors that are not plain: nested, fake, and a subclass that stands for any other."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opreg.dispatcher.tensor_kinds import TensorKind
from opreg.keys import names
from opreg.runtime import tracking
from opreg.runtime.errors import CallError
from opreg.runtime.tensor import Array, Policy, Tensor, map_tensors


class NestedTensor(Tensor):
    """Tensors of one rank and different sizes, in one buffer. No single list of sizes would be true of it."""

    sizes_policy = Policy.NOT_SUPPORTED
    _layout_autograd_keys = (names.AUTOGRAD_NESTED,)
    _part_sizes: Sequence[tuple[int, ...]] = ()

    @property
    def ndim(self) -> int:
        return 1 + (len(self._part_sizes[0]) if self._part_sizes else 0)

    def unbind(self) -> list[Tensor]:
        """Its parts, which share its data."""
        parts, start = [], 0
        for sizes in self._part_sizes:
            end = start + int(np.prod(sizes))
            parts.append(self.runtime._from_array(self._array[start:end].reshape(sizes), self.device))
            start = end
        return list(tracking.computed(parts, tracking.followed([self]), "indexing"))

    def _data(self) -> Array:
        raise CallError(f"a {type(self).__name__} is not one array", help="`unbind()` gives its parts")

    def tolist(self) -> list[Any]:
        return [part.tolist() for part in self.unbind()]

    def describe(self) -> str:
        return f"nested-{self.device} {self.dtype}{[list(sizes) for sizes in self._part_sizes]}"

    def __len__(self) -> int:
        return len(self._part_sizes)


class FakeTensor(Tensor):
    """It has a device's keys, and no data. Outside a fake mode, it enters one for each call."""

    def describe(self) -> str:
        return f"fake-{super().describe()}"

    def _dense_kind(self) -> str:
        return f"fake-{self.device}"

    @classmethod
    def __torch_dispatch__(
        cls, op: Any, types: Sequence[type], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> Any:
        from opreg.runtime.modes import FakeMode

        if has_other_subclass(types):
            return NotImplemented
        with op.runtime.under(FakeMode(allow_non_fake_inputs=True)):
            return op(*args, **kwargs)


class _Unwrapping:
    """Does what most subclasses do: calls again with the tensors that it wraps."""

    @classmethod
    def __torch_dispatch__(
        cls, op: Callable[..., Any], types: Sequence[type], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> Any:
        args, kwargs = map_tensors(_unwrapped, (args, kwargs))
        return op(*args, **kwargs)


class Subclass(_Unwrapping, Tensor):
    """The kind `subclass`."""


class NestedSubclass(_Unwrapping, NestedTensor):
    """The kind `jagged`."""


def _unwrapped(tensor: Tensor) -> Tensor:
    if not isinstance(tensor, _Unwrapping):
        return tensor
    return tensor.as_subclass(NestedTensor if isinstance(tensor, NestedTensor) else Tensor)


def has_other_subclass(types: Sequence[type]) -> bool:
    """PyTorch's own modes and tensors let a user's subclass go first."""
    return any(not issubclass(each, FakeTensor) for each in types)


def class_for(kind: TensorKind) -> type[Tensor]:
    if kind.layout in ("nested", "jagged"):
        return NestedSubclass if kind.has_python_handler else NestedTensor
    if "subclass" in kind.traits:
        return Subclass
    return FakeTensor if "fake" in kind.traits else Tensor
