"""Where C++ code asks the dispatcher for an operator by its name."""

import re
from collections.abc import Iterator

from opreg.diagnostics import Location
from opreg.index.files import FileIndex
from opreg.readers.cpp.scanning import ScannedFile
from opreg.source.text import UnreadableFileError, decoded

_WORDS = ("findSchema", "findOp", "_call_dispatcher")
_LOOK_UP = re.compile(
    r'\b(?:findSchema(?:OrThrow)?|findOp|(?:aoti_)?torch_call_dispatcher)\s*\(\s*(?:[\w:]*\s*[({]\s*)?"([^"]*)"'
    r'\s*,\s*"([^"]*)"'
)


def look_ups(files: FileIndex) -> Iterator[tuple[str, Location]]:
    """Each operator's full name, and the string that gives it."""
    for path in sorted({path for word in _WORDS for path in files.containing(word, "c++")}):
        try:
            file = ScannedFile(path, decoded(files.content(path), "c++"))
        except UnreadableFileError:
            continue
        # In the code, comments and the insides of literals are blank. The text has the same offsets.
        for match in _LOOK_UP.finditer(file.code):
            name, overload = (file.text[slice(*match.span(group))] for group in (1, 2))
            yield f"{name}.{overload}" if overload else name, file.location(*match.span(1))
