"""The readings of the C++ and Python files: at once from the cache if no file has changed, else by rounds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec import Struct

from opreg import cache
from opreg.analysis.sources.results import FileReading, Progress
from opreg.model.builds import Compilation
from opreg.model.imports import Binaries, ImportedBy
from opreg.project.config import Config
from opreg.source.kinds import LANGUAGES, Language
from opreg.source.store import FileStore, SourceFile

if TYPE_CHECKING:
    from opreg.analysis.sources.jobs import Task
    from opreg.analysis.sources.runner import Runner
    from opreg.index.files import FileIndex

T = TypeVar("T")

_FILES_FOR_A_PROCESS = 500
"""Searching so many takes longer than starting one."""


class _Stored(Struct):
    state: str
    others: dict[str, str]
    """The digests of the files that were consulted and that the walk leaves out, such as vendored headers."""
    result: bytes


class IndexOnDemand:
    """Builds the file index on first use, as a warm answer needs none."""

    def __init__(
        self, store: FileStore, key: object, inputs: Sequence[str], files: Sequence[SourceFile]
    ) -> None:
        self.store, self.key, self._inputs = store, key, inputs
        self.files = [file for file in files if file.kind in LANGUAGES]

    @cached_property
    def index(self) -> FileIndex:
        from opreg.index.files import FileIndex
        from opreg.project.walk import projects_around

        store = self.store
        folders = [*self._inputs, *projects_around(store, [store.absolute(path) for path in self._inputs])]
        roots = {"" if (shown := store.shown(folder)) == "." else shown for folder in folders}
        latest = cache.held(("index", ascii(self.key)), list[FileIndex])
        if not (
            latest and latest[0].store is store and latest[0].roots == roots and latest[0].update(self.files)
        ):
            latest[:] = [FileIndex(store, self.files, roots, self.key)]
        return latest[0]

    def made_beside(self, work: Callable[[], bytes]) -> bytes:
        """`work()`. In a large project another process does it, while this one searches the files."""
        if len(self.files) < _FILES_FOR_A_PROCESS:
            return work()
        from opreg.analysis.sources.rounds import search_ahead
        from opreg.analysis.sources.workers import beside

        return beside(work, lambda: search_ahead(self.index))


class CodeFiles:
    """The project's C++ and Python files, and the cached results of reading them."""

    def __init__(
        self,
        files: IndexOnDemand,
        targets: Mapping[str, Sequence[str | None]],
        compilations: Mapping[str | None, Compilation],
        config: Config,
        progress: Progress | None,
    ) -> None:
        """`targets` has the inputs among the files, each with the targets to read it for."""
        self._store, self._key, self._files, self._lazy = files.store, files.key, files.files, files
        self._targets, self._config, self._progress = targets, config, progress
        self._compilations = compilations
        settings = list(compilations.items()), config.wrappers, config.computed_key
        is_settled = all(file.stamp for file in self._files)
        self._state = (
            cache.digest(msgspec.msgpack.encode((self._files, targets, settings))) if is_settled else None
        )
        """Changes with any edit. None while a file is too new for its stamp to promise that."""

    def read(self, tasks: tuple[Task, ...]) -> list[FileReading]:
        def by_rounds(runner: Runner) -> list[FileReading]:
            from opreg.analysis.sources.rounds import Rounds

            return Rounds(runner, self._targets).read(tasks)

        return self.kept(tasks, list[FileReading], by_rounds) if self._targets else []

    def imported_by(self, paths: Sequence[str]) -> dict[str, ImportedBy]:
        def by_graph(runner: Runner) -> dict[str, ImportedBy]:
            from opreg.analysis.sources.import_graph import ImportGraph

            graph = ImportGraph(runner, paths)
            return {path: graph.imported_by(path) for path in paths}

        return self.kept("imports", dict[str, ImportedBy], by_graph, paths) if paths else {}

    def binaries(self) -> Binaries:
        def find(runner: Runner) -> Binaries:
            from opreg.index.python.binaries import binaries_in

            paths = (
                file.path for file in self._files if file.kind == "python" and file.path in self._targets
            )
            return binaries_in(paths, runner.files)

        return self.kept("binaries", Binaries, find)

    def containing(self, word: str, language: Language) -> list[str]:
        return self._lazy.index.containing(word, language)

    def kept(
        self, name: object, shape: type[T], work: Callable[[Runner], T], *given: object, is_part: bool = False
    ) -> T:
        """What `work` gives: at once from the cache, while neither a file nor what it is `given` changes.

        With `is_part` it does only some of the jobs that go by this name, and the others stay cached.
        """
        key = (name, self._key)
        state = self._state and cache.digest(ascii((self._state, given)).encode())
        stored = cache.fetch(key, _Stored) if state else None
        if stored and stored.state == state and self._digests(stored.others) == stored.others:
            return msgspec.msgpack.decode(stored.result, type=shape)
        from opreg.analysis.sources.jobs import Settings
        from opreg.analysis.sources.runner import Runner

        settings = Settings(self._compilations, self._config.wrappers, self._config.computed_key)
        with Runner(self._lazy.index, settings, key, self._progress, is_part) as runner:
            result = work(runner)
        self._lazy.index.save()
        if state:
            cache.store(key, _Stored(state, runner.others_consulted(), msgspec.msgpack.encode(result)))
        return result

    def _digests(self, paths: Mapping[str, str]) -> dict[str, str]:
        return {path: cache.digest_of_source(self._store, path) for path in paths}
