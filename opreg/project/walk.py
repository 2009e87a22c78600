"""Finding the files of a project."""

import os
import stat
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from opreg.diagnostics import InputError
from opreg.project.config import Config
from opreg.project.patterns import Patterns, parse_patterns, parse_setting
from opreg.source import kinds
from opreg.source.files import shown_path
from opreg.source.store import FileStore, SourceFile, stamp
from opreg.source.text import UnreadableFileError, read_source

_PROJECT_MARKS = (".git", "pyproject.toml", "setup.py")


class Unlisted(NamedTuple):
    """A folder that cannot be listed, or an entry whose name cannot be shown."""

    path: str
    input: int
    reason: str


class _Folder(NamedTuple):
    path: str
    """Absolute, and ends in `/`, as `real` does."""
    real: str
    ignores: tuple[Patterns, ...]
    """The .gitignore files above it, innermost first."""
    among_tests: bool
    """The user asked for these tests."""
    asked_for: bool


def find_files(
    store: FileStore, inputs: Sequence[str], config: Config
) -> tuple[list[SourceFile], list[Unlisted]]:
    """Each file once: by input, then those of the projects around the inputs."""
    walk = _Walk(parse_setting(as_folder(config.root), config.exclude))
    for index, path in enumerate(inputs):
        walk.add_input(store.absolute(path), index)
    sources = [os.path.abspath(path) for path in inputs if kinds.kind_of(path) != "yaml"]
    starts = dict.fromkeys(path if os.path.isdir(path) else os.path.dirname(path) for path in sources)
    for project in dict.fromkeys(project_around(Path(start)) for start in starts):
        if project is not None:
            walk.add_folder(as_folder(project), None)
    return list(walk.files.values()), walk.unlisted


def as_folder(path: str | Path) -> str:
    return os.path.join(path, "").replace(os.sep, "/")


def project_around(start: Path) -> Path | None:
    """The nearest folder that is marked as a project's root, else the outermost enclosing package."""
    home = os.path.expanduser("~")
    package = None
    for folder in (start, *start.parents)[:-1]:
        if str(folder) == home or folder.name in ("site-packages", "dist-packages"):
            break
        if any(os.path.exists(folder / mark) for mark in _PROJECT_MARKS):
            return folder
        if os.path.exists(folder / "__init__.py"):
            package = folder
    return package


class _Walk:
    def __init__(self, exclude: Patterns) -> None:
        self.files: dict[str, SourceFile] = {}
        """By real path."""
        self.unlisted: list[Unlisted] = []
        self._exclude = exclude
        self._here = as_folder(os.getcwd())
        self._visited: set[str] = set()

    def add_input(self, path: str, index: int) -> None:
        try:
            status = os.stat(path)
        except OSError as error:
            raise InputError(f"cannot read {shown_path(path)}: {error.strerror}") from None
        if stat.S_ISDIR(status.st_mode):
            self.add_folder(as_folder(path), index)
            return
        kind = kinds.kind_of(os.path.basename(path))
        if kind is None:
            raise InputError(
                f"{shown_path(path)} is not a kind of file that opreg reads",
                help="name a folder, a registry (.yaml), or a C++, CUDA or Python source file.",
            )
        file = SourceFile(shown_path(path), path.replace(os.sep, "/"), kind, stamp(status), index)
        real = os.path.realpath(path).replace(os.sep, "/")
        self._add_file(real, file)
        if real in self.files:
            self.files[real] = replace(self.files[real], named=True)

    def add_folder(self, path: str, index: int | None) -> None:
        real = as_folder(os.path.realpath(path))
        if real in self._visited:
            return
        exclude = self._exclude.sparing(path)
        ignores = tuple(patterns.sparing(path) for patterns in _ignores_above(Path(path)))
        within = Path(path).relative_to(project_around(Path(path)) or Path(path).parent)
        pending = deque([_Folder(path, real, ignores, any(map(kinds.is_test_folder, within.parts)), True)])
        links: list[tuple[_Folder, os.DirEntry[str]]] = []
        while pending or links:
            if pending:
                folder, entries = self._open(pending.pop(), index)
                links += ((folder, entry) for entry in entries if entry.is_symlink())
                entries = [entry for entry in entries if not entry.is_symlink()]
            else:
                # Links come last, so that a file goes by its own name where it has one.
                folder, link = links.pop()
                entries = [link]
            for entry in entries:
                below = self._enter(folder, entry, exclude, index)
                if below is not None and not real.startswith(below.real):
                    pending.appendleft(below)

    def _open(self, folder: _Folder, index: int | None) -> tuple[_Folder, list[os.DirEntry[str]]]:
        """Its entries, and itself with its own .gitignore."""
        if folder.real in self._visited:
            return folder, []
        try:
            with os.scandir(folder.path) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            self._report(folder.path, index, f"cannot list the folder: {error.strerror}")
            entries = {}
        if not folder.asked_for and kinds.holds_foreign_files(folder.path, entries):
            return folder, []
        self._visited.add(folder.real)
        inherited = () if ".git" in entries else folder.ignores
        own = (_read_gitignore(folder.path),) if ".gitignore" in entries else ()
        return folder._replace(ignores=own + inherited), [entries[name] for name in sorted(entries)]

    def _enter(
        self, folder: _Folder, entry: os.DirEntry[str], exclude: Patterns, index: int | None
    ) -> _Folder | None:
        """Takes a file in, or gives a folder to walk."""
        name, is_link = entry.name, entry.is_symlink()
        is_folder = os.path.isdir(entry) if is_link else entry.is_dir()
        kind = None if is_folder else kinds.kind_of(name)
        if not (is_folder or kind):
            return None
        excluded = exclude.verdict(folder.path, name + "/" * is_folder)
        if excluded or (excluded is None and _left_out(folder, name, is_folder)):
            return None
        path = folder.path + name
        real = os.path.realpath(path).replace(os.sep, "/") if is_link else folder.real + name
        if kind is None:
            among_tests = folder.among_tests or kinds.is_test_folder(name)
            return _Folder(path + "/", as_folder(real), folder.ignores, among_tests, excluded is False)
        # As `shown_path` gives it, without asking for the current folder each time.
        shown = path.removeprefix(self._here)
        try:
            status = entry.stat()
        except OSError:
            # Reading it will fail too, and say why.
            self._add_file(real, SourceFile(shown, path, kind, None, index))
        else:
            if stat.S_ISREG(status.st_mode):
                self._add_file(real, SourceFile(shown, path, kind, stamp(status), index))
        return None

    def _add_file(self, real: str, file: SourceFile) -> None:
        if _printable(file.path) == file.path:
            self.files.setdefault(real, file)
        else:
            self._report(file.absolute, file.input, "its path is not valid UTF-8")

    def _report(self, path: str, index: int | None, reason: str) -> None:
        if index is not None:
            self.unlisted.append(Unlisted(_printable(shown_path(path)), index, reason))


def _printable(path: str) -> str:
    return path.encode(errors="replace").decode()


def _left_out(folder: _Folder, name: str, is_folder: bool) -> bool:
    if name.startswith("."):
        return True
    if not folder.among_tests and not is_folder and kinds.is_test_file(name):
        return True
    if is_folder and kinds.is_left_out_folder(folder.path, name):
        return True
    for patterns in folder.ignores:
        if (verdict := patterns.verdict(folder.path, name + "/" * is_folder)) is not None:
            return verdict
    return False


def _ignores_above(folder: Path) -> list[Patterns]:
    """The .gitignore files from the folder's parent up to its repository's root, if it is in one."""
    chain = (folder, *folder.parents)
    top = next((depth for depth, each in enumerate(chain) if os.path.exists(each / ".git")), 0)
    return [_read_gitignore(as_folder(each)) for each in chain[1 : top + 1]]


def _read_gitignore(folder: str) -> Patterns:
    try:
        text = read_source(folder + ".gitignore").decode("utf-8-sig", "replace")
    except UnreadableFileError:
        text = ""
    return parse_patterns(folder, text.splitlines())
