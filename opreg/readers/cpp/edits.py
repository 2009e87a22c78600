"""Compares two versions of a C++ file by their code, so that a comment spares those that include it."""

import re
from bisect import bisect_right

from opreg.diagnostics import Location
from opreg.readers.cpp.scanning import ScannedFile
from opreg.source.lines import LineIndex

# In scanned code the inside of a literal is blank, so a literal is matched as a whole.
_RUN = re.compile(r"""(?:"[ ]*"|'[ ]*'|\S)+""")


class CodeEdit:
    def __init__(self, old: str, new: str) -> None:
        self._old_lines, self._new_lines = LineIndex("", old), LineIndex("", new)
        (old_code, self._old_starts), (new_code, self._new_starts) = _runs(old), _runs(new)
        self.keeps_code = old_code == new_code
        self.moves_anything = not new.startswith(old.rstrip())

    def moved(self, location: Location) -> Location:
        end = self._moved(location.end_line, location.end_column) if location.end_line else (0, 0)
        return Location(location.path, *self._moved(location.line, location.column), *end)

    def _moved(self, line: int, column: int) -> tuple[int, int]:
        offset = self._old_lines.offset(line, column)
        index = bisect_right(self._old_starts, offset) - 1
        shift = self._new_starts[index] - self._old_starts[index] if index >= 0 else 0
        return self._new_lines.position(offset + shift)


def _runs(text: str) -> tuple[list[tuple[bool, str]], list[int]]:
    """The code between blanks and comments, with whether each run starts a line; and where each stands."""
    code = ScannedFile("", text).code
    runs, starts, end = [], [], 0
    for match in _RUN.finditer(code):
        gap = code[end : match.start()]
        # A blank line ends a directive that a backslash continues.
        breaks = gap.count("\n") > code.endswith("\\", 0, end)
        runs.append((breaks or not end, text[match.start() : match.end()]))
        starts.append(match.start())
        end = match.end()
    return runs, starts
