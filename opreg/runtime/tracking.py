"""What NumPy's reads and writes mean to autograd.

opreg has no derivatives for NumPy. What it computes from a tensor that requires a gradient joins the graph
all the same, by a node that refuses the backward pass, so that no gradient is silently wrong or missing.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from opreg.dispatcher.contexts import autograd_bits
from opreg.keys import names
from opreg.runtime.errors import CallError
from opreg.runtime.graph import UnknownNode, is_differentiable, link_view

if TYPE_CHECKING:
    from opreg.runtime.tensor import Tensor


def followed(tensors: Iterable[Tensor]) -> list[Tensor]:
    """Those whose use autograd must follow now."""
    return [each for each in tensors if _is_recorded(each) and not each.runtime._local.thread.is_opaque]


def computed(result: Any, sources: Sequence[Tensor], name: str) -> Any:
    """The result of NumPy's `name`, with its floats in the graph if it read a tensor that is `followed`."""
    if not sources:
        return result
    if isinstance(result, list | tuple):
        parts = [computed(each, sources, name) for each in result]
        return getattr(type(result), "_make", type(result))(parts)
    if isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "fc":
        result = sources[0].runtime._from_array(np.asarray(result), sources[0]._dense_kind())
    if hasattr(result, "_edge"):
        UnknownNode(sources, f"NumPy's {name}").add_output(result)
        for source in sources:
            link_view(source, result)
    return result


def check_write(target: Tensor) -> None:
    """Refuses the changes in place that PyTorch refuses."""
    thread = target.runtime._local.thread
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
    thread = tensor.runtime._local.thread
    return thread.records_gradients and not thread.excluded & tensor._bits & autograd_bits(thread.keys)
