"""The file store. Nothing else opens a source, or knows the current folder."""

import os
import time

from msgspec import Struct

from opreg.source.kinds import Kind
from opreg.source.text import read_source, read_start

# File systems round time stamps, the coarsest to 2 s: until then, a second edit can keep the same stamp.
_STAMP_RESOLUTION_NS = 2_000_000_000

Stamp = tuple[int, int, int, int]


def stamp(status: os.stat_result) -> Stamp | None:
    """A value that changes with every edit of the file, or None if the file is too new to promise that."""
    if time.time_ns() - status.st_ctime_ns < _STAMP_RESOLUTION_NS:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


class SourceFile(Struct, frozen=True, gc=False):
    path: str
    """As results spell it."""
    absolute: str
    kind: Kind
    stamp: Stamp | None
    input: int | None
    """None for a file of the surrounding project, which only serves the inputs as a header or module."""
    named: bool = False
    """The user named this very file, and not just a folder above it."""


class FileStore:
    """The files on disk, seen from one folder. Worker processes are handed a pickled copy."""

    def __init__(self) -> None:
        self.folder = os.getcwd()

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.folder, path)).replace(os.sep, "/")

    def shown(self, path: str) -> str:
        """The one spelling of a path in every result: relative to the folder if it lies under it."""
        absolute, folder = self.absolute(path), self.absolute(".")
        return "." if absolute == folder else absolute.removeprefix(folder.rstrip("/") + "/")

    def stamp(self, path: str) -> Stamp | None:
        try:
            return stamp(os.stat(self.absolute(path)))
        except (OSError, ValueError):
            return None

    def read_source(self, path: str) -> bytes:
        """A whole source file; else UnreadableFileError."""
        return read_source(self.absolute(path))

    def read_start(self, path: str, limit: int) -> bytes:
        """At most `limit` bytes of a regular file; else UnreadableFileError."""
        return read_start(self.absolute(path), limit)
