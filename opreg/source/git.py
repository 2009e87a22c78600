"""A Git revision, read from the object store: no hook or filter runs, and nothing is written."""

import errno
import os
import posixpath
import weakref
from typing import TYPE_CHECKING, Any

from opreg.diagnostics import InputError
from opreg.source.kinds import kind_of
from opreg.source.store import Disk, EntryType, FileStore, Status

if TYPE_CHECKING:
    from subprocess import Popen

_SYMLINK_MODE = b"120000"
_MOST_LINKS = 40
"""In one path, as on Linux."""
_LONGEST_LINK = 4096
_CHUNK_BYTES = 2**20


def repository_around(store: FileStore, path: str) -> str | None:
    return next((folder for folder in store.upwards(path) if store.exists(f"{folder}/.git")), None)


def tree_of(repository: str, revision: str) -> str | None:
    """The name of the revision's tree object, or None if there is no such revision."""
    name = _git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}")
    return name.decode().strip() or None


class Revision:
    """The files of a tree object, where the repository's checkout stands. All outside it is the disk's."""

    name = "revision"

    def __init__(self, repository: str, tree: str) -> None:
        self._root = repository.rstrip("/")
        self._disk = Disk()
        self._objects = _Objects(repository)
        # `.git` marks the project's root, where the search for headers and modules ends.
        self._folders: dict[str, dict[str, EntryType]] = {"": {".git": "folder"}, "/.git": {}}
        self._blobs: dict[str, bytes] = {}
        for line in _git(repository, "ls-tree", "-r", "-t", "-z", tree).split(b"\0")[:-1]:
            header, _, name = line.partition(b"\t")
            self._add(f"/{os.fsdecode(name)}", *header.split())
        self._check_complete(repository)

    def status(self, path: str) -> Status:
        path, inside = self._located(path)
        if inside is None:
            return self._disk.status(path)
        if inside in self._folders:
            return Status("folder")
        blob = self._blob(inside)
        return Status("file", (0, 0, int(blob[:15], 16), int(blob[15:30], 16)))

    def entries(self, folder: str) -> dict[str, EntryType]:
        folder, inside = self._located(folder)
        if inside is None:
            return self._disk.entries(folder)
        if inside not in self._folders:
            raise _error(errno.ENOENT)
        return self._folders[inside]

    def real(self, path: str) -> str:
        try:
            path, inside = self._located(path)
        except OSError:
            return path
        return self._disk.real(path) if inside is None else path

    def read(self, path: str, limit: int) -> bytes:
        path, inside = self._located(path)
        return (
            self._disk.read(path, limit) if inside is None else self._objects.read(self._blob(inside), limit)
        )

    def _add(self, path: str, mode: bytes, kind: bytes, name: bytes) -> None:
        folder, _, entry = path.rpartition("/")
        if kind == b"blob":
            self._blobs[path] = name
            self._folders[folder][entry] = "link" if mode == _SYMLINK_MODE else "file"
        elif kind == b"tree":
            self._folders[path] = {}
            self._folders[folder][entry] = "folder"

    def _check_complete(self, repository: str) -> None:
        """A partial clone can lack old files, and a change in one of them would go unseen."""
        sources = {blob: path for path, blob in self._blobs.items() if kind_of(path)}
        answers = _git(repository, "cat-file", "--batch-check", stdin=b"".join(b + b"\n" for b in sources))
        for blob, state, *_ in map(bytes.split, answers.splitlines()):
            if state == b"missing":
                raise InputError(f"the repository lacks the old {sources[blob][1:]}", help="fetch it")

    def _blob(self, inside: str) -> bytes:
        if inside not in self._blobs:
            raise _error(errno.EISDIR if inside in self._folders else errno.ENOENT)
        return self._blobs[inside]

    def _located(self, path: str) -> tuple[str, str | None]:
        """The path without the revision's links, and its part below the root if it is in the repository."""
        for _ in range(_MOST_LINKS):
            path = posixpath.normpath(path)
            if not f"{path}/".startswith(f"{self._root}/"):
                return path, None
            inside = path[len(self._root) :]
            link = self._first_link(inside)
            if link is None:
                return path, inside
            target = os.fsdecode(self._objects.read(self._blobs[link], _LONGEST_LINK))
            path = posixpath.join(self._root + link.rpartition("/")[0], target) + inside[len(link) :]
        raise _error(errno.ELOOP)

    def _first_link(self, inside: str) -> str | None:
        folder = ""
        for name in inside.split("/")[1:]:
            if self._folders.get(folder, {}).get(name) == "link":
                return f"{folder}/{name}"
            folder += f"/{name}"
        return None


class _Objects:
    """Reads blobs through one `git cat-file` for each process that asks."""

    def __init__(self, repository: str) -> None:
        self._repository = repository
        self._readers: dict[int, Popen[bytes]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Objects, (self._repository,)

    def read(self, blob: bytes, limit: int) -> bytes:
        reader = self._reader()
        assert reader.stdin and reader.stdout
        reader.stdin.write(blob + b"\n")
        reader.stdin.flush()
        size = reader.stdout.readline().rpartition(b" ")[2].strip()
        if not size.isdigit():
            raise OSError(errno.EIO, "the repository lacks its content")
        content = reader.stdout.read(min(int(size), limit))
        # The rest, and the line end after it.
        left = int(size) + 1 - len(content)
        while left and (skipped := reader.stdout.read(min(left, _CHUNK_BYTES))):
            left -= len(skipped)
        return content

    def _reader(self) -> "Popen[bytes]":
        from subprocess import DEVNULL, PIPE, Popen

        owner = os.getpid()
        if owner not in self._readers:
            command = ["git", "cat-file", "--batch"]
            self._readers[owner] = Popen(
                command, cwd=self._repository, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
            )
            weakref.finalize(self, _stop, self._readers[owner], owner)
        return self._readers[owner]


def _stop(reader: "Popen[bytes]", owner: int) -> None:
    # A forked process inherits its parent's reader, and would keep it from seeing the end of its input.
    if owner == os.getpid():
        reader.kill()
        reader.communicate()


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def _git(repository: str, *arguments: str, stdin: bytes = b"") -> bytes:
    import subprocess

    try:
        result = subprocess.run(["git", *arguments], cwd=repository, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise InputError("reading a revision needs `git`, which is not installed") from None
    if result.returncode and result.stderr:
        raise InputError(f"git failed:\n{result.stderr.decode(errors='replace').strip()}")
    return result.stdout
