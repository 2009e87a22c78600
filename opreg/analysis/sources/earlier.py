"""The outcomes of earlier runs, and whether what each depended on is still true."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse

from msgspec import Struct
from msgspec.structs import replace

from opreg import cache
from opreg.analysis.sources.jobs import Job, Outcome
from opreg.analysis.sources.results import Encoded, decoded, encoded
from opreg.diagnostics import Location
from opreg.index import dependencies as on
from opreg.index.class_attributes import class_attribute, files_assigning
from opreg.index.files import FileIndex
from opreg.index.provider import Exports
from opreg.index.python.edits import PythonEdit
from opreg.index.python.imports import locate
from opreg.index.python.module import parsed_module
from opreg.model.relocation import relocated
from opreg.readers.cpp.edits import CodeEdit
from opreg.source import text
from opreg.source.text import UnreadableFileError

_Edit = PythonEdit | CodeEdit


class _Stored(Struct):
    outcomes: list[tuple[Job, Outcome]] = []
    versions: set[str] = set()
    """The digests of the contents that are kept for comparing."""


class EarlierOutcomes:
    """A file that others depend on is compared with its earlier content, so an edit spares most of them."""

    def __init__(self, key: object, files: FileIndex) -> None:
        self._key = key
        self._files = files
        self._stored = cache.fetch(("outcomes", key), _Stored) or _Stored()
        self._by_job: dict[Job, list[Outcome]] = defaultdict(list)
        for job, outcome in self._stored.outcomes:
            self._by_job[job].append(outcome)
        self._unchanged: set[on.Dependency] = set()
        self._current: dict[on.Dependency, on.Dependency | None] = {}
        self._edits: dict[tuple[str, str, bool], _Edit | None] = {}

    def find(self, job: Job, exports: Exports) -> Outcome | None:
        """An outcome that still holds, with its locations moved to where the code stands now."""
        fitting = (each for each in self._by_job.get(job, ()) if job.kernel or agrees_with(each, exports))
        return next(filter(None, map(self._updated, fitting)), None)

    def save(self, outcomes: list[tuple[Job, Outcome]], asked: set[on.Dependency]) -> None:
        """Keeps these, and no others. `asked` has the dependencies of all."""
        versions = {each.digest: each.path for each in asked if isinstance(each, on.CppCode | on.Global)}
        if versions.keys() != self._stored.versions:
            contents = {digest: self._contents[digest] for digest in versions.keys() & self._contents.keys()}
            for digest in versions.keys() - contents.keys():
                with suppress(UnreadableFileError):
                    if cache.digest(content := self._files.content(versions[digest])) == digest:
                        contents[digest] = content
            cache.store(("contents", self._key), contents)
        if (stored := _Stored(outcomes, set(versions))) != self._stored:
            cache.store(("outcomes", self._key), stored)

    def _updated(self, outcome: Outcome) -> Outcome | None:
        changed: dict[on.Dependency, on.Dependency] = {}
        edited: dict[tuple[str, str], list[str]] = {}
        for old in filterfalse(self._unchanged.__contains__, outcome.dependencies):
            if old not in self._current:
                self._current[old] = self._today(old)
            if (new := self._current[old]) is None:
                return None
            if new == old:
                self._unchanged.add(old)
                continue
            changed[old] = new
            if isinstance(old, on.CppCode | on.Global):
                edited.setdefault((old.path, old.digest), []).extend(
                    [old.name] if isinstance(old, on.Global) else []
                )
        if not changed:
            return outcome
        edits = {}
        for (path, digest), names in edited.items():
            edit = self._edit(path, digest, for_bodies=outcome.body is not None)
            if edit is None or not (edit.keeps(names) if isinstance(edit, PythonEdit) else edit.keeps_code):
                return None
            if edit.moves_anything:
                edits[path] = edit

        def move(location: Location) -> Location:
            return edits[location.path].moved(location) if location.path in edits else location

        def moved(reading: Encoded) -> Encoded:
            names_one = any(path.encode(errors="replace") in reading for path in edits)
            return encoded(relocated(decoded(reading), move)) if names_one else reading

        if_uncalled = tuple((name, moved(reading)) for name, reading in outcome.if_uncalled)
        outcome = replace(outcome, body=relocated(outcome.body, move)) if edits else outcome
        dependencies = tuple([changed.get(each, each) for each in outcome.dependencies])
        return replace(
            outcome, reading=moved(outcome.reading), if_uncalled=if_uncalled, dependencies=dependencies
        )

    def _today(self, old: on.Dependency) -> on.Dependency | None:
        """The dependency as it would be recorded now; None if that alone shows that the answer is another."""
        files = self._files
        match old:
            case on.CppCode() | on.Global():
                return replace(old, digest=files.digest(old.path))
            case on.ClassAttribute() if old.found_in != files_assigning(old.name, files):
                new = class_attribute(old.name, files)
                return new if new.values == old.values else None
            case on.Content():
                holds = old.digest == files.digest(old.path)
            case on.Ending():
                holds = old.paths == files.ending_in(old.suffix)
            case on.Search():
                holds = list(old.paths) == files.containing(old.word, old.language)
            case on.Import():
                holds = old.located == locate(old.name, files)
            case _:
                holds = True
        return old if holds else None

    def _edit(self, path: str, digest: str, *, for_bodies: bool) -> _Edit | None:
        if (key := (path, digest, for_bodies)) not in self._edits:
            self._edits[key] = None
            with suppress(UnreadableFileError, RecursionError):
                if digest in self._contents:
                    versions = self._contents[digest], self._files.content(path)
                    self._edits[key] = _compared(path, versions, for_bodies)
        return self._edits[key]

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        return cache.fetch(("contents", self._key), dict[str, bytes]) or {}


def agrees_with(outcome: Outcome, exports: Exports) -> bool:
    """Whether what it was told about other files' exports is what they are now."""
    return all(
        exports.get(each.path, {}).get(each.name) == each.value
        for each in outcome.dependencies
        if isinstance(each, on.Exported)
    )


def _compared(path: str, versions: Iterable[bytes], for_bodies: bool) -> _Edit:
    if path.endswith(".py"):
        return PythonEdit(*(parsed_module(path, text.decoded(each, "python")) for each in versions))
    return CodeEdit(*(text.decoded(each, "c++") for each in versions), for_bodies=for_bodies)
