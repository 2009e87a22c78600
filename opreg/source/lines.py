"""From offsets in a text to lines and columns."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from opreg.diagnostics import Location


class LineIndex:
    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._text = text

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self._text.split("\n")), initial=0))

    def offset(self, line: int, column: int = 1) -> int:
        return self._starts[line - 1] + column - 1

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1

    def location(self, start: int, end: int) -> Location:
        return Location(self._path, *self.position(start), *self.position(end))


def overlap(one: Location, other: Location) -> bool:
    """An empty span overlaps only one that it lies strictly inside."""
    return (
        one.path == other.path
        and (one.line, one.column) < (other.end_line, other.end_column)
        and (other.line, other.column) < (one.end_line, one.end_column)
    )
