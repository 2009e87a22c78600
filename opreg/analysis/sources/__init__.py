"""Finding a project's files and reading the registrations in them, with a cache."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from opreg import cache
from opreg.analysis.builds import Builds
from opreg.analysis.sources.code import CodeFiles, IndexOnDemand
from opreg.analysis.sources.results import NOTHING, Encoded, Progress, decoded, encoded, not_read
from opreg.analysis.sources.yaml_files import read_yaml_files
from opreg.memo import Memo
from opreg.model.declarations import InputFile, Reading
from opreg.model.imports import Binaries, ImportedBy
from opreg.project.config import Config
from opreg.project.targets import Targets
from opreg.project.walk import find_files
from opreg.source.kinds import LANGUAGES
from opreg.source.store import FileStore


class _Found(NamedTuple):
    input: int
    path: str
    target: str | None
    reading: Encoded


class Readings:
    """The readings of some files. They are decoded on demand, as a warm run needs only the fingerprint."""

    def __init__(self, key: object, found: list[_Found], builds: Builds | None = None) -> None:
        """`key` is the same for the readings that these replace after an edit."""
        self._memo = cache.held(("readings", ascii(key)), lambda: Memo(1))
        self._builds = builds
        self._found = sorted((each for each in found if each.reading != NOTHING), key=lambda each: each[:2])
        self._own_fingerprint = cache.digest(
            msgspec.msgpack.encode((self._found, builds and builds.fingerprint))
        )
        self.fingerprint = self._own_fingerprint
        """Changes exactly when `files` does."""
        self._imported_by: dict[str, ImportedBy] = {}

    @property
    def files(self) -> list[InputFile]:
        """The readings that hold anything, by input and path."""
        imported_by = self._imported_by
        return [
            replace(f, imported_by=imported_by[f.path]) if f.path in imported_by else f for f in self._files
        ]

    def add_imports(self, code: CodeFiles) -> None:
        """For the Python files that register the same thing, finds out when each is imported."""

        def rivals() -> list[str]:
            from opreg.analysis.sources.import_graph import rivals_among

            return rivals_among(self._files)

        has_several = sum(each.path.endswith(".py") for each in self._found) > 1
        paths = cache.kept(("rivals", self.fingerprint), list[str], rivals) if has_several else []
        self._imported_by = code.imported_by(paths)
        self.fingerprint = cache.digest(msgspec.msgpack.encode((self.fingerprint, self._imported_by)))

    @cached_property
    def _files(self) -> list[InputFile]:
        return self._memo.get("files", self._own_fingerprint, self._decoded)

    def _decoded(self) -> list[InputFile]:
        from opreg.project.extensions import with_own_placeholders
        from opreg.project.linking import linked

        before = self._memo.get("readings", None, dict[Encoded, Reading])
        readings = {each.reading: before.get(each.reading) or decoded(each.reading) for each in self._found}
        self._memo.put("readings", None, readings)
        files = [
            InputFile(path=path, reading=readings[reading], input=index, kind="source", target=target)
            for index, path, target, reading in self._found
        ]
        if self._builds and self._builds.plan.variants:
            files = linked(files, self._builds.plan, self._builds.readings)
        return with_own_placeholders(files)


class SourceSet:
    """What the inputs hold."""

    def __init__(
        self,
        store: FileStore,
        inputs: Sequence[str],
        config: Config,
        chosen: Sequence[str],
        progress: Progress | None = None,
    ) -> None:
        """Reads files and folders."""
        files, unlisted = find_files(store, inputs, config)
        self._key = key = (store.key, [store.absolute(path) for path in inputs], tuple(chosen))
        index = IndexOnDemand(store, key, inputs, files)
        self.builds = Builds(store, key, inputs, () if config.targets else files, chosen, index.made_beside)
        targets = Targets(store, config, chosen, self.builds.plan)
        wanted = {file.path: file for file in files if file.input is not None and targets.wanted(file)}
        self._inputs = {path: file.input or 0 for path, file in wanted.items()}
        self.paths_read_in_full = {path for path, file in wanted.items() if targets.is_read_for_all(file)}
        code = {path: targets.of(file) for path, file in wanted.items() if file.kind in LANGUAGES}
        self.targets_by_file = code
        self.code = CodeFiles(index, code, targets.compilations, config, progress)

        readings = self.code.read(("c++", "python"))
        self.registries: list[tuple[int, str]] = []
        """The input and path of each file that is left to the registry reader."""
        self.file_count = len(code)
        """How many C++, Python and codegen files there are, whether or not they register anything."""
        for path, verdict in read_yaml_files(
            store, key, (f for f in wanted.values() if f.kind not in LANGUAGES)
        ).items():
            if verdict.reading is not None:
                self.file_count += 1
                readings += ((path, name, verdict.reading) for name in targets.of(wanted[path]))
            elif verdict.is_registry or wanted[path].named:
                self.registries.append((self._inputs[path], path))
        self.registries.sort()
        found = [_Found(self._inputs[each[0]], *each) for each in readings]
        found += (_Found(index, path, None, encoded(not_read(path, why))) for path, index, why in unlisted)
        self.registrations = Readings(key, found, self.builds)
        self.registrations.add_imports(self.code)

    @cached_property
    def uses(self) -> Readings:
        """The operators that the Python files name. Only lint pays for these."""
        readings = {path: reading for path, _, reading in self.code.read(("uses",))}
        return Readings(
            (self._key, "uses"),
            [_Found(self._inputs[path], path, None, reading) for path, reading in readings.items()],
        )

    @cached_property
    def binaries(self) -> Binaries:
        return self.code.binaries()
