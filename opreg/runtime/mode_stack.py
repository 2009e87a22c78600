"""One thread's dispatch modes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from opreg.diagnostics import counted, listed
from opreg.dispatcher.contexts import INFRA_MODES, python_bits
from opreg.keys import names
from opreg.runtime.errors import CallError

if TYPE_CHECKING:
    from opreg.runtime.modes import DispatchMode
    from opreg.runtime.thread import Thread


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
