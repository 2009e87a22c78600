"""Tensors: a NumPy array, a key set, and a place in the autograd graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike, NDArray

from opreg.dispatcher.contexts import python_bits
from opreg.keys import KeySet
from opreg.runtime import graph
from opreg.runtime.errors import CallError

if TYPE_CHECKING:
    from opreg.runtime.runtime import BaseRuntime

Array = NDArray[Any]
AnyTensor = TypeVar("AnyTensor", bound="Tensor")

_NEED_NO_DATA = (np.empty_like, np.zeros_like, np.ones_like, np.full_like)
_CHANNELS_LAST_RANKS = {"channels_last": 4, "channels_last_3d": 5}


class Policy(Enum):
    """How a tensor answers `sizes()` or `is_contiguous()`: from its array, by refusing, or by its class."""

    DEFAULT = "default"
    NOT_SUPPORTED = "not supported"
    CUSTOM = "custom"


class Tensor(NDArrayOperatorsMixin):
    """A NumPy array with a key set. `Runtime.tensor` and `Runtime.empty` make one.

    NumPy's functions and an array's methods work on it and give plain arrays, which autograd does not see.
    A subclass with a `__torch_dispatch__` class method handles the calls that its tensors are part of.
    """

    sizes_policy = Policy.DEFAULT
    contiguity_policy = Policy.DEFAULT
    grad: Tensor | None = None
    _requires_grad = False
    _edge: graph.Edge | None = None

    __hash__ = object.__hash__

    def __init__(self, runtime: BaseRuntime, array: Array, device: str, bits: int, has_data: bool) -> None:
        self.runtime = runtime
        self.device = device
        self.has_data = has_data
        self._array = array
        self._bits = bits
        self._writes = [0]  # Shared with every alias, so that a saved tensor notices a change through any.

    @property
    def keys(self) -> KeySet:
        return KeySet(self.runtime.dispatcher.keys, self._bits)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._array.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sizes()

    @property
    def ndim(self) -> int:
        return len(self.sizes())

    def sizes(self) -> tuple[int, ...]:
        if self.sizes_policy is Policy.DEFAULT:
            return self._array.shape
        if self.sizes_policy is Policy.CUSTOM:
            return tuple(self.sizes_custom())
        raise CallError(f"a {type(self).__name__} has no sizes")

    def is_contiguous(self, memory_format: str = "contiguous_format") -> bool:
        if self.contiguity_policy is Policy.CUSTOM:
            return self.is_contiguous_custom(memory_format)
        if self.contiguity_policy is Policy.NOT_SUPPORTED:
            raise CallError(f"a {type(self).__name__} cannot say whether it is contiguous")
        if memory_format == "contiguous_format":
            return not self.has_data or self._array.flags.c_contiguous
        if memory_format not in _CHANNELS_LAST_RANKS:
            raise CallError(f"there is no memory format named {memory_format!r}")
        is_of_rank = self._array.ndim == _CHANNELS_LAST_RANKS[memory_format]
        return is_of_rank and np.moveaxis(self._array, 1, -1).flags.c_contiguous

    def sizes_custom(self) -> Sequence[int]:
        """What `sizes()` answers under `Policy.CUSTOM`. A subclass overrides it."""
        raise CallError(f"this {type(self).__name__} has custom sizes, but does not define sizes_custom")

    def is_contiguous_custom(self, memory_format: str) -> bool:
        """What `is_contiguous()` answers under `Policy.CUSTOM`. A subclass overrides it."""
        name = type(self).__name__
        raise CallError(f"this {name} has custom contiguity, but does not define is_contiguous_custom")

    def numpy(self) -> Array:
        """The data itself, not a copy."""
        if not self.has_data:
            raise CallError(f"{self.describe()} has sizes and no data")
        return self._array

    def describe(self) -> str:
        """Such as `cpu float64[2, 3]`."""
        return f"{self.device} {self.dtype}{list(self._array.shape)}"

    def new_tensor(self, data: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
        """A dense tensor of this data, on the same device."""
        return self.runtime.tensor(data, self._dense_kind(), dtype=dtype)

    def new_empty(self, sizes: Sequence[int], dtype: DTypeLike | None = None) -> Tensor:
        """A dense tensor of these sizes, on the same device and by default of the same dtype."""
        return self.runtime.empty(sizes, self._dense_kind(), dtype=self.dtype if dtype is None else dtype)

    def detach(self) -> Self:
        """The same data, outside the autograd graph."""
        return self._alias(type(self))

    def clone(self) -> Self:
        return self._converted(self.dtype)

    def to(self, dtype: DTypeLike) -> Self:
        """The tensor in this dtype. Gradients flow through."""
        return self if np.dtype(dtype) == self.dtype else self._converted(np.dtype(dtype))

    def as_subclass(self, cls: type[AnyTensor]) -> AnyTensor:
        """The same data as a tensor of another class, with the Python keys if that has a handler."""
        alias = self._alias(cls)
        python = python_bits(self.runtime.dispatcher.keys)
        alias._bits = self._bits | python if hasattr(cls, "__torch_dispatch__") else self._bits & ~python
        graph.link_identity(self, alias)
        return alias

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if value and not graph.is_differentiable(self):
            raise CallError(f"a tensor of {self.dtype} cannot require a gradient", help="use a float dtype")
        if self._edge and not value:
            raise CallError("a computed tensor cannot stop requiring a gradient", help="use `detach()`")
        self._requires_grad = value

    def backward(self, gradient: ArrayLike | None = None, retain_graph: bool = False) -> None:
        """Adds to the `grad` of each tensor that this one was computed from."""
        graph.run_backward([(self, gradient)], retain_graph)

    def _dense_kind(self) -> str:
        return self.device

    def _alias(self, cls: type[AnyTensor]) -> AnyTensor:
        alias = cls.__new__(cls)
        vars(alias).update(vars(self), _requires_grad=False, _edge=None, grad=None)
        return alias

    def _holding(self, array: Array) -> Self:
        """A new tensor like this one in all but its data."""
        other = self.detach()
        other._array = array if self.has_data else placeholder(array.shape, array.dtype)
        other._writes = [0]
        return other

    def _converted(self, dtype: np.dtype[Any]) -> Self:
        array = self._array.astype(dtype) if self.has_data else placeholder(self._array.shape, dtype)
        other = self._holding(array)
        graph.link_identity(self, other)
        return other

    def __copy__(self) -> Self:
        other = self.detach()
        other._requires_grad, other._edge = self._requires_grad, self._edge
        return other

    def __deepcopy__(self, memo: object) -> Self:
        other = self.detach().clone()
        other._requires_grad = self._requires_grad
        return other

    def __repr__(self) -> str:
        data = f", {np.array2string(self._array, separator=', ')}" if self.has_data else ""
        return f"{type(self).__name__}({self.describe()}{data})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        written = [each for each in options.get("out", ()) if isinstance(each, Tensor)]
        for tensor in written:
            tensor._writes[0] += 1
        dataless = next((each for each in inputs if isinstance(each, Tensor) and not each.has_data), None)
        if dataless is not None and method == "__call__" and ufunc.signature is None and ufunc.nout == 1:
            return written[0] if written else _without_computing(ufunc, inputs, dataless)
        result = getattr(ufunc, method)(*_arrays(inputs), **_arrays(options))
        return written[0] if written and ufunc.nout == 1 else result

    def __array_function__(self, function: Any, types: object, args: Any, kwargs: Any) -> Any:
        if not self.has_data and function in _NEED_NO_DATA:
            return self.new_empty(kwargs.get("shape", self.sizes()), kwargs.get("dtype"))
        return self.sizes() if function is np.shape else function(*_arrays(args), **_arrays(kwargs))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a {type(self).__name__} has no attribute {name!r}")
        return getattr(self.numpy(), name)

    def __getitem__(self, index: Any) -> Any:
        return self.numpy()[_arrays(index)]

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        if self.has_data:
            self.numpy()[_arrays(index)] = value
        self._writes[0] += 1

    def __len__(self) -> int:
        if not self.sizes():
            raise TypeError("a tensor with no dimensions has no length")
        return self.sizes()[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.numpy())

    def __bool__(self) -> bool:
        return bool(self.numpy().item())

    def __int__(self) -> int:
        return int(self.numpy().item())

    def __float__(self) -> float:
        return float(self.numpy().item())


def placeholder(sizes: Sequence[int], dtype: DTypeLike) -> Array:
    """An array of these sizes that takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), tuple(sizes))


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for element in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(element)


def map_tensors(change: Callable[[Tensor], Any], value: Any) -> Any:
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, dict):
        return {name: map_tensors(change, element) for name, element in value.items()}
    if isinstance(value, list | tuple):
        elements = [map_tensors(change, element) for element in value]
        return elements if isinstance(value, list) else tuple(elements)
    return value


def _arrays(value: Any) -> Any:
    return map_tensors(lambda tensor: tensor.numpy(), value)


def _without_computing(ufunc: np.ufunc, inputs: Sequence[Any], like: Tensor) -> Tensor:
    """The sizes and dtype that an elementwise function would give."""
    empties = [np.empty(0, each.dtype) if isinstance(each, Tensor | np.ndarray) else each for each in inputs]
    return like.new_empty(np.broadcast_shapes(*map(np.shape, inputs)), ufunc(*empties).dtype)
