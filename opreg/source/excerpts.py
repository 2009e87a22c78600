"""Source lines to show beside diagnostics."""

import io
import json
import os
import tokenize

_MOST_BYTES = 64 * 2**20


class SourceLines:
    """Reads each file once. An excerpt is a courtesy, so a file that cannot be read has no lines."""

    def __init__(self) -> None:
        self._files: dict[str, list[str]] = {}

    def line(self, path: str, number: int) -> str | None:
        if path not in self._files:
            self._files[path] = _lines_of(path)
        lines = self._files[path]
        return lines[number - 1].rstrip("\n") if 0 < number <= len(lines) else None


def _lines_of(path: str) -> list[str]:
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _MOST_BYTES:
            return []
        with open(path, "rb") as file:
            is_python = path.endswith(".py")
            encoding = (
                tokenize.detect_encoding(file.readline)[0]
                if is_python
                else json.detect_encoding(file.read(4))
            )
            file.seek(0)
            return io.TextIOWrapper(file, encoding, errors="replace").readlines()
    except (OSError, SyntaxError):
        return []
