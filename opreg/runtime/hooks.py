"""One thread's saved-tensor hooks."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from opreg.runtime.errors import CallError

Hook = Callable[[Any], Any]
HookPair = tuple[Hook, Hook]


class HookState(Struct, frozen=True):
    """All of a stack, to restore later or in another thread."""

    pairs: tuple[HookPair, ...] = ()
    disabled_message: str | None = None
    is_tracing: bool = False


class HookStack:
    """Pairs of `pack` and `unpack`. The top pair packs each tensor that autograd saves."""

    def __init__(self) -> None:
        self._state = HookState()

    def push(self, pack: Hook, unpack: Hook) -> None:
        if self.disabled_message is not None:
            raise CallError(self.disabled_message)
        self._state = replace(self._state, pairs=(*self._state.pairs, (pack, unpack)))

    def pop(self) -> HookPair:
        pairs = self._state.pairs
        if not pairs:
            raise CallError("there are no saved-tensor hooks to pop")
        self._state = replace(self._state, pairs=pairs[:-1])
        return pairs[-1]

    def top(self, ignore_tracing: bool = False) -> HookPair | None:
        """The newest pair. The tracing flag hides it."""
        is_hidden = self._state.is_tracing and not ignore_tracing
        return self._state.pairs[-1] if self._state.pairs and not is_hidden else None

    @property
    def disabled_message(self) -> str | None:
        return self._state.disabled_message

    def is_enabled(self) -> bool:
        return self.disabled_message is None

    def disable(self, message: str, fail_if_non_empty: bool = True) -> None:
        """`push` raises the message from now on. So does this, if there are hooks, yet it takes effect."""
        self._state = replace(self._state, disabled_message=message)
        if fail_if_non_empty and self._state.pairs:
            raise CallError(message)

    def enable(self) -> None:
        self._state = replace(self._state, disabled_message=None)

    def set_tracing(self, is_tracing: bool) -> bool:
        """Returns the flag as it was."""
        before = self._state.is_tracing
        self._state = replace(self._state, is_tracing=is_tracing)
        return before

    def get_state(self) -> HookState:
        return self._state

    def set_state(self, state: HookState) -> None:
        self._state = state
