"""The backward pass through the autograd graph."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from opreg.runtime.errors import CallError
from opreg.runtime.graph import Edge, GraphTensor, Node, added, edge_of
from opreg.runtime.tensor_data import placeholder


def run_backward(roots: Sequence[tuple[GraphTensor, Any]], retain_graph: bool) -> None:
    """The newest node goes first, as in PyTorch. All that used its outputs are newer, and so are done."""
    pending = _Pending()
    for tensor, gradient in roots:
        pending.add(_root_edge(tensor), _root_gradient(tensor, gradient), "the caller")
    with roots[0][0]._local.thread.no_grad():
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
        self._gradients: dict[Node, list[GraphTensor | None]] = {}

    def add(self, edge: Edge, gradient: Any, source: str) -> None:
        node, index = edge
        if node not in self._gradients:
            self._gradients[node] = [None] * len(node.outputs)
            heapq.heappush(self.queue, (-node.sequence, node))
        if gradient is not None:
            sums = self._gradients[node]
            sums[index] = added(sums[index], _fitted(gradient, node.outputs[index], source))

    def pop(self) -> tuple[Node, list[GraphTensor | None]]:
        node = heapq.heappop(self.queue)[1]
        return node, self._gradients.pop(node)


def _root_edge(tensor: GraphTensor) -> Edge:
    edge = edge_of(tensor)
    if edge is None:
        raise CallError(
            "this tensor requires no gradient, so there is nothing to go back through",
            help="an input must require one, outside no_grad and inference mode",
        )
    return edge


def _root_gradient(tensor: GraphTensor, gradient: Any) -> Any:
    if gradient is None:
        if tensor._array.size != 1:
            raise CallError("only a tensor of one element can start a backward pass without a gradient")
        return np.ones_like(tensor._array)
    if _array_of(gradient).shape != tensor._array.shape:
        sizes = list(_array_of(gradient).shape)
        raise CallError(f"a gradient of sizes {sizes} does not fit {tensor.describe()}")
    return gradient


def _array_of(gradient: Any) -> Any:
    return np.asarray(gradient._array if isinstance(gradient, GraphTensor) else gradient)


def _fitted(gradient: Any, like: GraphTensor, source: str) -> GraphTensor:
    """In the dtype of its tensor, and summed over the dimensions along which that was broadcast."""
    array, sizes = _array_of(gradient), like._array.shape
    extra = array.ndim - len(sizes)
    if extra < 0 or any(size not in (1, had) for size, had in zip(sizes, array.shape[extra:], strict=True)):
        raise CallError(f"{source} gave a gradient of sizes {list(array.shape)} for {like.describe()}")
    if not like.has_data:
        return like.detach()
    if isinstance(gradient, GraphTensor) and not gradient.has_data:
        return gradient._holding(placeholder(sizes, like.dtype))
    axes = (*range(extra), *(extra + axis for axis, size in enumerate(sizes) if size == 1))
    return like._holding(np.asarray(array.sum(axes)).reshape(sizes).astype(like.dtype))
