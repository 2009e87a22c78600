"""The files as an editor shows them."""

import re
from collections.abc import Mapping
from contextlib import suppress

from opreg.source.edits import encoding_of
from opreg.source.kinds import kind_of
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError

Buffers = Mapping[str, str]
"""The text of each open file, by its absolute path."""

BYTE_ORDER_MARK = "\ufeff"
_LINE_END = re.compile(r"\r\n?")


def plain(text: str) -> str:
    """As the readers see it."""
    text = text.removeprefix(BYTE_ORDER_MARK)
    return _LINE_END.sub("\n", text) if "\r" in text else text


def as_saved(path: str, text: str) -> bytes:
    """In the encoding that the text declares, as the readers will decode it by that."""
    encoding = encoding_of(text.encode(errors="replace"), "python") if kind_of(path) == "python" else "utf-8"
    try:
        return text.encode(encoding, "replace")
    except (LookupError, UnicodeError):  # A codec that is not for text, which the reader reports.
        return text.encode(errors="replace")


class Texts:
    """Reads each closed file once. One that cannot be read is empty."""

    def __init__(self, store: FileStore, buffers: Buffers) -> None:
        self.store, self.buffers = store, buffers
        self._texts: dict[str, str] = {}
        self._lines: dict[str, list[str]] = {}

    def text(self, path: str) -> str:
        if path not in self._texts:
            text = self.buffer(path)
            with suppress(UnreadableFileError):
                text = self.store.text(path) if text is None else plain(text)
            self._texts[path] = text or ""
        return self._texts[path]

    def buffer(self, path: str) -> str | None:
        return self.buffers.get(self.store.absolute(path))

    def line(self, path: str, number: int) -> str:
        if path not in self._lines:
            self._lines[path] = self.text(path).split("\n")
        lines = self._lines[path]
        return lines[number - 1] if 0 < number <= len(lines) else ""

    def exists(self, path: str) -> bool:
        return self.buffer(path) is not None or self.store.is_file(path)
