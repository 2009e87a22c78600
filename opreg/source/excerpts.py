"""Source lines to show beside diagnostics."""

from opreg.source.kinds import kind_of
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError, decoded

_MOST_BYTES = 64 * 2**20


class SourceLines:
    """Reads each file once. An excerpt is a courtesy, so a file that cannot be read has no lines."""

    def __init__(self, store: FileStore) -> None:
        self._store = store
        self._files: dict[str, list[str]] = {}

    def line(self, path: str, number: int) -> str | None:
        if path not in self._files:
            self._files[path] = self._lines_of(path)
        lines = self._files[path]
        return lines[number - 1] if 0 < number <= len(lines) else None

    def _lines_of(self, path: str) -> list[str]:
        try:
            content = self._store.read_start(path, _MOST_BYTES + 1)
            text = decoded(content, kind_of(path)) if len(content) <= _MOST_BYTES else ""
        except UnreadableFileError:
            return []
        return text.removesuffix("\n").split("\n") if text else []
