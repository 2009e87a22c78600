"""How far two texts agree."""

from bisect import bisect_left
from collections.abc import Sequence


def common_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many characters, or lines, they start with alike. Comparing slices keeps the loop out of Python."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])
