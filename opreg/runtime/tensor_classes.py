"""The class for each kind of tensor: nested ones, and a subclass that stands for any other."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from opreg.dispatcher.tensor_kinds import TensorKind
from opreg.keys import names
from opreg.runtime.errors import CallError
from opreg.runtime.graph import followed
from opreg.runtime.modes import FakeTensor
from opreg.runtime.tensor import RuntimeState, Tensor, computed, map_tensors
from opreg.runtime.tensor_data import Array, Policy, copied_array


class NestedTensor(Tensor):
    """Tensors of one rank and different sizes, in one buffer. No single list of sizes would be true of it."""

    sizes_policy = Policy.NOT_SUPPORTED
    _layout_autograd_keys = (names.AUTOGRAD_NESTED,)
    _part_sizes: Sequence[tuple[int, ...]] = ()

    @classmethod
    def _copy_of(cls, state: RuntimeState, data: Any, kind: str, dtype: DTypeLike | None) -> Tensor:
        if not isinstance(data, list | tuple | np.ndarray):
            raise CallError("a nested tensor is made of a list of parts")
        parts = [copied_array(part, dtype) for part in data]
        if len({part.ndim for part in parts}) > 1:
            raise CallError("the parts of a nested tensor must have the same number of dimensions")
        buffer = np.concatenate([part.ravel() for part in parts]) if parts else np.empty(0, dtype)
        nested = state.from_array(buffer, kind)
        assert isinstance(nested, NestedTensor)
        nested._part_sizes = [part.shape for part in parts]
        return nested

    @property
    def ndim(self) -> int:
        return 1 + (len(self._part_sizes[0]) if self._part_sizes else 0)

    def unbind(self) -> list[Tensor]:
        """Its parts, which share its data."""
        parts, start = [], 0
        for sizes in self._part_sizes:
            end = start + int(np.prod(sizes))
            parts.append(self._state.from_array(self._array[start:end].reshape(sizes), self.device))
            start = end
        return list(computed(parts, followed([self]), "indexing"))

    def _data(self) -> Array:
        raise CallError(f"a {type(self).__name__} is not one array", help="`unbind()` gives its parts")

    def tolist(self) -> list[Any]:
        return [part.tolist() for part in self.unbind()]

    def describe(self) -> str:
        return f"nested-{self.device} {self.dtype}{[list(sizes) for sizes in self._part_sizes]}"

    def __len__(self) -> int:
        return len(self._part_sizes)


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


def class_for(kind: TensorKind) -> type[Tensor]:
    if kind.layout in ("nested", "jagged"):
        return NestedSubclass if kind.has_python_handler else NestedTensor
    if "subclass" in kind.traits:
        return Subclass
    return FakeTensor if "fake" in kind.traits else Tensor
