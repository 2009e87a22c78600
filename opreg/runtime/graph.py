"""The autograd graph, and the pass backwards through it."""

from __future__ import annotations

import heapq
import itertools
import threading
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from opreg.runtime.errors import CallError, NotRunnableError

if TYPE_CHECKING:
    from opreg.runtime.tensor import Tensor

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
    if source._requires_grad and source.runtime._local.thread.records_gradients:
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
    with roots[0][0].runtime.no_grad():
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
    return np.asarray(getattr(gradient, "_array", gradient))


def _fitted(gradient: Any, like: Tensor, source: str) -> Tensor:
    """In the dtype of its tensor, and summed over the dimensions along which that was broadcast."""
    array, sizes = _array_of(gradient), like._array.shape
    extra = array.ndim - len(sizes)
    if extra < 0 or any(size not in (1, had) for size, had in zip(sizes, array.shape[extra:], strict=True)):
        raise CallError(f"{source} gave a gradient of sizes {list(array.shape)} for {like.describe()}")
    if not like.has_data:
        return like.detach()
    if not getattr(gradient, "has_data", True):
        return gradient.new_empty(sizes, like.dtype)  # type: ignore[no-any-return]
    axes = (*range(extra), *(extra + axis for axis, size in enumerate(sizes) if size == 1))
    return like._holding(np.asarray(array.sum(axes)).reshape(sizes).astype(like.dtype))


def _sum(total: Tensor | None, gradient: Tensor) -> Tensor:
    if total is None or not gradient.has_data:
        return gradient
    return total._holding(np.asarray(total._array + gradient._array))
