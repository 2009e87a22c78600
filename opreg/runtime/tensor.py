"""Tensors as NumPy sees them, and the making of new ones, which most of NumPy's operations need.

opreg has no derivatives for NumPy. What it computes from a tensor that requires a gradient joins the graph
all the same, by a node that refuses the backward pass, so that no gradient is silently wrong or missing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

import numpy as np
from msgspec import Struct
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike

from opreg.dispatcher.contexts import python_bits
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.tensor_kinds import TensorKind, tensor_kind
from opreg.keys import names
from opreg.runtime.backward import run_backward
from opreg.runtime.errors import CallError, NotRunnableError
from opreg.runtime.graph import (
    GraphTensor,
    UnknownNode,
    check_write,
    followed,
    link_identity,
    link_view,
    note_write,
)
from opreg.runtime.tensor_data import Array, Policy, copied_array, placeholder
from opreg.runtime.thread import Local

AnyTensor = TypeVar("AnyTensor", bound="Tensor")

_NEED_NO_DATA = (np.empty_like, np.zeros_like, np.ones_like, np.full_like)
_WRITERS = {"at", "copyto", "fill", "fill_diagonal", "partition", "place", "put", "put_along_axis", "putmask"}
_WRITERS |= {"__setitem__", "setfield", "sort"}
"""NumPy's methods and functions that change their first argument."""
_COPIERS = (np.partition, np.sort)
"""Functions that are named as such a method, and change nothing."""
_NUMBER_KINDS = "biufc"


class Tensor(GraphTensor, NDArrayOperatorsMixin):
    """A NumPy array with a key set. `Runtime.tensor` and `Runtime.empty` make one.

    NumPy's functions and an array's methods work on it and give plain arrays. Where autograd is recording
    it they give tensors, which a backward pass refuses to go through.
    A subclass with a `__torch_dispatch__` class method handles the calls that its tensors are part of.
    """

    __hash__ = object.__hash__

    def __init__(self, runtime: Owner, array: Array, device: str, bits: int, has_data: bool) -> None:
        self.runtime = runtime
        self._state = runtime._state
        super().__init__(self._state.local, array, device, bits, has_data)

    def numpy(self) -> Array:
        """The data itself, not a copy."""
        array = self._data()
        if followed([self]):
            raise CallError(
                "the array of a tensor that requires a gradient would lose that gradient",
                help="use `detach().numpy()`",
            )
        return array

    def new_tensor(self, data: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
        """A dense tensor of this data, on the same device."""
        return self._state.from_data(data, self._dense_kind(), dtype, requires_grad=False)

    def new_empty(self, sizes: Sequence[int], dtype: DTypeLike | None = None) -> Tensor:
        """A dense tensor of these sizes, on the same device and by default of the same dtype."""
        return self._state.empty(sizes, self._dense_kind(), self.dtype if dtype is None else dtype)

    def as_subclass(self, cls: type[AnyTensor]) -> AnyTensor:
        """The same data as a tensor of another class, with the Python keys if that has a handler."""
        alias = self._alias(cls)
        python = python_bits(self._state.dispatcher.keys)
        alias._bits = self._bits | python if hasattr(cls, "__torch_dispatch__") else self._bits & ~python
        link_identity(self, alias)
        return alias

    def backward(self, gradient: ArrayLike | None = None, retain_graph: bool = False) -> None:
        """Adds to the `grad` of each tensor that this one was computed from."""
        run_backward([(self, gradient)], retain_graph)

    @classmethod
    def _copy_of(cls, state: RuntimeState, data: Any, kind: str, dtype: DTypeLike | None) -> Tensor:
        return state.from_array(copied_array(data, dtype), kind)

    def _dense_kind(self) -> str:
        return self.device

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
            return computed(member, followed([self]), name)
        return lambda *args, **kwargs: _through_numpy(name, getattr(np.ndarray, name), (self, *args), kwargs)

    def __getitem__(self, index: Any) -> Any:
        return computed(self._data()[_arrays(index)], followed([self]), "indexing")

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        assign: Any = np.ndarray.__setitem__ if self.has_data else lambda *_: None
        _through_numpy("__setitem__", assign, (self, index, value), {}, self.has_data)

    def __iter__(self) -> Iterator[Any]:
        sources = followed([self])
        return (computed(row, sources, "indexing") for row in self._data())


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
    sources = followed(read)
    for target in targets:
        if isinstance(target, Tensor):
            check_write(target)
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
        note_write(target, read, f"NumPy's {name} in place")
    if len(outs) == 1 and not isinstance(result, tuple):
        return outs[0]
    return computed(result, sources, name)


def _without_computing(ufunc: np.ufunc, inputs: Sequence[Any], like: Tensor) -> Tensor:
    """The sizes and dtype that an elementwise function would give."""
    empties = [np.empty(0, each.dtype) if isinstance(each, Tensor | np.ndarray) else each for each in inputs]
    return like.new_empty(np.broadcast_shapes(*map(np.shape, inputs)), ufunc(*empties).dtype)


def computed(result: Any, sources: Sequence[Tensor], name: str) -> Any:
    """The result of NumPy's `name`, with its floats in the graph if it read a tensor that is `followed`."""
    if not sources:
        return result
    if isinstance(result, list | tuple):
        parts = [computed(each, sources, name) for each in result]
        return getattr(type(result), "_make", type(result))(parts)
    if isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "fc":
        result = sources[0]._state.from_array(np.asarray(result), sources[0]._dense_kind())
    if isinstance(result, Tensor):
        UnknownNode(sources, f"NumPy's {name}").add_output(result)
        for source in sources:
            link_view(source, result)
    return result


class _Recipe(Struct, frozen=True):
    cls: type[Tensor]
    device: str
    bits: int
    has_data: bool


class Owner(Protocol):
    """The `Runtime`. Tensors and operators keep it for their users, and themselves work with its state."""

    _state: RuntimeState


class RuntimeState:
    """What one runtime's tensors and operators share: its dispatcher, its threads, and making tensors."""

    def __init__(
        self, owner: Owner, dispatcher: Dispatcher, class_for: Callable[[TensorKind], type[Tensor]]
    ) -> None:
        self.owner = owner
        self.dispatcher = dispatcher
        self.local = Local(dispatcher.base)
        self._class_for = class_for
        self._recipes: dict[tuple[str, bool, bool], _Recipe] = {}

    def from_array(self, array: Array, kind: str) -> Tensor:
        """Without a copy."""
        recipe = self._recipe(kind)
        if array.dtype.kind not in _NUMBER_KINDS:
            raise CallError(f"a tensor holds numbers, and this data is of type {array.dtype}")
        data = array if recipe.has_data else placeholder(array.shape, array.dtype)
        return recipe.cls(self.owner, data, recipe.device, recipe.bits, recipe.has_data)

    def from_data(self, data: Any, kind: str, dtype: DTypeLike | None, requires_grad: bool) -> Tensor:
        """Unless it is to be a leaf, a copy of tensors that require gradients stays in their graph."""
        parts = data if isinstance(data, list | tuple) else [data]
        sources = followed(part for part in parts if isinstance(part, Tensor))
        plain = map_tensors(Tensor.detach, data) if sources else data
        tensor = self._recipe(kind).cls._copy_of(self, plain, kind, dtype)
        if requires_grad:
            with self.local.thread.setting(is_inference=True):  # Any kind can be made so.
                tensor.requires_grad = True
        else:
            computed(tensor, sources, "array")
        return tensor

    def empty(self, sizes: Sequence[int], kind: str, dtype: DTypeLike) -> Tensor:
        recipe = self._recipe(kind)
        if recipe.cls.sizes_policy is Policy.NOT_SUPPORTED:
            raise CallError("a nested tensor has no one list of sizes", help="give its parts to `tensor`")
        return self.from_array(np.zeros(sizes, dtype) if recipe.has_data else placeholder(sizes, dtype), kind)

    def _recipe(self, text: str) -> _Recipe:
        """As in PyTorch, inference mode and a fake mode decide what a new tensor is."""
        thread = self.local.thread
        key = (text, thread.is_inference, thread.modes.fakes_new_tensors())
        recipe = self._recipes.get(key)
        if recipe is None:
            traits = "inference-" * key[1] + "fake-" * key[2]
            kind = tensor_kind(traits + text, self.dispatcher.base)
            has_data = kind.backend != names.META and "fake" not in kind.traits
            recipe = self._recipes[key] = _Recipe(
                self._class_for(kind), kind.backend.lower(), kind.bits, has_data
            )
        return recipe


running: ContextVar[RuntimeState] = ContextVar("running")
"""The state of the runtime whose kernel, mode or backward function is running."""
