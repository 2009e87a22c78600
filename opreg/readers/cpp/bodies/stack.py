"""Makes room on Python's stack. Each call in the C++ code takes some thirty in the interpreter."""

import sys
from collections.abc import Callable

_RECURSION_LIMIT = 6000
_RESERVED_SLOTS = 1 << 17


def with_deep_stack(run: Callable[[], None]) -> None:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        run()
    finally:
        sys.setrecursionlimit(limit)


# CPython keeps frames in blocks of 16 KiB, and maps and unmaps a block whenever a call crosses into it. For
# one huge frame it maps a block of twice that size, whose other half then holds all the frames below.
with_deep_stack.__code__ = with_deep_stack.__code__.replace(co_stacksize=_RESERVED_SLOTS)
