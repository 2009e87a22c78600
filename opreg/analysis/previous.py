"""The older version of the inputs that `lint --against` compares with."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePath

from msgspec.structs import replace

from opreg.analysis.core import Analysis
from opreg.analysis.inputs import Inputs, InternalError
from opreg.diagnostics import InputError, Location, first_few
from opreg.loader import Build, load
from opreg.model.declarations import InputFile, NotRead
from opreg.model.relocation import relocated
from opreg.project.patterns import parse_patterns
from opreg.project.walk import find_files
from opreg.source import git
from opreg.source.excerpts import SourceLines
from opreg.source.kinds import kind_of
from opreg.source.revision import Revision
from opreg.source.store import FileStore

_MOST_NAMED = 3


class OlderVersion(ABC):
    """It is read with today's settings and loaded on today's base, so every difference is the inputs' own."""

    def __init__(self, analysis: Analysis, store: FileStore, paths: list[str], name: str) -> None:
        self._analysis = analysis
        self._inputs = Inputs(store, paths, analysis.config, analysis.request.targets)
        self.identity = name, self._inputs.fingerprint
        self.notices: list[str] = []
        """What is missing from it."""

    @property
    def internal_errors(self) -> list[InternalError]:
        return list(self._inputs.internal_errors)

    def loaded(self, analysis: Analysis) -> Build:
        """On the base of that analysis."""
        external, is_exact = analysis.config.external_namespaces, analysis.base_choice.is_exact
        return load(analysis.base, list(self._files()), external, exact_base=is_exact)

    def not_read(self) -> Iterator[NotRead]:
        """The places that could not be read, but for those that today's version has too."""
        today = {
            (file.path, each.reason) for file in self._analysis.inputs.files for each in file.reading.not_read
        }
        for file in self._files():
            yield from (each for each in file.reading.not_read if (file.path, each.reason) not in today)

    def stand_in(self, location: Location) -> Location | None:
        """For a place that is in no file on disk, the nearest one that is."""
        return None

    @abstractmethod
    def _files(self) -> Iterator[InputFile]:
        """Each goes by the path of today's file, by which rules pair the defs of different builds."""


def older_version(analysis: Analysis, against: str) -> OlderVersion:
    """An existing path beats a revision."""
    return (_Copy if analysis.store.exists(against) else _Revision)(analysis, against)


class _Copy(OlderVersion):
    def __init__(self, analysis: Analysis, path: str) -> None:
        super().__init__(analysis, analysis.store, [path], path)
        if self._inputs.is_empty:
            raise InputError(f"there is nothing to compare with in {path}")
        self._root = analysis.store.absolute(path)

    def _files(self) -> Iterator[InputFile]:
        store, inputs = self._analysis.store, self._analysis.inputs
        current = {file.path for file in inputs.files}
        for file in self._inputs.files:
            inside = os.path.relpath(store.absolute(file.path), self._root)
            paths = (store.shown(os.path.join(root, inside)) for root in (*inputs.paths, "."))
            yield replace(file, path=next((path for path in paths if path in current), file.path))


class _Revision(OlderVersion):
    def __init__(self, analysis: Analysis, revision: str) -> None:
        today, first = analysis.store, next(iter(analysis.inputs.paths), ".")
        repository = git.repository_around(today, first)
        if repository is None:
            raise InputError(f"there is no {revision}, and {first} is in no Git repository")
        tree = git.tree_of(repository, revision)
        if tree is None:
            help = "a shallow clone has few revisions: `git fetch` this one first"
            raise InputError(f"{revision!r} is neither an existing path nor a Git revision", help=help)
        files = Revision(repository, tree, _in_checkout(today, repository))
        store = FileStore(today.folder, files)
        self._lines = SourceLines(today)
        self._revision, self._root = revision, store.as_folder(repository)
        # What lies outside the repository has no older version.
        inside = [path for path in analysis.inputs.paths if store.as_folder(path).startswith(self._root)]
        paths = list(filter(store.exists, inside))
        if files.missing:
            _check_complete(analysis, store, paths, files.missing, revision)
        super().__init__(analysis, store, paths, revision)
        gaps = {
            "outside the sparse checkout, so not compared": list(filter(kind_of, files.unwanted)),
            "not fetched, so not read": list(filter(kind_of, files.missing)),
            "a submodule that is not checked out, so not read": files.absent_submodules,
            "a submodule that lacks the recorded commit, so read at its HEAD": files.substituted_submodules,
        }
        self.notices += (f"in {revision}, {why}: {_some(today, gap)}" for why, gap in gaps.items() if gap)

    def stand_in(self, location: Location) -> Location | None:
        store, inputs = self._analysis.store, self._analysis.inputs
        inside = location.path.removeprefix(f"{self._revision}:")
        if inside == location.path:
            return None
        path = store.shown(self._root + inside)
        if store.is_file(path):
            return Location(path, location.line if self._lines.line(path, location.line) is not None else 1)
        others = sorted(inputs.paths_read_in_full)
        nearest = min(others, key=lambda other: _steps_between(path, other), default=None)
        return Location(nearest) if nearest else None

    @property
    def internal_errors(self) -> list[InternalError]:
        return [replace(each, path=self._spelled(each.path)) for each in self._inputs.internal_errors]

    def _files(self) -> Iterator[InputFile]:
        def moved(location: Location) -> Location:
            return replace(location, path=self._spelled(location.path))

        return (relocated(file, moved) for file in self._inputs.files)

    def _spelled(self, path: str) -> str:
        """As Git names a file of a revision."""
        absolute = self._analysis.store.absolute(path)
        is_inside = absolute.startswith(self._root)
        return f"{self._revision}:{absolute.removeprefix(self._root)}" if is_inside else path


def _steps_between(path: str, other: str) -> int:
    return len(set(PurePath(path).parents) ^ set(PurePath(other).parents))


def _in_checkout(store: FileStore, repository: str) -> Callable[[str], bool] | None:
    """What a sparse checkout leaves out today would look removed, so the older version lacks it too."""
    lines = git.sparse_patterns(store, repository)
    if lines is None:
        return None
    patterns = parse_patterns(store.as_folder(repository), lines)
    return lambda path: patterns.select(path) or store.exists(path)


def _check_complete(
    analysis: Analysis, store: FileStore, paths: list[str], missing: set[str], revision: str
) -> None:
    """A partial clone lacks the very files that have changed, so a comparison without them would pass."""
    files, _ = find_files(store, paths, analysis.config)
    if lacking := [file.absolute for file in files if file.input is not None and file.absolute in missing]:
        help = f"opreg fetches nothing; in a partial clone, `git diff --stat {revision}` gets what changed"
        raise InputError(f"the repository lacks the old {_some(store, lacking)}", help=help)


def _some(store: FileStore, paths: Collection[str]) -> str:
    return first_few(sorted(map(store.shown, paths)), _MOST_NAMED)
