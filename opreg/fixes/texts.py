"""The text of the files that are to be edited."""

from collections.abc import Iterable
from functools import cached_property

from opreg.diagnostics import Location, TextEdit
from opreg.index.python.module import PythonModule, parsed_module
from opreg.readers.cpp.includes import scanned
from opreg.source.lines import LineIndex


class NoEditError(Exception):
    """The text is not as the repair expects it."""


class Text:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self._index = LineIndex(path, text)

    @cached_property
    def module(self) -> PythonModule:
        return parsed_module(self.path, self.text)

    def is_in_cpp_string(self, offset: int) -> bool:
        return self._cpp_code.count('"', 0, offset) % 2 == 1

    @cached_property
    def _cpp_code(self) -> str:
        return scanned(self.path, self.text).code

    def span(self, where: Location) -> tuple[int, int]:
        try:
            return self._index.offset(where.line, where.column), self._index.offset(
                where.end_line, where.end_column
            )
        except IndexError:
            raise NoEditError from None

    def at(self, where: Location, edits: Iterable[TextEdit] = ()) -> str:
        """What a location holds, after some edits inside it."""
        (done, end), parts = self.span(where), list[str]()
        for edit in sorted(edits, key=lambda each: each.location):
            start, stop = self.span(edit.location)
            parts += self.text[done:start], edit.text
            done = stop
        return "".join([*parts, self.text[done:end]])

    def line_around(self, offset: int) -> tuple[int, int]:
        """Its span, without the line end."""
        end = self.text.find("\n", offset)
        return self.text.rfind("\n", 0, offset) + 1, len(self.text) if end < 0 else end

    def edit(self, start: int, end: int, new: str) -> TextEdit:
        return TextEdit(self._index.location(start, end), new)
