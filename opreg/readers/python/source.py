"""A Python file's text, seen without parsing it: its code apart from strings and comments, and positions."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from opreg.diagnostics import Location
from opreg.model.declarations import Comment

# A string that is never closed runs to the end of its line or file, so that no text is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r"#[^\n]*+"
    r'|"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?'
    r"|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'(?:[^'\\\n]++|\\.)*+'?",
    re.DOTALL,
)
_SEPARATORS = {code: " " for code in range(128) if not re.match(r"[\w.]", chr(code))}
_CONTINUATION_BYTE = re.compile(rb"[\x80-\xbf]")
_ADDRESS = re.compile(r"(?<![\w-])opreg:")


def dotted_names(code: str) -> list[str]:
    """The runs of letters, digits and dots. This is several times as fast as a regular expression."""
    return code.translate(_SEPARATORS).split()


def _blanked(match: re.Match[str]) -> str:
    text = match[0]
    return (" " if text[0] == "#" else '"') * len(text)


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self._continuations: dict[int, list[int]] = {}

    @cached_property
    def code(self) -> str:
        """The text, offset for offset, with spaces for each comment and quotes for each string."""
        return _STRING_OR_COMMENT.sub(_blanked, self.text)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines), initial=0))

    def line_start(self, line: int) -> int:
        return self._line_starts[line - 1]

    def column(self, line: int, byte_offset: int) -> int:
        """Python's syntax trees count the bytes of UTF-8, where we count characters."""
        if line not in self._continuations:
            encoded = self.lines[line - 1].encode(errors="surrogatepass")
            self._continuations[line] = [match.start() for match in _CONTINUATION_BYTE.finditer(encoded)]
        return 1 + byte_offset - bisect_left(self._continuations[line], byte_offset)

    def span(self, start: int, end: int) -> Location:
        return Location(self.path, *self._position(start), *self._position(end))

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self.line_start(line) + 1

    def comments(self) -> Iterator[Comment]:
        """The comments that address opreg."""
        if "opreg:" not in self.text:
            return
        for token in _STRING_OR_COMMENT.finditer(self.text):
            if token[0][0] == "#" and (address := _ADDRESS.search(token[0])):
                start, text = token.start() + address.start(), token[0][address.start() :].rstrip()
                location = self.span(start, start + len(text))
                before = self.text[self.line_start(location.line) : token.start()]
                yield Comment(text=text, location=location, own_line=not before.strip())
