"""Compares two versions of a C++ file by their code, so that a comment spares those that include it."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from opreg.diagnostics import Location
from opreg.model.bodies import KernelFunction
from opreg.readers.cpp.outline import OutlineEntry, outline_of
from opreg.readers.cpp.scanning import WORD, ScannedFile
from opreg.readers.cpp.tokens import OverLimitError
from opreg.source.lines import LineIndex
from opreg.source.prefixes import common_start

# In scanned code the inside of a literal is blank, so a literal is matched as a whole.
_RUN = re.compile(r"""(?:"[ ]*"|'[ ]*'|\S)+""")
_LIBRARY = re.compile(r"^[ \t]*+\w*TORCH_LIBRARY\w*+\s*+\(([^()]*+)\)\s*+\{", re.MULTILINE)
_ACTS_UNNAMED = re.compile(r"\b(?:operator|extern|__global__)\b|TORCH_LIBRARY|<<<")
"""A body can depend on a function with one of these, although it never names that function."""
_BRACE = re.compile(r"[{}]")
_DIRECTIVE_OR_CODE = re.compile(r"(^[ \t]*+#(?:[^\n\\]|\\\n?)*+)|[^\n]+", re.MULTILINE)


class CodeEdit:
    def __init__(self, old: ScannedFile, new: ScannedFile) -> None:
        self._old, self._new = old, new
        self._old_lines, self._new_lines = LineIndex("", old.text), LineIndex("", new.text)
        self.moves_anything = not new.text.startswith(old.text.rstrip())
        self._compare(self._relevant(old.code), self._relevant(new.code))

    def moved(self, location: Location) -> Location:
        end = self._moved(location.end_line, location.end_column) if location.end_line else (0, 0)
        return Location(location.path, *self._moved(location.line, location.column), *end)

    def _moved(self, line: int, column: int) -> tuple[int, int]:
        offset = self._old_lines.offset(line, column)
        index = bisect_right(self._old_starts, offset) - 1
        shift = self._new_starts[index] - self._old_starts[index] if index >= 0 else 0
        return self._new_lines.position(offset + shift)

    def _relevant(self, code: str) -> str:
        return code

    def _compare(self, old_code: str, new_code: str) -> None:
        start, tail = _around_the_change((self._old.text, self._new.text), (old_code, new_code))
        old, self._old_starts = _runs(self._old.text, old_code[: len(old_code) - tail], start)
        new, self._new_starts = _runs(self._new.text, new_code[: len(new_code) - tail], start)
        self.keeps_code = old == new


class BodyEdit(CodeEdit):
    """For kernels' bodies, which depend neither on registrations nor on functions that they never reach.

    `keeps_code` holds if nothing else differs, and `functions` then has the names of the edited ones.
    """

    def __init__(self, old: ScannedFile, new: ScannedFile) -> None:
        super().__init__(old, new)
        self.path = new.path
        self.functions: list[str] = []
        if self.keeps_code:
            return
        with suppress(OverLimitError):
            before, after = _functions_in(old), _functions_in(new)
            self._removed, added = _beyond(before, after), _beyond(after, before)
            self._rest = self._relevant(_without(new.code, added))
            self._compare(self._relevant(_without(old.code, self._removed)), self._rest)
            self.functions = sorted({name for each in (*self._removed, *added) for name in each.names})
            self._words = {word for each in (*self._removed, *added) for word in WORD.findall(each.text)}

    def touches(self, kernel: KernelFunction, sought: Iterable[str]) -> bool:
        """Whether the edited functions hold the kernel, or a name that it has looked for in other files."""
        place = kernel.location
        offset = self._old_lines.offset(place.line, place.column) if place.path == self._old.path else -1
        is_inside = any(each.start <= offset < each.end for each in self._removed)
        is_namesake = not set(self.functions).isdisjoint(WORD.findall(kernel.name or ""))
        return is_inside or is_namesake or not self._words.isdisjoint(sought)

    def is_named_in(self, file: ScannedFile) -> bool:
        """Whether other code in a file may use an edited function."""
        code = self._rest if file.path == self._new.path else self._relevant(file.code)
        return bool(re.search(rf"\b(?:{'|'.join(self.functions)})\b", code))

    def _relevant(self, code: str) -> str:
        return _without_libraries(code)


def is_spliced(path: str, holding: Callable[[Collection[str]], Iterable[ScannedFile]]) -> bool:
    """Whether a file may be included inside a function, where what looks like a declaration is a statement.

    `holding` gives the files with any of some words.
    """
    names = [posixpath.basename(path)]
    for name in names:
        for file in holding([name]):
            for each in file.directives:
                if each.name == "include" and name in file.text[each.operand : each.end]:
                    if _is_inside_an_item(file, each.start):
                        return True
                    names += {posixpath.basename(file.path)}.difference(names)
    return False


def _is_inside_an_item(file: ScannedFile, offset: int) -> bool:
    """Most `#include` lines come before any brace, and need no outline."""
    return file.code.find("{", 0, offset) >= 0 and any(
        each.head_end < offset < each.end for each in outline_of(file).items
    )


class _Function(NamedTuple):
    """A declaration or a definition."""

    scope: tuple[str, ...]
    text: str
    start: int
    end: int
    names: list[str]


def _functions_in(file: ScannedFile) -> list[_Function]:
    outline, names = outline_of(file), dict[OutlineEntry, list[str]]()
    declared = [(name, kind, item) for name, entries in outline.names.items() for kind, item in entries]
    classes = {name for name, kind, _ in declared if kind == "class"}
    heads = {item.end for _, kind, item in declared if kind == "class"}
    for name, kind, item in declared:
        # `struct alignas(8) A` looks like a function, and so does the field `decltype(x) y;`.
        is_of_a_class = item.end in heads or not (item.has_braces or classes.isdisjoint(item.scope[-1:]))
        if kind == "function" and not (
            is_of_a_class or _ACTS_UNNAMED.search(file.code, item.start, item.end)
        ):
            names.setdefault(item, []).append(name)
    return [_Function(e.scope, file.text[e.start : e.end], e.start, e.end, names[e]) for e in names]


def _beyond(functions: list[_Function], others: list[_Function]) -> list[_Function]:
    known = {each[:2] for each in others}
    return [each for each in functions if each[:2] not in known]


def _without(code: str, functions: list[_Function]) -> str:
    parts, done = list[str](), 0
    for each in sorted(functions, key=lambda each: each.start):
        parts += code[done : each.start], _blanked(code[max(done, each.start) : each.end])
        done = max(done, each.end)
    return "".join([*parts, code[done:]])


def _blanked(code: str) -> str:
    """Directives stay, as they act on what follows."""
    return _DIRECTIVE_OR_CODE.sub(lambda each: each[1] or " " * len(each[0]), code)


def _around_the_change(texts: tuple[str, str], codes: tuple[str, str]) -> tuple[int, int]:
    """How many characters at each end need no comparing. A line of code stays on each side."""
    same = min(common_start(*texts), common_start(*codes))
    tail = min(common_start(old[same:][::-1], new[same:][::-1]) for old, new in (texts, codes))
    before, after = codes[0][:same].rstrip(), codes[0][len(codes[0]) - tail :].lstrip()
    return before.rfind("\n") + 1, len(after.partition("\n")[2])


def _runs(text: str, code: str, start: int) -> tuple[list[tuple[bool, str]], list[int]]:
    """The code between blanks and comments, with whether each run starts a line; and where each stands."""
    runs, starts, end = [], [], 0
    for match in _RUN.finditer(code, start):
        gap = code[end : match.start()]
        # A blank line ends a directive that a backslash continues.
        breaks = gap.count("\n") > code.endswith("\\", 0, end)
        runs.append((breaks or not end, text[match.start() : match.end()]))
        starts.append(match.start())
        end = match.end()
    return runs, starts


def _without_libraries(code: str) -> str:
    """With the arguments and the block of each library blank, but for their directives.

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
            parts += code[done : library.start(1)], _blanked(library[1]), code[library.end(1) : start]
            parts.append(_blanked(inside))
        else:
            parts.append(code[done : brace.start()])
        done = brace.start()
    return "".join([*parts, code[done:]])
