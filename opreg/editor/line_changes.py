"""Which lines of a file an edit has changed, and where the others have gone."""

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.source.prefixes import common_start


class LineChange(Struct, frozen=True):
    """The lines from `first` up to `old_end` have become those up to `new_end`. Ends are exclusive."""

    path: str
    first: int
    old_end: int
    new_end: int

    @property
    def moves_lines(self) -> bool:
        return self.old_end != self.new_end

    def touched(self, where: Location) -> bool:
        """For a place in the old text."""
        return self._overlaps(where, self.old_end)

    def touches(self, where: Location) -> bool:
        """For a place in the new text."""
        return self._overlaps(where, self.new_end)

    def moved(self, where: Location) -> Location:
        if where.path != self.path or max(where.line, where.end_line) < self.old_end:
            return where
        line, end_line = (self._moved(each) for each in (where.line, where.end_line))
        return Location(where.path, line, where.column, end_line, where.end_column)

    def _moved(self, line: int) -> int:
        return line + self.new_end - self.old_end if line >= self.old_end else min(line, self.new_end)

    def _overlaps(self, where: Location, end: int) -> bool:
        return where.path == self.path and where.line < end and self.first <= max(where.line, where.end_line)


def line_change(path: str, old: str, new: str) -> LineChange:
    """Changes in several places count as one, with all that lies between them."""
    before, after = old.split("\n"), new.split("\n")
    same = common_start(before, after)
    tail = common_start(before[same:][::-1], after[same:][::-1])
    return LineChange(path, same + 1, len(before) - tail + 1, len(after) - tail + 1)
