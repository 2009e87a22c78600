"""What suppression comments need from the files themselves."""

from collections.abc import Iterable, Iterator

from opreg.diagnostics import Location
from opreg.model.declarations import Comment
from opreg.source.excerpts import SourceLines
from opreg.source.kinds import kind_of
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError, decoded


def comments_in(store: FileStore, paths: Iterable[str]) -> Iterator[Comment]:
    """For files around the inputs, which have no reading among them, such as a kernel's module."""
    for path in paths:
        language = kind_of(path)
        try:
            if (language == "python" or language == "c++") and b"opreg:" in (
                content := store.read_source(path)
            ):
                from opreg.index.python.comments import comments_of
                from opreg.index.python.module import parsed_module
                from opreg.readers.cpp.scanning import ScannedFile

                text = decoded(content, language)
                yield from (
                    comments_of(parsed_module(path, text))
                    if language == "python"
                    else ScannedFile(path, text).comments()
                )
        except UnreadableFileError:
            continue


class CodeLines:
    """Finds the line of code that a comment on a line of its own is about."""

    def __init__(self, lines: SourceLines) -> None:
        self._lines = lines
        self._last_gap = "", range(0)
        """Stacked comments have one answer, which is looked for once."""

    def below(self, comment: Location) -> int:
        """The first line below a comment that is neither empty nor more comment."""
        path, gap = self._last_gap
        if path != comment.path or comment.line not in gap:
            markers = ("//", "/*", "*") if kind_of(comment.path) == "c++" else ("#",)
            number = comment.line + 1
            while (line := self._lines.line(comment.path, number)) is not None:
                if line.strip() and not line.lstrip().startswith(markers):
                    break
                number += 1
            self._last_gap = comment.path, range(comment.line, number)
        return self._last_gap[1].stop
