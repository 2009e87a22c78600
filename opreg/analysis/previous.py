"""The older version of the inputs that `lint --against` compares with."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator

from msgspec.structs import replace

from opreg.analysis.core import Analysis
from opreg.analysis.inputs import Inputs, InternalError
from opreg.diagnostics import InputError, Location
from opreg.loader import Build, load
from opreg.model.declarations import InputFile
from opreg.model.relocation import relocated
from opreg.source import git
from opreg.source.store import FileStore


class OlderVersion(ABC):
    """It is read with today's settings and loaded on today's base, so every difference is the inputs' own."""

    def __init__(self, analysis: Analysis, store: FileStore, paths: list[str], name: str) -> None:
        self._analysis = analysis
        self._inputs = Inputs(store, paths, analysis.config, analysis.request.targets)
        self.identity = name, self._inputs.fingerprint

    @property
    def internal_errors(self) -> list[InternalError]:
        return list(self._inputs.internal_errors)

    def loaded(self, analysis: Analysis) -> Build:
        """On the base of that analysis."""
        external, is_exact = analysis.config.external_namespaces, analysis.base_choice.is_exact
        return load(analysis.base, list(self._files()), external, exact_base=is_exact)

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
        store = FileStore(today.folder, git.Revision(repository, tree))
        self._revision, self._root = revision, store.as_folder(repository)
        # What lies outside the repository has no older version.
        inside = [path for path in analysis.inputs.paths if store.as_folder(path).startswith(self._root)]
        super().__init__(analysis, store, list(filter(store.exists, inside)), revision)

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
