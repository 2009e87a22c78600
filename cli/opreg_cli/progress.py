"""A line in the terminal that counts files, once a read turns out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from opreg.analysis.inputs import Progress

_PATIENCE_SECONDS = 0.3
_REFRESH_SECONDS = 0.1


@contextmanager
def progress_line() -> Iterator[Progress | None]:
    due, width = time.monotonic() + _PATIENCE_SECONDS, 0

    def show(text: str) -> None:
        nonlocal width
        width = max(width, len(text))
        sys.stderr.write(f"\r{text:{width}}\r")
        sys.stderr.flush()

    def erase() -> None:
        nonlocal width
        if width:
            show("")
            width = 0

    def update(done: int, total: int) -> None:
        nonlocal due
        if done == total:
            # Kernel bodies are read on demand, after the block has ended and just before the answer.
            erase()
        elif time.monotonic() >= due:
            due = time.monotonic() + _REFRESH_SECONDS
            show(f"reading sources {done}/{total}")

    try:
        yield update if sys.stderr.isatty() else None
    finally:
        erase()
