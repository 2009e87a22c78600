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
                from opreg.index.python.module import PythonModule
                from opreg.readers.cpp.scanning import ScannedFile

                text = decoded(content, language)
                yield from (
                    comments_of(PythonModule(path, text))
                    if language == "python"
                    else ScannedFile(path, text).comments()
                )
        except UnreadableFileError:
            continue


def next_code_line(lines: SourceLines, comment: Location) -> int:
    """The first line below a comment that is neither empty nor more comment."""
    markers = ("//", "/*", "*") if kind_of(comment.path) == "c++" else ("#",)
    number = comment.line + 1
    while (line := lines.line(comment.path, number)) is not None:
        if line.strip() and not line.lstrip().startswith(markers):
            break
        number += 1
    return number
