"""A Git revision, read from the object store: no hook or filter runs, and nothing is written."""

import errno
import os
import posixpath
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from opreg.diagnostics import InputError
from opreg.source import git
from opreg.source.store import Disk, EntryType, Status

if TYPE_CHECKING:
    from subprocess import Popen

_SYMLINK_MODE = b"120000"
_MOST_LINKS = 40
"""In one path, as on Linux."""
_LONGEST_LINK = 4096
_CHUNK_BYTES = 2**20


class Revision:
    """The files of a tree object, where the repository's checkout stands. All outside it is the disk's."""

    name = "revision"

    def __init__(self, repository: str, tree: str, is_wanted: Callable[[str], bool] | None = None) -> None:
        """`is_wanted` chooses among the files and submodules, by absolute path."""
        self._root = repository.rstrip("/")
        self._disk = Disk()
        # `.git` marks the project's root, where the search for headers and modules ends.
        self._folders: dict[str, dict[str, EntryType]] = {"": {".git": "folder"}, "/.git": {}}
        self._blobs: dict[str, tuple[_Objects, bytes]] = {}
        self.unwanted: list[str] = []
        """Like the next three, it holds absolute paths."""
        self.missing: set[str] = set()
        """The files whose content the repository lacks, as a partial clone may."""
        self.absent_submodules: list[str] = []
        self.substituted_submodules: list[str] = []
        """They lack the recorded commit, so the one that is checked out stands in."""
        self._add_tree("", repository, tree, is_wanted)

    def status(self, path: str) -> Status:
        path, inside = self._located(path)
        if inside is None:
            return self._disk.status(path)
        if inside in self._folders:
            return Status("folder")
        _, blob = self._blob(inside)
        if path in self.missing:
            # Without a stamp, no failure to read it is remembered once it has been fetched.
            return Status("file")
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
        return self._disk.read(path, limit) if inside is None else self._content(inside, limit)

    def _add_tree(
        self, top: str, repository: str, tree: str, is_wanted: Callable[[str], bool] | None
    ) -> None:
        objects = _Objects(repository)
        listed = git.ask(repository, "rev-list", "--objects", "--quiet", "--missing=print", tree)
        missing = {line[1:] for line in listed.splitlines() if line.startswith(b"?")}
        for line in git.ask(repository, "ls-tree", "-r", "-t", "-z", "--full-tree", tree).split(b"\0")[:-1]:
            header, _, name = line.partition(b"\t")
            mode, kind, identity = header.split()
            path = f"{top}/{os.fsdecode(name)}"
            folder, _, entry = path.rpartition("/")
            if kind != b"tree" and is_wanted and not is_wanted(self._root + path):
                self.unwanted.append(self._root + path)
            elif kind == b"blob":
                self._blobs[path] = objects, identity
                self._folders[folder][entry] = "link" if mode == _SYMLINK_MODE else "file"
                if identity in missing:
                    self.missing.add(self._root + path)
            else:
                self._folders[path] = {}
                self._folders[folder][entry] = "folder"
                if kind == b"commit":
                    home = self._submodule_home(path, repository, tree, os.fsdecode(name))
                    self._add_submodule(path, home, identity.decode())

    def _submodule_home(self, path: str, repository: str, tree: str, relative: str) -> str | None:
        """Where its objects are. One that has moved or gone has left them with its parent."""
        checkout = self._root + path
        if os.path.exists(f"{checkout}/.git"):
            return checkout
        if os.path.isdir(checkout) and not os.listdir(checkout):
            # Today's version goes without it, and the older one must be read alike.
            return None
        with suppress(InputError):
            settings = git.ask(repository, "config", "-z", "--list", "--blob", f"{tree}:.gitmodules")
            for setting in os.fsdecode(settings).split("\0"):
                key, _, value = setting.partition("\n")
                if key.endswith(".path") and value == relative:
                    name = key.removeprefix("submodule.").removesuffix(".path")
                    return git.own_path(repository, f"modules/{name}")
        return None

    def _add_submodule(self, path: str, home: str | None, commit: str) -> None:
        with suppress(InputError):
            recorded = home and git.tree_of(home, commit)
            if home and (tree := recorded or git.tree_of(home, "HEAD")):
                self._add_tree(path, home, tree, None)
                # The walk tells a submodule from a nested repository by the type of its `.git`.
                if os.path.isdir(f"{self._root}{path}/.git"):
                    self._folders[path][".git"], self._folders[f"{path}/.git"] = "folder", {}
                else:
                    self._folders[path][".git"] = "file"
                    self._blobs[f"{path}/.git"] = _Objects(home), tree.encode()
                if not recorded:
                    self.substituted_submodules.append(self._root + path)
                return
        self.absent_submodules.append(self._root + path)

    def _content(self, inside: str, limit: int) -> bytes:
        objects, blob = self._blob(inside)
        if self._root + inside in self.missing:
            raise OSError(errno.EIO, "the repository lacks its content")
        return objects.read(blob, limit)

    def _blob(self, inside: str) -> "tuple[_Objects, bytes]":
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
            target = os.fsdecode(self._content(link, _LONGEST_LINK))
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
        owner = os.getpid()
        if owner not in self._readers:
            self._readers[owner] = git.start(self._repository, "cat-file", "--batch", quiet=True)
            weakref.finalize(self, _stop, self._readers[owner], owner)
        return self._readers[owner]


def _stop(reader: "Popen[bytes]", owner: int) -> None:
    # A forked process inherits its parent's reader, and would keep it from seeing the end of its input.
    if owner == os.getpid():
        reader.kill()
        reader.communicate()


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
