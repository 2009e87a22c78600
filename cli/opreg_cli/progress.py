"""A progress bar that appears only once a read turns out to be long."""

import time
from typing import Any

_PATIENCE_SECONDS = 0.3
_REFRESH_SECONDS = 0.1


class DelayedBar:
    def __init__(self) -> None:
        self._next_refresh = time.monotonic() + _PATIENCE_SECONDS
        self._bar: Any = None

    def update(self, done: int, total: int) -> None:
        if time.monotonic() < self._next_refresh:
            return
        self._next_refresh = time.monotonic() + _REFRESH_SECONDS
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress

            # With no thread to refresh it, reading can still fork.
            columns = ("reading sources", BarColumn(), MofNCompleteColumn())
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
            self._bar.add_task("")
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, refresh=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
