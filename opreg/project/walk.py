"""Finding the files of a project."""

import os
from collections import deque
from collections.abc import Container, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from opreg.diagnostics import InputError
from opreg.project.config import Config
from opreg.project.ignores import IgnoreFinder, Ignores
from opreg.project.patterns import Patterns, parse_setting
from opreg.source import kinds
from opreg.source.store import EntryType, FileStore, SourceFile

_PROJECT_MARKS = (".git", "pyproject.toml", "setup.py")
_GENERATED_FOLDER_MARKS = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt")


class Unlisted(NamedTuple):
    """A folder that cannot be listed, or an entry whose name cannot be shown."""

    path: str
    input: int
    reason: str


class _Folder(NamedTuple):
    path: str
    """Absolute, and ends in `/`, as `real` does."""
    real: str
    ignores: Ignores
    among_tests: bool
    """The user asked for these tests."""
    asked_for: bool


def find_files(
    store: FileStore, inputs: Sequence[str], config: Config
) -> tuple[list[SourceFile], list[Unlisted]]:
    """Each file once: by input, then those of the projects around the inputs."""
    if store.walks is None:
        return _walk(store, inputs, config)
    if (key := (tuple(inputs), config.root, config.exclude)) not in store.walks:
        store.walks[key] = _walk(store, inputs, config)
    files, unlisted = store.walks[key]
    return store.restamped(files), unlisted


def _walk(store: FileStore, inputs: Sequence[str], config: Config) -> tuple[list[SourceFile], list[Unlisted]]:
    walk = _Walk(store, parse_setting(store.as_folder(config.root), config.exclude))
    for index, path in enumerate(inputs):
        walk.add_input(store.absolute(path), index)
    for project in projects_around(store, inputs):
        walk.add_folder(project, None)
    return list(walk.files.values()), walk.unlisted


def projects_around(store: FileStore, inputs: Sequence[str]) -> list[str]:
    """The roots of the projects that hold these source files and folders, each once."""
    sources = [store.absolute(path) for path in inputs if kinds.kind_of(path) != "yaml"]
    starts = dict.fromkeys(path if store.is_folder(path) else os.path.dirname(path) for path in sources)
    return list(dict.fromkeys(filter(None, (project_around(store, start) for start in starts))))


def project_around(store: FileStore, start: str) -> str | None:
    """The nearest folder that is marked as a project's root, else the outermost enclosing package."""
    home = store.absolute(os.path.expanduser("~"))
    package = None
    for folder in store.upwards(start)[:-1]:
        if folder == home or os.path.basename(folder) in ("site-packages", "dist-packages"):
            break
        if any(store.exists(f"{folder}/{mark}") for mark in _PROJECT_MARKS):
            return folder
        if store.exists(f"{folder}/__init__.py"):
            package = folder
    return package


class _Walk:
    def __init__(self, store: FileStore, exclude: Patterns) -> None:
        self.files: dict[str, SourceFile] = {}
        """By real path."""
        self.unlisted: list[Unlisted] = []
        self._store = store
        self._exclude = exclude
        self._here = store.as_folder(".")
        self._visited: set[str] = set()
        self._finder = IgnoreFinder(store)

    def add_input(self, path: str, index: int) -> None:
        store = self._store
        try:
            status = store.status(path)
        except OSError as error:
            raise InputError(f"cannot read {store.shown(path)}: {error.strerror}") from None
        if status.type == "folder":
            self.add_folder(path, index)
            return
        kind = kinds.kind_of(os.path.basename(path))
        if kind is None:
            raise InputError(
                f"{store.shown(path)} is not a kind of file that opreg reads",
                help="name a folder, a registry (.yaml), or a C++, CUDA or Python source file.",
            )
        real = store.real(path)
        self._add_file(real, SourceFile(store.shown(path), path, kind, status.stamp, index))
        if real in self.files:
            self.files[real] = replace(self.files[real], named=True)

    def add_folder(self, start: str, index: int | None) -> None:
        store = self._store
        path, real = store.as_folder(start), store.as_folder(store.real(start))
        if real in self._visited:
            return
        exclude = self._exclude.sparing(path)
        project = project_around(store, start)
        ignores = self._finder.at_start(path, project or start)
        within = start.removeprefix(project or os.path.dirname(start)).split("/")
        pending = deque([_Folder(path, real, ignores, any(map(kinds.is_test_folder, within)), True)])
        links: list[tuple[_Folder, str]] = []
        while pending or links:
            if pending:
                folder, entries = self._open(pending.pop(), index)
                links += ((folder, name) for name, type in entries if type == "link")
                entries = [entry for entry in entries if entry[1] != "link"]
            else:
                # Links come last, so that a file goes by its own name where it has one.
                folder, name = links.pop()
                entries = [(name, "link")]
            for name, type in entries:
                below = self._enter(folder, name, type, exclude, index)
                if below is not None and not real.startswith(below.real):
                    pending.appendleft(below)

    def _open(self, folder: _Folder, index: int | None) -> tuple[_Folder, list[tuple[str, EntryType]]]:
        """Its entries, and itself with its own .gitignore."""
        if folder.real in self._visited:
            return folder, []
        try:
            entries = self._store.entries(folder.path)
        except OSError as error:
            self._report(folder.path, index, f"cannot list the folder: {error.strerror}")
            entries = {}
        if not folder.asked_for and self._holds_foreign_files(folder.path, entries):
            return folder, []
        self._visited.add(folder.real)
        ignores = self._finder.inside(folder.ignores, folder.path, entries, folder.asked_for)
        return folder._replace(ignores=ignores), sorted(entries.items())

    def _enter(
        self, folder: _Folder, name: str, type: EntryType, exclude: Patterns, index: int | None
    ) -> _Folder | None:
        """Takes a file in, or gives a folder to walk."""
        store, path = self._store, folder.path + name
        is_folder = store.is_folder(path) if type == "link" else type == "folder"
        kind = None if is_folder else kinds.kind_of(name)
        if not (is_folder or kind):
            return None
        excluded = exclude.verdict(folder.path, name + "/" * is_folder)
        if excluded or (excluded is None and self._is_left_out(folder, name, is_folder)):
            return None
        real = store.real(path) if type == "link" else folder.real + name
        if kind is None:
            among_tests = folder.among_tests or kinds.is_test_folder(name)
            return _Folder(path + "/", real.rstrip("/") + "/", folder.ignores, among_tests, excluded is False)
        # As `store.shown` gives it, without normalising the path again.
        shown = path.removeprefix(self._here)
        try:
            status = store.status(path)
        except OSError:
            # Reading it will fail too, and say why.
            self._add_file(real, SourceFile(shown, path, kind, None, index))
        else:
            if status.type == "file":
                self._add_file(real, SourceFile(shown, path, kind, status.stamp, index))
        return None

    def _is_left_out(self, folder: _Folder, name: str, is_folder: bool) -> bool:
        if name.startswith("."):
            return True
        if not is_folder:
            if not folder.among_tests and kinds.is_test_file(name):
                return True
        elif (
            kinds.is_test_folder(name)
            or kinds.is_foreign_folder(name)
            or (kinds.is_build_folder(name) and not self._store.exists(f"{folder.path}{name}/__init__.py"))
        ):
            return True
        return folder.ignores.cover(folder.path, folder.real, name + "/" * is_folder)

    def _holds_foreign_files(self, folder: str, names: Container[str]) -> bool:
        """Whether a folder with these entries is an environment, a build tree or a Git submodule."""
        if ".git" in names and self._store.is_file(folder + ".git"):
            return True
        return any(mark in names for mark in _GENERATED_FOLDER_MARKS)

    def _add_file(self, real: str, file: SourceFile) -> None:
        if file.path.isascii() or _printable(file.path) == file.path:
            self.files.setdefault(real, file)
        else:
            self._report(file.absolute, file.input, "its path is not valid UTF-8")

    def _report(self, path: str, index: int | None, reason: str) -> None:
        if index is not None:
            self.unlisted.append(Unlisted(_printable(self._store.shown(path)), index, reason))


def _printable(path: str) -> str:
    return path.encode(errors="replace").decode()
