"""Finding a project's files and reading the registrations in them, with a cache."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from opreg import cache
from opreg.analysis.sources.code import CodeReader, Progress
from opreg.analysis.sources.results import Result, not_read
from opreg.analysis.sources.standalone import read_all_uses, read_yaml_files
from opreg.model.declarations import InputFile, OperatorUse
from opreg.project.config import Config
from opreg.project.targets import Targets
from opreg.project.walk import find_files
from opreg.source.store import FileStore, SourceFile


class _Found(NamedTuple):
    input: int
    path: str
    target: str | None
    result: Result


class Gathered:
    """What the inputs hold."""

    def __init__(
        self,
        store: FileStore,
        key: object,
        registries: list[tuple[int, str]],
        sources: list[SourceFile],
        found: list[_Found],
    ) -> None:
        self.registries = registries
        """The input and path of each file that is left to the registry reader."""
        self.file_count = len(sources)
        """How many C++, Python and codegen files there are, whether or not they register anything."""
        self._store = store
        self._key = key
        self._python = [file for file in sources if file.kind == "python"]
        self._found = sorted((each for each in found if not each.result.is_empty), key=lambda each: each[:2])
        units = [(*each[:3], each.result.encoded) for each in self._found]
        self.fingerprint = cache.digest(msgspec.msgpack.encode(units))
        """Changes exactly when `units` does."""

    def units(self) -> list[InputFile]:
        """The readings that hold anything, by input and path."""
        return [
            InputFile(path=path, reading=result.reading(), input=index, kind="source", target=target)
            for index, path, target, result in self._found
        ]

    def uses(self) -> list[OperatorUse]:
        """Every `torch.ops.NAMESPACE.NAME` in the Python files."""
        return read_all_uses(self._store, self._key, self._python)


def gather(
    store: FileStore,
    inputs: Sequence[str],
    config: Config,
    target: str | None,
    progress: Progress | None = None,
) -> Gathered:
    """Reads files and folders. `progress(done, total)` counts the files that the cache cannot answer for."""
    targets = Targets(store, config, target)
    files, unlisted = find_files(store, inputs, config)
    key = (store.key, [store.absolute(path) for path in inputs], target)
    wanted = {
        file.path: (file.input, file) for file in files if file.input is not None and targets.wanted(file)
    }

    results = _read_code(store, key, files, config, targets, progress)
    registries, sources = [], [file for _, file in wanted.values() if file.kind != "yaml"]
    for path, verdict in read_yaml_files(
        store, key, (f for _, f in wanted.values() if f.kind == "yaml")
    ).items():
        index, file = wanted[path]
        if verdict.source is not None:
            sources.append(file)
            results |= {(path, name): verdict.source for name in targets.of(file)}
        elif verdict.registry or file.named:
            registries.append((index, path))

    found = [_Found(wanted[path][0], path, name, result) for (path, name), result in results.items()]
    found += (_Found(index, path, None, not_read(path, reason)) for path, index, reason in unlisted)
    return Gathered(store, key, sorted(registries), sources, found)


def _read_code(
    store: FileStore,
    key: object,
    files: list[SourceFile],
    config: Config,
    targets: Targets,
    progress: Progress | None,
) -> dict[tuple[str, str | None], Result]:
    earlier = latest = 0

    def report(done: int, total: int) -> None:
        nonlocal latest
        latest = earlier + done
        if progress:
            progress(latest, earlier + total)

    results = CodeReader(store, key, "c++", files, config, targets).read(report)
    earlier = latest
    return results | CodeReader(store, key, "python", files, config, targets).read(report)
