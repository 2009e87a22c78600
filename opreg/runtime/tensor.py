"""Tensors: a NumPy array, a key set, and a place in the autograd graph."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike, NDArray

from opreg.dispatcher.contexts import autograd_bits, python_bits
from opreg.keys import KeySet, names
from opreg.runtime import graph, tracking
from opreg.runtime.errors import CallError, NotRunnableError

if TYPE_CHECKING:
    from opreg.runtime.runtime import BaseRuntime

Array = NDArray[Any]
AnyTensor = TypeVar("AnyTensor", bound="Tensor")

_NEED_NO_DATA = (np.empty_like, np.zeros_like, np.ones_like, np.full_like)
_WRITERS = {"at", "copyto", "fill", "fill_diagonal", "partition", "place", "put", "put_along_axis", "putmask"}
_WRITERS |= {"__setitem__", "setfield", "sort"}
"""NumPy's methods and functions that change their first argument."""
_COPIERS = (np.partition, np.sort)
"""Functions that are named as such a method, and change nothing."""
_CHANNELS_LAST_RANKS = {"channels_last": 4, "channels_last_3d": 5}


class Policy(Enum):
    """How a tensor answers `sizes()` or `is_contiguous()`: from its array, by refusing, or by its class."""

    DEFAULT = "default"
    NOT_SUPPORTED = "not supported"
    CUSTOM = "custom"


class Tensor(NDArrayOperatorsMixin):
    """A NumPy array with a key set. `Runtime.tensor` and `Runtime.empty` make one.

    NumPy's functions and an array's methods work on it and give plain arrays. Where autograd is recording
    it they give tensors, which a backward pass refuses to go through.
    A subclass with a `__torch_dispatch__` class method handles the calls that its tensors are part of.
    """

    sizes_policy = Policy.DEFAULT
    contiguity_policy = Policy.DEFAULT
    grad: Tensor | None = None
    _requires_grad = False
    _edge: graph.Edge | None = None
    _base: Tensor | None = None
    """The tensor in the graph whose data this one views."""
    _overwritten_at = -1
    """The sequence number of the last node that changed it or a view of it."""
    _returned_by: tuple[str, ...] = ()
    """The operators that returned this leaf through the Autograd fallback."""
    _is_alias = False
    """PyTorch lets a detached inference tensor be changed anywhere."""
    _layout_autograd_keys: tuple[str, ...] = ()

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

    @property
    def size(self) -> int:
        """The number of elements, as for an array."""
        return math.prod(self.sizes())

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
        array = self._data()
        if tracking.followed([self]):
            raise CallError(
                "the array of a tensor that requires a gradient would lose that gradient",
                help="use `detach().numpy()`",
            )
        return array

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
        if value and self._is_inference and not self.runtime._local.thread.is_inference:
            raise CallError(
                "outside inference mode, a tensor that was made in it cannot start to require a gradient",
                help="use a `clone()`",
            )
        if self._edge and not value:
            raise CallError("a computed tensor cannot stop requiring a gradient", help="use `detach()`")
        self._requires_grad = value

    def backward(self, gradient: ArrayLike | None = None, retain_graph: bool = False) -> None:
        """Adds to the `grad` of each tensor that this one was computed from."""
        graph.run_backward([(self, gradient)], retain_graph)

    @property
    def _is_inference(self) -> bool:
        return not self.runtime.dispatcher.keys.has(self._bits, names.INPLACE_OR_VIEW)

    def _data(self) -> Array:
        if not self.has_data:
            raise CallError(f"{self.describe()} has sizes and no data")
        return self._array

    def _dense_kind(self) -> str:
        return self.device

    def _alias(self, cls: type[AnyTensor]) -> AnyTensor:
        alias = cls.__new__(cls)
        vars(alias).update(vars(self), _requires_grad=False, _edge=None, grad=None)
        alias._base, alias._returned_by, alias._is_alias = None, (), True
        return alias

    def _holding(self, array: Array) -> Self:
        """A new tensor like this one in all but its data."""
        other = self.detach()
        other._array = array if self.has_data else placeholder(array.shape, array.dtype)
        other._writes, other._is_alias = [0], False
        return other

    def _converted(self, dtype: np.dtype[Any]) -> Self:
        array = self._array.astype(dtype) if self.has_data else placeholder(self._array.shape, dtype)
        other = self._holding(array)
        other._bits = self._bits_of_a_copy()
        graph.link_identity(self, other)
        return other

    def _bits_of_a_copy(self) -> int:
        """A copy is an inference tensor just if it is made in inference mode."""
        base = self.runtime.dispatcher.base
        keys, bits = base.keys, self._bits
        if self.runtime._local.thread.is_inference:
            return bits & ~(autograd_bits(keys) | keys.bits[names.INPLACE_OR_VIEW])
        if not self._is_inference:
            return bits
        backend = keys.data.backends[keys.backend_index(bits)]
        autograd = base.autograd_key[backend] if bits & keys.backend_bits else names.AUTOGRAD_OTHER
        return bits | keys.bits_of([names.INPLACE_OR_VIEW, autograd, *self._layout_autograd_keys])

    def __copy__(self) -> Self:
        other = self.detach()
        other._requires_grad, other._edge = self._requires_grad, self._edge
        if self._edge:
            graph.link_view(self, other)
        return other

    def __deepcopy__(self, memo: object) -> Self:
        if self._edge:
            raise CallError("a tensor that autograd computed cannot be deep-copied", help="use `clone()`")
        other = self.detach().clone()
        other._requires_grad = self._requires_grad
        other.grad = None if self.grad is None else self.grad.clone()
        return other

    def __repr__(self) -> str:
        data = f", {np.array2string(self._array, separator=', ')}" if self.has_data else ""
        return f"{type(self).__name__}({self.describe()}{data})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else method
        dataless = next((each for each in inputs if isinstance(each, Tensor) and not each.has_data), None)
        if dataless is not None and method == "__call__" and ufunc.signature is None and ufunc.nout == 1:
            sized = options["out"][0] if "out" in options else _without_computing(ufunc, inputs, dataless)
            return _through_numpy(name, lambda *_, **__: sized, inputs, options, needs_data=False)
        return _through_numpy(name, getattr(ufunc, method), inputs, options)

    def __array_function__(self, function: Any, types: object, args: Any, kwargs: Any) -> Any:
        if function in _NEED_NO_DATA:
            if not self.has_data:
                return self.new_empty(kwargs.get("shape", self.sizes()), kwargs.get("dtype"))
            args = map_tensors(Tensor.detach, args[:1]) + args[1:]
        if function in (np.shape, np.ndim, np.size) and len(args) == 1 and not kwargs:
            return getattr(self, function.__name__)
        if function is np.result_type:
            return function(*map_tensors(lambda tensor: tensor.dtype, args))
        return _through_numpy(function.__name__, function, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a {type(self).__name__} has no attribute {name!r}")
        member = getattr(self.numpy() if name == "flat" else self._data(), name)
        if not callable(member):
            return tracking.computed(member, tracking.followed([self]), name)
        return lambda *args, **kwargs: _through_numpy(name, getattr(np.ndarray, name), (self, *args), kwargs)

    def __getitem__(self, index: Any) -> Any:
        return tracking.computed(self._data()[_arrays(index)], tracking.followed([self]), "indexing")

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        assign: Any = np.ndarray.__setitem__ if self.has_data else lambda *_: None
        _through_numpy("__setitem__", assign, (self, index, value), {}, self.has_data)

    def __len__(self) -> int:
        if not self.sizes():
            raise TypeError("a tensor with no dimensions has no length")
        return self.sizes()[0]

    def __iter__(self) -> Iterator[Any]:
        sources = tracking.followed([self])
        return (tracking.computed(row, sources, "indexing") for row in self._data())

    def __bool__(self) -> bool:
        return bool(self._data().item())

    def __int__(self) -> int:
        return int(self._data().item())

    def __float__(self) -> float:
        return float(self._data().item())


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
    return map_tensors(lambda tensor: tensor._data(), value)


def _through_numpy(
    name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Any, needs_data: bool = True
) -> Any:
    """Calls a function of NumPy's on the tensors' arrays, and tells autograd what it read and wrote."""
    out = kwargs.get("out")
    outs = [each for each in (out if isinstance(out, tuple) else (out,)) if each is not None]
    is_writer = name in _WRITERS and function not in _COPIERS
    is_writer = is_writer or (function is np.nan_to_num and not kwargs.get("copy", True))
    targets = [*outs, *args[:1]] if is_writer else outs
    read = list(tensors_in((args, kwargs)))
    sources = tracking.followed(read)
    for target in targets:
        if isinstance(target, Tensor):
            tracking.check_write(target)
        elif sources:
            raise NotRunnableError(
                f"NumPy's {name} would write into a plain array, which loses the gradient of what it reads",
                help="write into a tensor, or `detach()` what is read",
            )
    result = function(*_arrays(args), **_arrays(kwargs)) if needs_data else function()
    if not targets:
        # An `out` that was given by position shows only by being returned.
        targets = outs = [each for each in args[1:] if isinstance(each, Tensor) and each._array is result]
    for target in tensors_in(targets):
        tracking.note_write(target, read, f"NumPy's {name} in place")
    if len(outs) == 1 and not isinstance(result, tuple):
        return outs[0]
    return tracking.computed(result, sources, name)


def _without_computing(ufunc: np.ufunc, inputs: Sequence[Any], like: Tensor) -> Tensor:
    """The sizes and dtype that an elementwise function would give."""
    empties = [np.empty(0, each.dtype) if isinstance(each, Tensor | np.ndarray) else each for each in inputs]
    return like.new_empty(np.broadcast_shapes(*map(np.shape, inputs)), ufunc(*empties).dtype)
