"""What one thread holds for one dispatcher: its keys and flags, and the modes that switch keys on."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from msgspec import Struct

from opreg.diagnostics import counted, listed
from opreg.dispatcher import contexts
from opreg.dispatcher.base import Base
from opreg.dispatcher.contexts import INFRA_MODES, python_bits
from opreg.keys import names
from opreg.runtime.dispatch_mode import DispatchMode
from opreg.runtime.errors import CallError
from opreg.runtime.hooks import HookStack
from opreg.runtime.recording import Recorder


class Thread:
    def __init__(self, base: Base) -> None:
        self.base = base
        self.keys = keys = base.keys
        default = contexts.default_thread(keys)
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

    def no_grad(self) -> AbstractContextManager[None]:
        return self.setting(records_gradients=False)

    @contextmanager
    def under(self, mode: DispatchMode) -> Iterator[DispatchMode]:
        modes = self.modes
        displaced = modes.unset(mode.slot) if mode.slot else None
        modes.push(mode)
        try:
            yield mode
        finally:
            if mode.slot:
                modes.unset(mode.slot)
            else:
                modes.pop()
            if displaced is not None:
                modes.push(displaced)

    def _assign(self, values: dict[str, object]) -> None:
        for name, value in values.items():
            setattr(self, name, value)


class Local(threading.local):
    def __init__(self, base: Base) -> None:
        self.thread = Thread(base)


class ModeState(Struct, frozen=True):
    """A stack's modes from the bottom, to restore later or in another thread."""

    modes: tuple[DispatchMode, ...]


class ModeStack:
    """The slots `fake`, `proxy` and `functional`, and above them the user's modes in the order pushed.

    The thread includes the Python keys from the first mode's arrival until the last one leaves.
    """

    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._slots: dict[str, DispatchMode] = {}
        self._user_modes: list[DispatchMode] = []

    def __len__(self) -> int:
        return len(self._slots) + len(self._user_modes)

    def __iter__(self) -> Iterator[DispatchMode]:
        """From the bottom."""
        yield from (self._slots[slot] for slot in INFRA_MODES if slot in self._slots)
        yield from self._user_modes

    def at(self, index: int) -> DispatchMode:
        """Counted from the bottom."""
        if not 0 <= index < len(self):
            raise CallError(f"there is no mode at {index}: the stack has {counted(len(self), 'mode')}")
        return list(self)[index]

    def push(self, mode: DispatchMode) -> None:
        """On top, or into the mode's slot if it has one. That must be free."""
        if mode.slot is not None and self.get(mode.slot) is not None:
            raise CallError(f"the {mode.slot} slot already holds a mode", help="unset that one first")
        if not self:
            self._thread.included |= python_bits(self._thread.keys)
        if mode.slot is None:
            self._user_modes.append(mode)
        else:
            self._slots[mode.slot] = mode

    def pop(self) -> DispatchMode:
        """The newest user mode, else the mode in the highest slot."""
        if not self:
            raise CallError("there is no mode to pop")
        return self._left(self._user_modes.pop()) if self._user_modes else self.pop_highest_slot()

    def pop_highest_slot(self) -> DispatchMode:
        """The mode in the highest slot, whatever user modes are above it."""
        if not self._slots:
            raise CallError("no slot holds a mode")
        return self._left(self._slots.pop(max(self._slots, key=INFRA_MODES.index)))

    def get(self, slot: str) -> DispatchMode | None:
        if slot not in INFRA_MODES:
            raise CallError(f"there is no mode slot named {slot!r}", help=f"use {listed(INFRA_MODES, 'or')}")
        return self._slots.get(slot)

    def unset(self, slot: str) -> DispatchMode | None:
        """Empties a slot, and returns what it held."""
        return None if self.get(slot) is None else self._left(self._slots.pop(slot))

    def any_set(self, skip_slots: bool = False) -> bool:
        return bool(self._user_modes if skip_slots else self)

    def is_enabled(self) -> bool:
        """Whether a call would reach a mode: there is one, and the thread does not exclude Python."""
        return bool(self) and not self._thread.excluded & self._thread.keys.bits[names.PYTHON]

    def fakes_new_tensors(self) -> bool:
        return "fake" in self._slots and self.is_enabled()

    def get_state(self) -> ModeState:
        return ModeState(tuple(self))

    def set_state(self, state: ModeState) -> None:
        self._slots, self._user_modes = {}, []
        self._thread.included &= ~python_bits(self._thread.keys)
        for mode in state.modes:
            self.push(mode)

    def _left(self, mode: DispatchMode) -> DispatchMode:
        if not self:
            self._thread.included &= ~python_bits(self._thread.keys)
        return mode
