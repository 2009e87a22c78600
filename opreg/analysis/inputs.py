"""What some files and folders held when they were looked at."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from opreg import cache
from opreg.analysis.registry_files import is_known_registry, with_includes
from opreg.project.config import Config
from opreg.source.kinds import kind_of
from opreg.source.store import FileStore

if TYPE_CHECKING:
    from opreg.analysis.sources import Readings, SourceSet
    from opreg.model.declarations import InputFile, OperatorUse

Progress = Callable[[int, int], None]

REPORT_IT = (
    "this is a fault in opreg; please report it. Until then, `exclude` in [tool.opreg] leaves a file out"
)


class InternalError(Struct, frozen=True, order=True):
    """opreg itself failed on a file, so any answer that the file has a part in may be wrong."""

    path: str
    reason: str

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class Inputs:
    """Finds the sources and registries at once. It needs no base."""

    def __init__(
        self,
        store: FileStore,
        paths: Sequence[str],
        config: Config,
        targets: Sequence[str],
        progress: Progress | None = None,
        *,
        with_registries: bool = True,
    ) -> None:
        self.paths = tuple(dict.fromkeys(map(store.shown, paths)))
        self.sources: SourceSet | None = None
        named = list(enumerate(self.paths))
        if targets or not all(
            kind_of(path) == "yaml" and is_known_registry(store, path) for path in self.paths
        ):
            from opreg.analysis.sources import SourceSet

            self.sources = SourceSet(store, self.paths, config, targets, progress)
            named = self.sources.registries
        self.registries = with_includes(store, named) if with_registries else []
        self.has_sources = bool(self.sources and self.sources.file_count)
        sources = self.sources.registrations.fingerprint if self.sources and self.has_sources else None
        registries = [(each.path, each.input, each.identity, each.include_faults) for each in self.registries]
        self.fingerprint = cache.digest(ascii((sources, registries)).encode())
        """Changes whenever `files` does."""

    @cached_property
    def paths_read_in_full(self) -> set[str]:
        """The files that were read, and for every target that they are in."""
        return {each.path for each in self.registries} | (
            self.sources.paths_read_in_full if self.sources else set()
        )

    @property
    def is_empty(self) -> bool:
        return not (self.registries or self.has_sources)

    @property
    def files(self) -> list[InputFile]:
        """The readings, in the order in which they register."""
        return self._read[0]

    @cached_property
    def notices(self) -> list[str]:
        has_snapshot = any(each.header.is_snapshot for each in self.registries)
        return (
            cache.kept(("notices", self.fingerprint), list[str], lambda: self._read[1])
            if has_snapshot
            else []
        )

    @cached_property
    def internal_errors(self) -> tuple[InternalError, ...]:
        if not (self.sources and self.has_sources):
            return ()
        in_builds = (InternalError(*each) for each in self.sources.builds.failures)
        return (*in_builds, *_internal_errors(self.sources.registrations))

    @property
    def uses(self) -> list[OperatorUse]:
        """Every operator that the Python files name. The files are read for that on first use."""
        return [
            use for file in (self.sources.uses.files if self.sources else ()) for use in file.reading.uses
        ]

    @property
    def uses_fingerprint(self) -> str | None:
        return self.sources.uses.fingerprint if self.sources else None

    @property
    def internal_errors_of_uses(self) -> tuple[InternalError, ...]:
        return _internal_errors(self.sources.uses) if self.sources else ()

    @cached_property
    def _source_files(self) -> list[InputFile]:
        """Decoding them takes time, so a warm answer takes from the cache what it needs of them."""
        return self.sources.registrations.files if self.sources else []

    @cached_property
    def _read(self) -> tuple[list[InputFile], list[str]]:
        from opreg.analysis.input_files import input_files

        return input_files(self.registries, self._source_files)


def _internal_errors(readings: Readings) -> tuple[InternalError, ...]:
    def find() -> tuple[InternalError, ...]:
        not_read = (each for file in readings.files for each in file.reading.not_read)
        return tuple(
            sorted({InternalError(e.location.path, e.reason) for e in not_read if e.is_internal_error})
        )

    return cache.kept(("internal errors", readings.fingerprint), tuple[InternalError, ...], find)
