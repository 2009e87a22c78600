"""Compares two versions of a C++ file by their code, so that a comment spares those that include it."""

import re
from bisect import bisect_right

from opreg.diagnostics import Location
from opreg.readers.cpp.scanning import ScannedFile
from opreg.source.lines import LineIndex

# In scanned code the inside of a literal is blank, so a literal is matched as a whole.
_RUN = re.compile(r"""(?:"[ ]*"|'[ ]*'|\S)+""")
_LIBRARY = re.compile(r"^[ \t]*+\w*TORCH_LIBRARY\w*+\s*+\([^()]*+\)\s*+\{", re.MULTILINE)
_BRACE = re.compile(r"[{}]")
_DIRECTIVE_OR_CODE = re.compile(r"(^[ \t]*+#(?:[^\n\\]|\\\n?)*+)|[^\n]+", re.MULTILINE)


class CodeEdit:
    def __init__(self, old: str, new: str, *, for_bodies: bool = False) -> None:
        """A kernel's body does not depend on the statements that register it and its neighbours."""
        self._old_lines, self._new_lines = LineIndex("", old), LineIndex("", new)
        (old_code, self._old_starts), (new_code, self._new_starts) = (
            _runs(e, for_bodies) for e in (old, new)
        )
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


def _runs(text: str, for_bodies: bool) -> tuple[list[tuple[bool, str]], list[int]]:
    """The code between blanks and comments, with whether each run starts a line; and where each stands."""
    code = ScannedFile("", text).code
    code = _without_libraries(code) if for_bodies else code
    runs, starts, end = [], [], 0
    for match in _RUN.finditer(code):
        gap = code[end : match.start()]
        # A blank line ends a directive that a backslash continues.
        breaks = gap.count("\n") > code.endswith("\\", 0, end)
        runs.append((breaks or not end, text[match.start() : match.end()]))
        starts.append(match.start())
        end = match.end()
    return runs, starts


def _without_libraries(code: str) -> str:
    """With the inside of each library's block blank, but for its directives.

    A block stays if it may hold a lambda, or set a variable through which a kernel calls.
    """
    parts, done = list[str](), 0
    while library := _LIBRARY.search(code, done):
        depth, start = 1, library.end()
        for brace in _BRACE.finditer(code, start):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                break
        else:
            break
        inside = code[start : brace.start()]
        statements = "".join(each[0] for each in _DIRECTIVE_OR_CODE.finditer(inside) if not each[1])
        if "=" not in statements and "[" not in statements:
            inside = _DIRECTIVE_OR_CODE.sub(lambda each: each[1] or " " * len(each[0]), inside)
        parts += code[done:start], inside
        done = brace.start()
    return "".join([*parts, code[done:]])
