"""What one thread holds for one dispatcher."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from opreg.dispatcher import contexts
from opreg.keys import KeyModel, names
from opreg.runtime.hooks import HookStack
from opreg.runtime.mode_stack import ModeStack
from opreg.runtime.recording import Recorder

if TYPE_CHECKING:
    from opreg.runtime.runtime import BaseRuntime

running: ContextVar[BaseRuntime] = ContextVar("running")
"""The runtime whose kernel, mode or backward function is running."""


class Thread:
    def __init__(self, keys: KeyModel) -> None:
        default = contexts.default_thread(keys)
        self.keys = keys
        self.included = default.included
        self.excluded = default.excluded
        self.records_gradients = True
        self.is_inference = False
        self.is_opaque = False
        """The Autograd fallback will warn of the running kernel, so what NumPy reads goes unrecorded."""
        self.default_device = keys.bits[names.CPU]
        """The backend key that BackendSelect gives a factory whose arguments name no device."""
        self.nesting = 0
        """How many kernels are running."""
        self.recorder: Recorder | None = None
        self.modes = ModeStack(self)
        self.hooks = HookStack()

    # Like PyTorch's guards, these two take back only the bits that they added.

    @contextmanager
    def including(self, bits: int) -> Iterator[None]:
        added = bits & ~self.included
        self.included |= added
        try:
            yield
        finally:
            self.included &= ~added

    @contextmanager
    def excluding(self, bits: int) -> Iterator[None]:
        added = bits & ~self.excluded
        self.excluded |= added
        try:
            yield
        finally:
            self.excluded &= ~added

    @contextmanager
    def setting(self, **values: object) -> Iterator[None]:
        before = {name: getattr(self, name) for name in values}
        self._assign(values)
        try:
            yield
        finally:
            self._assign(before)

    @contextmanager
    def admitting(self, bits: int) -> Iterator[None]:
        """The opposite of `excluding`."""
        lifted = bits & self.excluded
        self.excluded &= ~lifted
        try:
            yield
        finally:
            self.excluded |= lifted

    def _assign(self, values: dict[str, object]) -> None:
        for name, value in values.items():
            setattr(self, name, value)


class Local(threading.local):
    def __init__(self, keys: KeyModel) -> None:
        self.thread = Thread(keys)
