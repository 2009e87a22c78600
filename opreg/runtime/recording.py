"""What really happened in a call."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from opreg.dispatcher.records import Label


class Event(Struct, frozen=True):
    """A slot that ran (`step`), a backward function that ran, or a tensor that a hook packed or unpacked."""

    kind: Literal["step", "backward", "pack", "unpack"]
    operator: str
    depth: int = 0
    """0 for a call that no kernel made. A call that a wrapper kernel or a mode passes on keeps its depth."""
    key: str | None = None
    label: Label | None = None
    debug: str | None = None
    assumed: bool = False
    """A stand-in ran in place of one of PyTorch's own kernels."""
    mode: str | None = None
    kernel: str | None = None
    builtin: bool = False
    tensor: str | None = None
    """What was packed or unpacked."""


class _Running(Struct, frozen=True):
    index: int
    passes_on: bool


class Recorder:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self._running: list[_Running] = []

    @contextmanager
    def during(self, event: Event, passes_on: bool = False, is_redispatch: bool = False) -> Iterator[None]:
        """`passes_on` marks a kernel whose own call of the same operator is the rest of this call."""
        self._running.append(_Running(len(self.events), passes_on))
        self.events.append(replace(event, depth=self._depth(event, is_redispatch)))
        try:
            yield
        finally:
            self._running.pop()

    def name_handler(self, mode: str | None, kernel: str | None) -> None:
        """Says what handles the step that is running."""
        index = self._running[-1].index
        self.events[index] = replace(self.events[index], mode=mode, kernel=kernel)

    def _depth(self, event: Event, is_redispatch: bool) -> int:
        if len(self._running) < 2:
            return 0
        running = self._running[-2]
        caller = self.events[running.index]
        is_same_call = event.kind == caller.kind == "step" and event.operator == caller.operator
        return caller.depth + (not (is_same_call and (is_redispatch or running.passes_on)))
