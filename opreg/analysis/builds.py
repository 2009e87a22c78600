"""Finds the build files of the inputs, and keeps what they say in the cache."""

import posixpath
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import msgspec
from msgspec import Struct

from opreg import cache
from opreg.diagnostics import Location
from opreg.model.builds import BuildGap, BuildReading, BuildSystem
from opreg.project.compilations import CompilePlan, plan_compilations
from opreg.project.walk import projects_around
from opreg.readers.builds.files import Answer, BuildFiles
from opreg.source.store import FileStore, SourceFile

_SYSTEMS: dict[str, BuildSystem] = {
    "CMakeLists.txt": "cmake",
    "setup.py": "setup.py",
    "compile_commands.json": "compile-commands",
}
_NO_BUILDS = msgspec.msgpack.encode([])


class _Stored(Struct):
    candidates: list[tuple[str, str]] = []
    answers: dict[str, Answer] = {}
    plan: CompilePlan = CompilePlan()
    readings: bytes = _NO_BUILDS
    failures: list[tuple[str, str]] = []
    roots_read_in_full: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


class Builds:
    """The builds of the projects that hold the C++ inputs among `files`."""

    def __init__(
        self,
        store: FileStore,
        key: object,
        inputs: Sequence[str],
        files: Sequence[SourceFile],
        chosen: Sequence[str],
        run: Callable[[Callable[[], bytes]], bytes],
    ) -> None:
        """If the build files must be read, `run` is given that work."""
        candidates = _candidates(store, inputs, files)
        stored = cache.fetch(("builds", key), _Stored) if candidates else _Stored()
        if not (
            stored and stored.candidates == candidates and BuildFiles(store, "/").are_still(stored.answers)
        ):
            stored = msgspec.msgpack.decode(run(partial(_read, store, candidates, chosen)), type=_Stored)
            cache.store(("builds", key), stored)
        self._encoded = stored.readings
        self.plan = stored.plan
        self.failures = stored.failures
        """The build files that opreg itself failed on, each with the reason."""
        self.roots_read_in_full = stored.roots_read_in_full
        """The folders of the projects whose build files have no gap."""
        self.are_found = bool(candidates)
        self.notices = stored.notices
        self.fingerprint = cache.digest(self._encoded)

    @property
    def readings(self) -> list[BuildReading]:
        return _decoded(self._encoded)


@lru_cache(maxsize=1)  # Few edits change a build.
def _decoded(readings: bytes) -> list[BuildReading]:
    return msgspec.msgpack.decode(readings, type=list[BuildReading])


def _candidates(
    store: FileStore, inputs: Sequence[str], files: Sequence[SourceFile]
) -> list[tuple[str, str]]:
    """Each build file with its project's folder, outermost first.

    They are looked for in the folders above the C++ inputs, and in those just below a project's root.
    """
    folders = {
        file.absolute.rpartition("/")[0] for file in files if file.kind == "c++" and file.input is not None
    }
    if not folders:
        return []
    named = [store.absolute(path) for path in inputs]
    roots = projects_around(store, inputs) + [
        p if store.is_folder(p) else posixpath.dirname(p) for p in named
    ]
    found: dict[str, str] = {}
    for root in sorted(set(roots), key=lambda root: (len(root), root)):
        places = {root: None}
        for folder in folders:
            while folder.startswith(f"{root}/") and folder not in places:
                places[folder] = None
                folder = folder.rpartition("/")[0]
        if root in folders or len(places) > 1:
            places |= dict.fromkeys(_folders_in(root, files))
            paths = [
                f"{place}/{name}" for place in places for name in _SYSTEMS if store.is_file(f"{place}/{name}")
            ]
            paths += filter(store.is_file, [f"{root}/build/compile_commands.json"])
            found = dict.fromkeys(paths, root) | found
    return sorted(found.items(), key=lambda each: (each[0].count("/"), each[0]))


def _folders_in(root: str, files: Sequence[SourceFile]) -> set[str]:
    """Those with files that the walk took, and `cmake`, which need have none."""
    below = (
        file.absolute[len(root) + 1 :].partition("/")
        for file in files
        if file.absolute.startswith(f"{root}/")
    )
    return {f"{root}/{name}" for name, slash, _ in below if slash} | {f"{root}/cmake"}


def _read(store: FileStore, candidates: list[tuple[str, str]], chosen: Sequence[str]) -> bytes:
    stored = _Stored(candidates, {}, failures=[])
    readings: list[BuildReading] = []
    reached: set[str] = set()
    is_whole: dict[str, bool] = {}
    for path, root in candidates:
        system, shown = _SYSTEMS[posixpath.basename(path)], store.shown(path)
        if shown in reached:
            continue
        files = BuildFiles(store, root)
        try:
            reading = _reader(system, path, readings, store)(files, path)
        except Exception as error:
            reason = f"opreg failed on this file: {error!a}"[:300]
            stored.failures.append((shown, reason))
            reading = BuildReading(path=shown, system=system, gaps=(BuildGap(Location(shown), reason),))
        readings.append(reading)
        is_whole[root] = is_whole.get(root, True) and not reading.gaps
        reached.update(reading.files)
        stored.answers |= files.answers
    stored.roots_read_in_full = tuple(store.as_folder(root) for root, whole in is_whole.items() if whole)
    faults = (next((gap for gap in each.gaps if gap.is_fault), None) for each in readings)
    stored.notices = tuple(
        f"a build is not fully known: {gap.location}: {gap.reason}" for gap in faults if gap
    )
    stored.plan = plan_compilations(readings, chosen)
    stored.readings = msgspec.msgpack.encode(readings)
    return msgspec.msgpack.encode(stored)


def _reader(
    system: BuildSystem, path: str, earlier: list[BuildReading], store: FileStore
) -> Callable[[BuildFiles, str], BuildReading]:
    from opreg.readers.builds import cmake, compile_commands, setup_script

    if system != "cmake":
        return setup_script.read if system == "setup.py" else compile_commands.read
    tops = (store.as_folder(posixpath.dirname(each.path)) for each in earlier if each.system == "cmake")
    return cmake.read_if_a_project if path.startswith(tuple(tops)) else cmake.read
