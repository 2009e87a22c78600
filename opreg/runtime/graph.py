"""The autograd graph: tensors point at the nodes that made them, and nodes at their inputs' nodes."""

from __future__ import annotations

import itertools
import threading
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from opreg.dispatcher.contexts import autograd_bits
from opreg.keys import names
from opreg.runtime.errors import CallError, NotRunnableError
from opreg.runtime.tensor_data import AnyData, TensorData, placeholder

Edge = tuple["Node", int]
"""Where a tensor's gradient goes: the node that made it, and which of that node's outputs it is."""
AnyGraphTensor = TypeVar("AnyGraphTensor", bound="GraphTensor")

_SHARED_WRITE = "a change in place to data that several tensors share"

_sequence = itertools.count()
_accumulating = threading.Lock()


class GraphTensor(TensorData):
    """A tensor's place in the graph, and the copies that gradients flow through."""

    grad: Self | None = None
    _requires_grad = False
    _edge: Edge | None = None
    _base: GraphTensor | None = None
    """The tensor in the graph whose data this one views."""
    _overwritten_at = -1
    """The sequence number of the last node that changed it or a view of it."""
    _returned_by: tuple[str, ...] = ()
    """The operators that returned this leaf through the Autograd fallback."""

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if value and not is_differentiable(self):
            raise CallError(f"a tensor of {self.dtype} cannot require a gradient", help="use a float dtype")
        if value and self._is_inference and not self._local.thread.is_inference:
            raise CallError(
                "outside inference mode, a tensor that was made in it cannot start to require a gradient",
                help="use a `clone()`",
            )
        if self._edge and not value:
            raise CallError("a computed tensor cannot stop requiring a gradient", help="use `detach()`")
        self._requires_grad = value

    def detach(self) -> Self:
        """The same data, outside the autograd graph."""
        return self._alias(type(self))

    def clone(self) -> Self:
        return self._converted(self.dtype)

    def to(self, dtype: DTypeLike) -> Self:
        """The tensor in this dtype. Gradients flow through."""
        return self if np.dtype(dtype) == self.dtype else self._converted(np.dtype(dtype))

    def _alias(self, cls: type[AnyData]) -> AnyData:
        alias = super()._alias(cls)
        vars(alias).update(_requires_grad=False, _edge=None, grad=None, _base=None, _returned_by=())
        return alias

    def _converted(self, dtype: np.dtype[Any]) -> Self:
        array = self._array.astype(dtype) if self.has_data else placeholder(self._array.shape, dtype)
        other = self._holding(array)
        other._bits = self._bits_of_a_copy()
        link_identity(self, other)
        return other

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


class Node:
    """One step of a computation. Unless a subclass says otherwise, gradients pass through unchanged."""

    name = "a copy"

    def __init__(self, inputs: Sequence[GraphTensor | None]) -> None:
        self.edges = [None if tensor is None else edge_of(tensor) for tensor in inputs]
        self.outputs: list[GraphTensor] = []
        """Detached. They give the sizes and dtypes that the gradients must have."""
        self.sequence = next(_sequence)

    def add_output(self, tensor: GraphTensor, has_gradient: bool = True) -> None:
        if has_gradient and is_differentiable(tensor):
            tensor._edge, tensor._requires_grad = (self, len(self.outputs)), True
        self.outputs.append(tensor.detach())

    def overwrite(self, tensor: GraphTensor) -> None:
        """Adds an output that was changed in place. Its base and the base's other views changed with it."""
        self.add_output(tensor)
        base = tensor if tensor._base is None else tensor._base
        base._overwritten_at = self.sequence
        if base is not tensor:
            UnknownNode([tensor], _SHARED_WRITE).add_output(base)

    def apply(self, gradients: list[GraphTensor | None]) -> Sequence[Any]:
        """From one gradient for each output, one for each input."""
        return gradients

    def release(self) -> None:
        """Drops what was saved for `apply`."""


class UnknownNode(Node):
    """A step that PyTorch could go back through, and opreg cannot."""

    def __init__(self, inputs: Sequence[GraphTensor], name: str) -> None:
        super().__init__(inputs)
        self.name = name

    def apply(self, gradients: list[GraphTensor | None]) -> Sequence[Any]:
        if all(gradient is None for gradient in gradients):
            return [None] * len(self.edges)
        raise NotRunnableError(
            f"the backward pass needs the derivative of {self.name}, which opreg does not have",
            help="do that step in an operator that has a backward function",
        )


class _Leaf(Node):
    def __init__(self, tensor: GraphTensor) -> None:
        super().__init__(())
        self.outputs.append(tensor.detach())
        self._tensor = tensor

    def apply(self, gradients: list[GraphTensor | None]) -> Sequence[Any]:
        for operator in self._tensor._returned_by:
            warn_of_fallback(operator)
        if (gradient := gradients[0]) is not None:
            with _accumulating:
                self._tensor.grad = added(self._tensor.grad, gradient.detach().clone())
        return ()


def warn_of_fallback(operator: str) -> None:
    message = f"{operator} has no Autograd kernel, so the gradients behind it may be wrong or missing"
    warnings.warn(message, UserWarning, stacklevel=5)


def is_differentiable(tensor: GraphTensor) -> bool:
    return tensor.dtype.kind in "fc"


def edge_of(tensor: GraphTensor) -> Edge | None:
    base = tensor._base
    if tensor._edge and base is not None and base._overwritten_at > tensor._edge[0].sequence:
        UnknownNode([base], _SHARED_WRITE).add_output(tensor)
    return tensor._edge or ((_Leaf(tensor), 0) if tensor._requires_grad else None)


def link_identity(source: GraphTensor, result: GraphTensor) -> None:
    if source._requires_grad and source._local.thread.records_gradients:
        Node([source]).add_output(result)
        link_view(source, result)


def link_view(source: GraphTensor, result: GraphTensor) -> None:
    """If the two share data, a change to either is a change to both."""
    if result is not source and np.may_share_memory(source._array, result._array):
        result._base = source if source._base is None else source._base
        result._writes = source._writes


def added(total: GraphTensor | None, gradient: GraphTensor) -> GraphTensor:
    if total is None or not gradient.has_data:
        return gradient
    return total._holding(np.asarray(total._array + gradient._array))


def followed(tensors: Iterable[AnyGraphTensor]) -> list[AnyGraphTensor]:
    """Those whose use autograd must follow now."""
    return [each for each in tensors if _is_recorded(each) and not each._local.thread.is_opaque]


def check_write(target: GraphTensor) -> None:
    """Refuses the changes in place that PyTorch refuses."""
    thread = target._local.thread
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


def note_write(target: GraphTensor, sources: Iterable[GraphTensor], name: str) -> None:
    """What the target's gradient was for is gone."""
    target._writes[0] += 1
    recorded = [each for each in (target, *sources) if _is_recorded(each)]
    if recorded and is_differentiable(target):
        UnknownNode(recorded, name).overwrite(target)


def _is_recorded(tensor: GraphTensor) -> bool:
    if not tensor._requires_grad:
        return False
    thread = tensor._local.thread
    return thread.records_gradients and not thread.excluded & tensor._bits & autograd_bits(thread.keys)
