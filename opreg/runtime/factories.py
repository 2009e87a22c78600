"""Makes tensors of a kind, such as `sparse-cuda`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from numpy.typing import DTypeLike

from opreg.dispatcher.tensor_kinds import tensor_kind
from opreg.keys import names
from opreg.runtime import tracking
from opreg.runtime.errors import CallError
from opreg.runtime.tensor import Array, Tensor, map_tensors, placeholder
from opreg.runtime.tensor_classes import NestedTensor, class_for

if TYPE_CHECKING:
    from opreg.runtime.runtime import BaseRuntime

NUMBER_KINDS = "biufc"


class _Recipe(Struct, frozen=True):
    cls: type[Tensor]
    device: str
    bits: int
    has_data: bool


class Factory:
    def __init__(self, runtime: BaseRuntime) -> None:
        self._runtime = runtime
        self._recipes: dict[tuple[str, bool, bool], _Recipe] = {}

    def from_array(self, array: Array, kind: str) -> Tensor:
        """Without a copy."""
        recipe = self._recipe(kind)
        if array.dtype.kind not in NUMBER_KINDS:
            raise CallError(f"a tensor holds numbers, and this data is of type {array.dtype}")
        data = array if recipe.has_data else placeholder(array.shape, array.dtype)
        return recipe.cls(self._runtime, data, recipe.device, recipe.bits, recipe.has_data)

    def from_data(self, data: Any, kind: str, dtype: DTypeLike | None, requires_grad: bool) -> Tensor:
        """Unless it is to be a leaf, a copy of tensors that require gradients stays in their graph."""
        parts = data if isinstance(data, list | tuple) else [data]
        sources = tracking.followed(part for part in parts if isinstance(part, Tensor))
        tensor = self._copy_of(map_tensors(Tensor.detach, data) if sources else data, kind, dtype)
        if requires_grad:
            with self._runtime._local.thread.setting(is_inference=True):  # Any kind can be made so.
                tensor.requires_grad = True
        else:
            tracking.computed(tensor, sources, "array")
        return tensor

    def _copy_of(self, data: Any, kind: str, dtype: DTypeLike | None) -> Tensor:
        if not issubclass(self._recipe(kind).cls, NestedTensor):
            return self.from_array(_copied(data, dtype), kind)
        if not isinstance(data, list | tuple | np.ndarray):
            raise CallError("a nested tensor is made of a list of parts")
        parts = [_copied(part, dtype) for part in data]
        if len({part.ndim for part in parts}) > 1:
            raise CallError("the parts of a nested tensor must have the same number of dimensions")
        buffer = np.concatenate([part.ravel() for part in parts]) if parts else np.empty(0, dtype)
        nested = self.from_array(buffer, kind)
        assert isinstance(nested, NestedTensor)
        nested._part_sizes = [part.shape for part in parts]
        return nested

    def empty(self, sizes: Sequence[int], kind: str, dtype: DTypeLike) -> Tensor:
        recipe = self._recipe(kind)
        if issubclass(recipe.cls, NestedTensor):
            raise CallError("a nested tensor has no one list of sizes", help="give its parts to `tensor`")
        return self.from_array(np.zeros(sizes, dtype) if recipe.has_data else placeholder(sizes, dtype), kind)

    def _recipe(self, text: str) -> _Recipe:
        """As in PyTorch, inference mode and a fake mode decide what a new tensor is."""
        thread = self._runtime._local.thread
        key = (text, thread.is_inference, thread.modes.fakes_new_tensors())
        recipe = self._recipes.get(key)
        if recipe is None:
            traits = "inference-" * key[1] + "fake-" * key[2]
            kind = tensor_kind(traits + text, self._runtime.dispatcher.base)
            has_data = kind.backend != names.META and "fake" not in kind.traits
            recipe = self._recipes[key] = _Recipe(class_for(kind), kind.backend.lower(), kind.bits, has_data)
        return recipe


def _copied(data: Any, dtype: DTypeLike | None) -> Array:
    try:
        return np.array(data, dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        help = "use a wider dtype" if isinstance(error, OverflowError) else None
        if "sequence" in str(error):
            help = "give numbers in rows of equal length; the parts of a nested tensor may differ"
        raise CallError(f"this data makes no tensor: {error}", help=help) from None
