"""The readings of the C++ and Python files: at once from the cache if no file has changed, else by rounds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from opreg import cache
from opreg.analysis.sources.results import FileReading, Progress
from opreg.diagnostics import Location
from opreg.project.config import Config
from opreg.source.store import FileStore, SourceFile

if TYPE_CHECKING:
    from opreg.analysis.sources.jobs import Task
    from opreg.index.files import FileIndex


class _Stored(Struct):
    state: str
    others: dict[str, str]
    """The digests of the files that were consulted and that the walk leaves out, such as vendored headers."""
    readings: list[FileReading]


class CodeFiles:
    def __init__(
        self,
        store: FileStore,
        key: object,
        inputs: Sequence[str],
        files: Sequence[SourceFile],
        targets: Mapping[str, Sequence[str | None]],
        config: Config,
        progress: Progress | None,
    ) -> None:
        """`targets` has the inputs among the files, each with the targets to read it for."""
        self._store, self._key, self._inputs = store, key, inputs
        self._files = [file for file in files if file.kind != "yaml"]
        self._targets, self._config, self._progress = targets, config, progress
        settings = config.defines, config.targets, config.wrappers
        is_settled = all(file.stamp for file in self._files)
        self._state = (
            cache.digest(msgspec.msgpack.encode((self._files, targets, settings))) if is_settled else None
        )
        """Changes with any edit. None while a file is too new for its stamp to promise that."""

    def read(self, tasks: tuple[Task, ...]) -> list[FileReading]:
        if not self._targets:
            return []
        key = ("readings", self._key, tasks)
        stored = cache.fetch(key, _Stored) if self._state else None
        if stored and stored.state == self._state and self._digests(stored.others) == stored.others:
            return list(stored.readings)
        from opreg.analysis.sources.jobs import Settings
        from opreg.analysis.sources.rounds import Rounds

        config = self._config
        defines = {None: config.defines} | {
            name: config.defines | each.defines for name, each in config.targets.items()
        }
        rounds = Rounds(self._index, Settings(defines, config.wrappers), self._targets, key, self._progress)
        readings = rounds.read(tasks)
        self._index.save()
        if self._state:
            cache.store(key, _Stored(self._state, rounds.others_consulted(), readings))
        return list(readings)

    def first_load_of_a_binary(self) -> Location | None:
        def find() -> tuple[Location | None]:
            from opreg.index.python.binaries import first_load_of_a_binary

            paths = (
                file.path for file in self._files if file.kind == "python" and file.path in self._targets
            )
            return (first_load_of_a_binary(paths, self._index),)

        key = ("binary", self._key, self._state)
        return (cache.kept(key, tuple[Location | None], find) if self._state else find())[0]

    def _digests(self, paths: Mapping[str, str]) -> dict[str, str]:
        return {path: cache.digest_of_source(self._store, path) for path in paths}

    @cached_property
    def _index(self) -> FileIndex:
        from opreg.index.files import FileIndex
        from opreg.project.walk import projects_around

        store = self._store
        folders = [*self._inputs, *projects_around(store, [store.absolute(path) for path in self._inputs])]
        roots = {"" if (shown := store.shown(folder)) == "." else shown for folder in folders}
        return FileIndex(store, self._files, roots, self._key)
