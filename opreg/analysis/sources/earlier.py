"""The outcomes of earlier runs, and whether what each depended on is still true."""

from collections import defaultdict
from itertools import filterfalse
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from opreg import cache
from opreg.analysis.sources.jobs import Job, Outcome
from opreg.analysis.sources.results import Encoded, decoded, encoded
from opreg.analysis.sources.versions import Moves, Versions
from opreg.diagnostics import Location
from opreg.index import dependencies as on
from opreg.index.class_attributes import class_attribute, files_assigning
from opreg.index.files import FileIndex
from opreg.index.provider import Exports
from opreg.index.python.imports import locate
from opreg.model.relocation import relocated

T = TypeVar("T")

_MORE_ROOM = 32
"""For the bodies that only a part asks for, which can trust a mark where the whole cannot."""


class _Stored(Struct):
    outcomes: list[tuple[Job, Outcome]] = []
    versions: set[str] = set()
    """The digests of the contents that are kept for comparing."""
    room: int = 0
    """The most outcomes that one run has had."""


class EarlierOutcomes:
    """A file that others depend on is compared with its earlier content, so an edit spares most of them."""

    def __init__(self, key: object, files: FileIndex) -> None:
        self._key = ("outcomes", key)
        self._files = files
        self._versions = Versions(key, files)
        self._stored = cache.fetch(self._key, _Stored) or _Stored()
        self._by_job: dict[object, list[tuple[Job, Outcome]]] = defaultdict(list)
        for each in self._stored.outcomes:
            self._by_job[_wherever(each[0])].append(each)
        self._wanted: set[object] = set()
        self._unchanged: set[on.Dependency] = set()
        self._current: dict[on.Dependency, on.Dependency | None] = {}

    def find(self, job: Job, exports: Exports) -> Outcome | None:
        """An outcome that still holds, with its locations moved to where the code stands now."""
        self._wanted.add(key := _wherever(job))
        fitting = (each for each in self._by_job.get(key, ()) if job.kernel or agrees_with(each[1], exports))
        return next(filter(None, (self._updated(outcome, then, job) for then, outcome in fitting)), None)

    def save(self, outcomes: list[tuple[Job, Outcome]], is_part: bool) -> set[on.Dependency]:
        """Keeps these, and gives their dependencies.

        A half-typed file can hide many kernels for a moment, so earlier ones take up what room is left.
        After a run of only a part of the jobs, all stay.
        """
        hidden = [each for key, group in self._by_job.items() if key not in self._wanted for each in group]
        room = max(self._stored.room, len(outcomes))
        spare = (
            hidden
            if is_part
            else [each for each in hidden if each[0].kernel][: room + _MORE_ROOM - len(outcomes)]
        )
        asked = set[on.Dependency]().union(*(each.dependencies for _, each in outcomes))
        kept = asked.union(*(each.dependencies for _, each in spare))
        versions = {each.digest: each.path for each in kept if isinstance(each, on.CppCode | on.Global)}
        if versions.keys() != self._stored.versions:
            self._versions.save(versions)
        if (stored := _Stored([*outcomes, *spare], set(versions), room)) != self._stored:
            cache.store(self._key, stored)
        return asked

    def _updated(self, outcome: Outcome, then: Job, now: Job) -> Outcome | None:
        changed: dict[on.Dependency, on.Dependency] = {}
        for old in filterfalse(self._unchanged.__contains__, outcome.dependencies):
            if old not in self._current:
                self._current[old] = self._today(old)
            if (new := self._current[old]) is None:
                return None
            if new == old:
                self._unchanged.add(old)
            else:
                changed[old] = new
        if not changed:
            return outcome if then.kernel == now.kernel else None
        moves = self._versions.moves(changed, outcome.dependencies, then.kernel)
        if moves is None or _moved(then.kernel, moves) != now.kernel:
            return None
        return replace(
            outcome,
            reading=_moved_reading(outcome.reading, moves),
            if_uncalled=tuple((name, _moved_reading(each, moves)) for name, each in outcome.if_uncalled),
            body=_moved(outcome.body, moves),
            dependencies=tuple([changed.get(each, each) for each in outcome.dependencies]),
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


def agrees_with(outcome: Outcome, exports: Exports) -> bool:
    """Whether what it was told about other files' exports is what they are now."""
    return all(
        exports.get(each.path, {}).get(each.name) == each.value
        for each in outcome.dependencies
        if isinstance(each, on.Exported)
    )


def _wherever(job: Job) -> object:
    """What stays the same when an edit moves its kernel."""
    if (kernel := job.kernel) is None:
        return job
    parts = kernel.location.path, kernel.schema, kernel.name, kernel.trusts_marks
    return job.path, job.operators, *parts


def _moved(record: T, moves: Moves) -> T:
    def move(location: Location) -> Location:
        return moves[location.path](location) if location.path in moves else location

    return relocated(record, move) if moves else record


def _moved_reading(reading: Encoded, moves: Moves) -> Encoded:
    names_one = any(path.encode(errors="replace") in reading for path in moves)
    return encoded(_moved(decoded(reading), moves)) if names_one else reading
