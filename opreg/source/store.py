"""The file store. Nothing else opens a source, or knows the current folder."""

import errno
import os
import stat
import sys
import time
from hashlib import sha256
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import InputError
from opreg.source.files import write_atomically
from opreg.source.kinds import Kind, kind_of
from opreg.source.text import MAX_SOURCE_BYTES, UnreadableFileError, decoded, is_utf16, too_large

# File systems round time stamps, the coarsest to 2 s: until then, a second edit can keep the same stamp.
_STAMP_RESOLUTION_NS = 2_000_000_000

Stamp = tuple[int, int, int, int]
"""It starts with the file's size, or 0 where that is not known."""
EntryType = Literal["file", "folder", "link", "other"]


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
    """None for a file of the enclosing project, which only serves the inputs as a header or module."""
    named: bool = False
    """The user named this very file, and not just a folder above it."""


class Status(NamedTuple):
    type: EntryType
    stamp: Stamp | None = None


class Tree(Protocol):
    """Where files come from. Paths are absolute and use `/`. A failure is an OSError."""

    name: str

    def status(self, path: str) -> Status:
        """Of what the path leads to, through any links."""

    def entries(self, folder: str) -> dict[str, EntryType]: ...

    def real(self, path: str) -> str:
        """The path with its links resolved."""

    def read(self, path: str, limit: int) -> bytes: ...


class Disk:
    name = "disk"

    def status(self, path: str) -> Status:
        try:
            status = os.stat(path)
        except ValueError:
            raise OSError(errno.EINVAL, "no file can have this name") from None
        if stat.S_ISREG(status.st_mode):
            return Status("file", stamp(status))
        return Status("folder" if stat.S_ISDIR(status.st_mode) else "other")

    def entries(self, folder: str) -> dict[str, EntryType]:
        with os.scandir(folder) as listing:
            return {e.name: "link" if e.is_symlink() else "folder" if e.is_dir() else "file" for e in listing}

    def real(self, path: str) -> str:
        return os.path.realpath(path).replace(os.sep, "/")

    def read(self, path: str, limit: int) -> bytes:
        with open(path, "rb") as file:
            # `read` first allocates all that it is asked for. A pipe has no size.
            return file.read(min(limit, os.fstat(file.fileno()).st_size or limit))


class FileStore:
    """A tree of files, seen from one folder, with an editor's unsaved buffers on top.

    A path is absolute, or relative to that folder. Worker processes are handed a pickled copy.
    """

    def __init__(self, folder: str | None = None, tree: Tree | None = None) -> None:
        self.folder = os.path.abspath(folder or os.curdir).replace(os.sep, "/")
        self.tree = tree or Disk()
        self._prefix = self.folder.rstrip("/") + "/"
        self._buffers: dict[str, bytes] = {}
        self._ever_buffered: set[str] = set()
        self.walks: dict[object, Any] | None = None
        """What walks have found. They are kept only for an owner who clears this when the tree changes."""

    @property
    def key(self) -> tuple[str, str]:
        """For the cache, where the readings of a revision must not displace those of the disk."""
        return self.folder, self.tree.name

    def set_buffer(self, path: str, content: bytes | None) -> None:
        """Unsaved content, which stands in for a file that need not exist. None gives the tree's back."""
        absolute = self.absolute(path)
        self._ever_buffered.add(absolute)
        if content == self._buffers.get(absolute):
            return
        self._buffers.pop(absolute, None)
        if self.walks and not (kind_of(absolute) and self.is_file(absolute)):
            self.walks.clear()
        if content is not None:
            self._buffers[absolute] = content

    def restamped(self, files: list[SourceFile]) -> list[SourceFile]:
        """The files that an earlier walk found, with today's stamps for those that an editor has shown."""
        edited = self._ever_buffered
        return [replace(e, stamp=self.stamp(e.absolute)) if e.absolute in edited else e for e in files]

    def absolute(self, path: str | os.PathLike[str]) -> str:
        return os.path.normpath(os.path.join(self.folder, path)).replace(os.sep, "/")

    def as_folder(self, path: str | os.PathLike[str]) -> str:
        """Absolute, and ending in `/`."""
        return self.absolute(path).rstrip("/") + "/"

    def shown(self, path: str | os.PathLike[str]) -> str:
        """The one spelling of a path in every result: relative to the folder if it lies under it."""
        absolute = self.absolute(path)
        return "." if absolute == self.folder else absolute.removeprefix(self._prefix)

    def real(self, path: str) -> str:
        return self.tree.real(self.absolute(path))

    def upwards(self, path: str) -> list[str]:
        """The absolute path, and then each folder above it."""
        chain = [self.absolute(path)]
        while (parent := os.path.dirname(chain[-1])) != chain[-1]:
            chain.append(parent)
        return chain

    def status(self, absolute: str) -> Status:
        """Else OSError."""
        if (buffer := self._buffers.get(absolute)) is not None:
            return Status("file", (len(buffer), 0, 0, int.from_bytes(sha256(buffer).digest()[:8])))
        try:
            return self.tree.status(absolute)
        except FileNotFoundError:
            if self._buffered_in(absolute):
                return Status("folder")
            raise

    def entries(self, folder: str) -> dict[str, EntryType]:
        """What an absolute folder holds, by name; else OSError."""
        buffered = self._buffered_in(folder)
        try:
            return buffered | self.tree.entries(folder)
        except FileNotFoundError:
            if buffered:
                return buffered
            raise

    def exists(self, path: str) -> bool:
        return self._status_if_any(path) is not None

    def is_file(self, path: str) -> bool:
        return (status := self._status_if_any(path)) is not None and status.type == "file"

    def is_folder(self, path: str) -> bool:
        return (status := self._status_if_any(path)) is not None and status.type == "folder"

    def stamp(self, path: str) -> Stamp | None:
        status = self._status_if_any(path)
        return status.stamp if status else None

    def text(self, path: str) -> str:
        """A whole source file, decoded as its kind is; else UnreadableFileError."""
        return decoded(self.read_source(path), kind_of(path))

    def read_source(self, path: str, limit: int = MAX_SOURCE_BYTES) -> bytes:
        """A whole source file; else UnreadableFileError."""
        content = self.read_start(path, limit + 1)
        if len(content) > limit:
            raise UnreadableFileError(too_large(limit))
        if is_utf16(content):
            raise UnreadableFileError("the file is UTF-16; save it as UTF-8")
        return content

    def read_start(self, path: str, limit: int) -> bytes:
        """At most `limit` bytes of a regular file; else UnreadableFileError."""
        absolute = self.absolute(path)
        try:
            # Opening a pipe would wait for a writer.
            if self.status(absolute).type != "file":
                raise UnreadableFileError("it is not a regular file")
            return self._read(absolute, limit)
        except OSError as error:
            raise UnreadableFileError(f"cannot read the file: {error.strerror}") from None

    def read_named(self, path: str, limit: int) -> bytes:
        """At most `limit` bytes of a file or pipe that the user named; else InputError."""
        try:
            return self._read(self.absolute(path), limit)
        except OSError as error:
            raise InputError(f"cannot read {self.shown(path)}: {error.strerror}") from None

    def read_whole(self, path: str) -> bytes:
        """The same for a file of any size. Only a pipe or a device, which may never end, has a limit."""
        content = self.read_named(path, MAX_SOURCE_BYTES + 1)
        if len(content) <= MAX_SOURCE_BYTES:
            return content
        if not self.is_file(path):
            raise InputError(f"{self.shown(path)}: {too_large(MAX_SOURCE_BYTES)}")
        return self.read_named(path, sys.maxsize)

    def write(self, path: str, content: bytes, instead_of: bytes | None = None) -> None:
        """To the disk, in one step; else InputError."""
        write_atomically(self.absolute(path), content, shown=self.shown(path), instead_of=instead_of)

    def _read(self, absolute: str, limit: int) -> bytes:
        buffer = self._buffers.get(absolute)
        return self.tree.read(absolute, limit) if buffer is None else buffer[:limit]

    def _status_if_any(self, path: str) -> Status | None:
        try:
            return self.status(self.absolute(path))
        except OSError:
            return None

    def _buffered_in(self, folder: str) -> dict[str, EntryType]:
        prefix = folder.rstrip("/") + "/"
        below = (path[len(prefix) :].partition("/") for path in self._buffers if path.startswith(prefix))
        return {name: "folder" if slash else "file" for name, slash, _ in below}
