"""Tensors: a NumPy array, a key set, and a place in the autograd graph.

A tensor points at the node that made it, a node keeps tensors, and most operations make more of both. So
the tensor, the graph, and the making of tensors are one module.

opreg has no derivatives for NumPy. What it computes from a tensor that requires a gradient joins the graph
all the same, by a node that refuses the backward pass, so that no gradient is silently wrong or missing.
"""

from __future__ import annotations

import heapq
import itertools
import math
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from enum import Enum
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from msgspec import Struct
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike, NDArray

from opreg.dispatcher.contexts import autograd_bits, python_bits
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.tensor_kinds import TensorKind, tensor_kind
from opreg.keys import KeySet, names
from opreg.runtime.errors import CallError, NotRunnableError
from opreg.runtime.thread import Local

Array = NDArray[Any]
AnyTensor = TypeVar("AnyTensor", bound="Tensor")

_NEED_NO_DATA = (np.empty_like, np.zeros_like, np.ones_like, np.full_like)
_WRITERS = {"at", "copyto", "fill", "fill_diagonal", "partition", "place", "put", "put_along_axis", "putmask"}
_WRITERS |= {"__setitem__", "setfield", "sort"}
"""NumPy's methods and functions that change their first argument."""
_COPIERS = (np.partition, np.sort)
"""Functions that are named as such a method, and change nothing."""
_NUMBER_KINDS = "biufc"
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
    _edge: Edge | None = None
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

    def __init__(self, runtime: Owner, array: Array, device: str, bits: int, has_data: bool) -> None:
        self.runtime = runtime
        self._state = runtime._state
        self.device = device
        self.has_data = has_data
        self._array = array
        self._bits = bits
        self._writes = [0]  # Shared with every alias, so that a saved tensor notices a change through any.

    @property
    def keys(self) -> KeySet:
        return KeySet(self._state.dispatcher.keys, self._bits)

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
        if followed([self]):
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
        return self._state.from_data(data, self._dense_kind(), dtype, requires_grad=False)

    def new_empty(self, sizes: Sequence[int], dtype: DTypeLike | None = None) -> Tensor:
        """A dense tensor of these sizes, on the same device and by default of the same dtype."""
        return self._state.empty(sizes, self._dense_kind(), self.dtype if dtype is None else dtype)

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
        python = python_bits(self._state.dispatcher.keys)
        alias._bits = self._bits | python if hasattr(cls, "__torch_dispatch__") else self._bits & ~python
        link_identity(self, alias)
        return alias

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if value and not is_differentiable(self):
            raise CallError(f"a tensor of {self.dtype} cannot require a gradient", help="use a float dtype")
        if value and self._is_inference and not self._state.local.thread.is_inference:
            raise CallError(
                "outside inference mode, a tensor that was made in it cannot start to require a gradient",
                help="use a `clone()`",
            )
        if self._edge and not value:
            raise CallError("a computed tensor cannot stop requiring a gradient", help="use `detach()`")
        self._requires_grad = value

    def backward(self, gradient: ArrayLike | None = None, retain_graph: bool = False) -> None:
        """Adds to the `grad` of each tensor that this one was computed from."""
        run_backward([(self, gradient)], retain_graph)

    @classmethod
    def _copy_of(cls, state: RuntimeState, data: Any, kind: str, dtype: DTypeLike | None) -> Tensor:
        return state.from_array(copied_array(data, dtype), kind)

    @property
    def _is_inference(self) -> bool:
        return not self._state.dispatcher.keys.has(self._bits, names.INPLACE_OR_VIEW)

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
        link_identity(self, other)
        return other

    def _bits_of_a_copy(self) -> int:
        """A copy is an inference tensor just if it is made in inference mode."""
        base = self._state.dispatcher.base
        keys, bits = base.keys, self._bits
        if self._state.local.thread.is_inference:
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
            link_view(self, other)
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
            return computed(member, followed([self]), name)
        return lambda *args, **kwargs: _through_numpy(name, getattr(np.ndarray, name), (self, *args), kwargs)

    def __getitem__(self, index: Any) -> Any:
        return computed(self._data()[_arrays(index)], followed([self]), "indexing")

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        assign: Any = np.ndarray.__setitem__ if self.has_data else lambda *_: None
        _through_numpy("__setitem__", assign, (self, index, value), {}, self.has_data)

    def __len__(self) -> int:
        if not self.sizes():
            raise TypeError("a tensor with no dimensions has no length")
        return self.sizes()[0]

    def __iter__(self) -> Iterator[Any]:
        sources = followed([self])
        return (computed(row, sources, "indexing") for row in self._data())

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


# Making tensors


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
        self.local = Local(dispatcher.keys)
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
"""Of the runtime whose kernel, mode or backward function is running."""


def copied_array(data: Any, dtype: DTypeLike | None) -> Array:
    try:
        return np.array(data, dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        help = "use a wider dtype" if isinstance(error, OverflowError) else None
        if "sequence" in str(error):
            help = "give numbers in rows of equal length; the parts of a nested tensor may differ"
        raise CallError(f"this data makes no tensor: {error}", help=help) from None


# The autograd graph, and the pass backwards through it

Edge = tuple["Node", int]
"""Where a tensor's gradient goes: the node that made it, and which of that node's outputs it is."""

_SHARED_WRITE = "a change in place to data that several tensors share"

_sequence = itertools.count()
_accumulating = threading.Lock()


class Node:
    """One step of a computation. Unless a subclass says otherwise, gradients pass through unchanged."""

    name = "a copy"

    def __init__(self, inputs: Sequence[Tensor | None]) -> None:
        self.edges = [None if tensor is None else edge_of(tensor) for tensor in inputs]
        self.outputs: list[Tensor] = []
        """Detached. They give the sizes and dtypes that the gradients must have."""
        self.sequence = next(_sequence)

    def add_output(self, tensor: Tensor, has_gradient: bool = True) -> None:
        if has_gradient and is_differentiable(tensor):
            tensor._edge, tensor._requires_grad = (self, len(self.outputs)), True
        self.outputs.append(tensor.detach())

    def overwrite(self, tensor: Tensor) -> None:
        """Adds an output that was changed in place. Its base and the base's other views changed with it."""
        self.add_output(tensor)
        base = tensor if tensor._base is None else tensor._base
        base._overwritten_at = self.sequence
        if base is not tensor:
            UnknownNode([tensor], _SHARED_WRITE).add_output(base)

    def apply(self, gradients: list[Tensor | None]) -> Sequence[Any]:
        """From one gradient for each output, one for each input."""
        return gradients

    def release(self) -> None:
        """Drops what was saved for `apply`."""


class UnknownNode(Node):
    """A step that PyTorch could go back through, and opreg cannot."""

    def __init__(self, inputs: Sequence[Tensor], name: str) -> None:
        super().__init__(inputs)
        self.name = name

    def apply(self, gradients: list[Tensor | None]) -> Sequence[Any]:
        if all(gradient is None for gradient in gradients):
            return [None] * len(self.edges)
        raise NotRunnableError(
            f"the backward pass needs the derivative of {self.name}, which opreg does not have",
            help="do that step in an operator that has a backward function",
        )


class _Leaf(Node):
    def __init__(self, tensor: Tensor) -> None:
        super().__init__(())
        self.outputs.append(tensor.detach())
        self._tensor = tensor

    def apply(self, gradients: list[Tensor | None]) -> Sequence[Any]:
        for operator in self._tensor._returned_by:
            warn_of_fallback(operator)
        if (gradient := gradients[0]) is not None:
            with _accumulating:
                self._tensor.grad = _sum(self._tensor.grad, gradient.detach().clone())
        return ()


def warn_of_fallback(operator: str) -> None:
    message = f"{operator} has no Autograd kernel, so the gradients behind it may be wrong or missing"
    warnings.warn(message, UserWarning, stacklevel=5)


def is_differentiable(tensor: Tensor) -> bool:
    return tensor.dtype.kind in "fc"


def edge_of(tensor: Tensor) -> Edge | None:
    base = tensor._base
    if tensor._edge and base is not None and base._overwritten_at > tensor._edge[0].sequence:
        UnknownNode([base], _SHARED_WRITE).add_output(tensor)
    return tensor._edge or ((_Leaf(tensor), 0) if tensor._requires_grad else None)


def link_identity(source: Tensor, result: Tensor) -> None:
    if source._requires_grad and source._state.local.thread.records_gradients:
        Node([source]).add_output(result)
        link_view(source, result)


def link_view(source: Tensor, result: Tensor) -> None:
    """If the two share data, a change to either is a change to both."""
    if result is not source and np.may_share_memory(source._array, result._array):
        result._base = source if source._base is None else source._base
        result._writes = source._writes


def run_backward(roots: Sequence[tuple[Tensor, Any]], retain_graph: bool) -> None:
    """The newest node goes first, as in PyTorch. All that used its outputs are newer, and so are done."""
    pending = _Pending()
    for tensor, gradient in roots:
        pending.add(_root_edge(tensor), _root_gradient(tensor, gradient), "the caller")
    with roots[0][0]._state.local.thread.no_grad():
        while pending.queue:
            node, gradients = pending.pop()
            for edge, gradient in zip(node.edges, node.apply(gradients), strict=True):
                if edge:
                    pending.add(edge, gradient, node.name)
            if not retain_graph:
                node.release()


class _Pending:
    def __init__(self) -> None:
        self.queue: list[tuple[int, Node]] = []
        self._gradients: dict[Node, list[Tensor | None]] = {}

    def add(self, edge: Edge, gradient: Any, source: str) -> None:
        node, index = edge
        if node not in self._gradients:
            self._gradients[node] = [None] * len(node.outputs)
            heapq.heappush(self.queue, (-node.sequence, node))
        if gradient is not None:
            sums = self._gradients[node]
            sums[index] = _sum(sums[index], _fitted(gradient, node.outputs[index], source))

    def pop(self) -> tuple[Node, list[Tensor | None]]:
        node = heapq.heappop(self.queue)[1]
        return node, self._gradients.pop(node)


def _root_edge(tensor: Tensor) -> Edge:
    edge = edge_of(tensor)
    if edge is None:
        raise CallError(
            "this tensor requires no gradient, so there is nothing to go back through",
            help="an input must require one, outside no_grad and inference mode",
        )
    return edge


def _root_gradient(tensor: Tensor, gradient: Any) -> Any:
    if gradient is None:
        if tensor._array.size != 1:
            raise CallError("only a tensor of one element can start a backward pass without a gradient")
        return np.ones_like(tensor._array)
    if _array_of(gradient).shape != tensor._array.shape:
        sizes = list(_array_of(gradient).shape)
        raise CallError(f"a gradient of sizes {sizes} does not fit {tensor.describe()}")
    return gradient


def _array_of(gradient: Any) -> Any:
    return np.asarray(gradient._array if isinstance(gradient, Tensor) else gradient)


def _fitted(gradient: Any, like: Tensor, source: str) -> Tensor:
    """In the dtype of its tensor, and summed over the dimensions along which that was broadcast."""
    array, sizes = _array_of(gradient), like._array.shape
    extra = array.ndim - len(sizes)
    if extra < 0 or any(size not in (1, had) for size, had in zip(sizes, array.shape[extra:], strict=True)):
        raise CallError(f"{source} gave a gradient of sizes {list(array.shape)} for {like.describe()}")
    if not like.has_data:
        return like.detach()
    if isinstance(gradient, Tensor) and not gradient.has_data:
        return gradient.new_empty(sizes, like.dtype)
    axes = (*range(extra), *(extra + axis for axis, size in enumerate(sizes) if size == 1))
    return like._holding(np.asarray(array.sum(axes)).reshape(sizes).astype(like.dtype))


def _sum(total: Tensor | None, gradient: Tensor) -> Tensor:
    if total is None or not gradient.has_data:
        return gradient
    return total._holding(np.asarray(total._array + gradient._array))


# What NumPy's reads and writes mean to autograd


def followed(tensors: Iterable[Tensor]) -> list[Tensor]:
    """Those whose use autograd must follow now."""
    return [each for each in tensors if _is_recorded(each) and not each._state.local.thread.is_opaque]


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


def check_write(target: Tensor) -> None:
    """Refuses the changes in place that PyTorch refuses."""
    thread = target._state.local.thread
    is_counted = not (thread.is_inference or thread.keys.has(thread.excluded, names.INPLACE_OR_VIEW))
    if is_counted and target._is_inference and not target._is_alias:
        raise CallError(
            "a tensor that was made in inference mode cannot be changed in place outside it",
            help="change a `clone()`",
        )
    base = target if target._base is None else target._base
    if base._edge is None and _is_recorded(base):
        raise CallError(
            "a leaf tensor that requires a gradient cannot be changed in place",
            help="change a `clone()`, or change it under `no_grad`",
        )


def note_write(target: Tensor, sources: Iterable[Tensor], name: str) -> None:
    """What the target's gradient was for is gone."""
    target._writes[0] += 1
    recorded = [each for each in (target, *sources) if _is_recorded(each)]
    if recorded and is_differentiable(target):
        UnknownNode(recorded, name).overwrite(target)


def _is_recorded(tensor: Tensor) -> bool:
    if not tensor._requires_grad:
        return False
    thread = tensor._state.local.thread
    return thread.records_gradients and not thread.excluded & tensor._bits & autograd_bits(thread.keys)
