"""The tensors that a backward function needs, and the hooks that pack and unpack them."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

import numpy as np

from opreg.runtime.errors import CallError
from opreg.runtime.recording import Event
from opreg.runtime.tensor import Tensor
from opreg.runtime.thread import Thread


class Context:
    """The `ctx` of a backward function. It keeps whatever attribute `setup_context` gives it."""

    def __init__(
        self, operator: str, needs_input_grad: tuple[Any, ...], arguments: Mapping[str, Any]
    ) -> None:
        self.needs_input_grad = needs_input_grad
        self.arguments = arguments
        """By name, the arguments that hold no tensor."""
        self._operator = operator
        self._to_save: tuple[Tensor | None, ...] = ()
        self._saved: list[_Saved | None] | None = []
        self._non_differentiable: tuple[Tensor, ...] = ()
        self._materializes = True

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        """These outputs will not require a gradient."""
        self._non_differentiable = outputs

    def set_materialize_grads(self, value: bool) -> None:
        """With False, an output that got no gradient gives the backward function None, and not zeros."""
        self._materializes = value

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        self._to_save = tensors

    @property
    def saved_tensors(self) -> tuple[Tensor | None, ...]:
        """Each use unpacks them anew."""
        if self._saved is None:
            raise CallError(
                f"an earlier backward pass freed the tensors that {self._operator} saved",
                help="give that one `retain_graph=True`",
            )
        return tuple(saved.unpack() if saved else None for saved in self._saved)

    def _save(self) -> None:
        tensors, self._to_save = self._to_save, ()
        if not all(tensor is None or isinstance(tensor, Tensor) for tensor in tensors):
            raise CallError(f"{self._operator} can save only tensors and None for backward")
        self._saved = [None if tensor is None else _Saved(self._operator, tensor) for tensor in tensors]


def _version(tensor: Tensor) -> tuple[int, int]:
    """NumPy's views are plain arrays, so a write through one shows only in the data."""
    return tensor._writes[0], zlib.crc32(tensor._array.tobytes()) if tensor.has_data else 0


class _Saved:
    def __init__(self, operator: str, tensor: Tensor) -> None:
        thread = tensor._local.thread
        if tensor._is_inference:
            raise CallError(f"{operator} cannot save a tensor that was made in inference mode")
        self._operator = operator
        self._state, self._device, self._description = tensor._state, tensor.device, tensor.describe()
        self._version = _version(tensor)
        can_run = thread.hooks.is_enabled() or tensor._state.dispatcher.base.rules.disabled_hooks_run
        self._hooks = thread.hooks.top() if can_run else None
        self._packed: Any = tensor
        if self._hooks:
            with self._event("pack", thread), thread.no_grad():
                self._packed = self._hooks[0](tensor)

    def unpack(self) -> Tensor:
        tensor = self._packed
        if self._hooks:
            with self._event("unpack", self._state.local.thread):
                tensor = self._hooks[1](self._packed)
        elif _version(tensor) != self._version:
            raise CallError(f"a tensor that {self._operator} saved ({self._description}) was changed since")
        if isinstance(tensor, np.ndarray):
            return self._state.from_array(tensor, self._device)
        if not isinstance(tensor, Tensor):
            raise CallError(f"an unpack hook must return a tensor, and not a {type(tensor).__name__}")
        return tensor

    def _event(self, kind: Literal["pack", "unpack"], thread: Thread) -> AbstractContextManager[None]:
        if thread.recorder is None:
            return nullcontext()
        return thread.recorder.during(Event(kind, self._operator, tensor=self._description))
