"""Where C++ code asks the dispatcher for an operator by its name."""

import re
from collections.abc import Iterator
from contextlib import suppress

from opreg.diagnostics import Location
from opreg.index.files import FileIndex
from opreg.readers.cpp.includes import scanned
from opreg.readers.cpp.scanning import ScannedFile
from opreg.source.text import UnreadableFileError, decoded

_WORDS = ("findSchema", "findOp", "_call_dispatcher")
_LOOK_UP = re.compile(
    r'\b(?:findSchema(?:OrThrow)?|findOp|(?:aoti_)?torch_call_dispatcher)\s*\(\s*(?:[\w:]*\s*[({]\s*)?"([^"]*)"'
    r'\s*,\s*"([^"]*)"'
)
_STRING = re.compile(r'"([^"]*)"')


def look_ups(files: FileIndex) -> Iterator[tuple[str, Location]]:
    """Each operator's full name, and the string that gives it."""
    for file in _files_that_look_up(files):
        # In the code, comments and the insides of literals are blank. The text has the same offsets.
        for match in _LOOK_UP.finditer(file.code):
            name, overload = (file.text[slice(*match.span(group))] for group in (1, 2))
            yield f"{name}.{overload}" if overload else name, file.location(*match.span(1))


def strings(files: FileIndex) -> Iterator[tuple[str, Location]]:
    """The text and place of each string in a file that looks operators up, as it may be given to that."""
    for file in _files_that_look_up(files):
        for match in _STRING.finditer(file.code):
            yield file.text[slice(*match.span(1))], file.location(*match.span(1))


def _files_that_look_up(files: FileIndex) -> Iterator[ScannedFile]:
    for path in sorted({path for word in _WORDS for path in files.containing(word, "c++")}):
        with suppress(UnreadableFileError):
            yield scanned(path, decoded(files.content(path), "c++"))
