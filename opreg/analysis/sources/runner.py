"""Does jobs: from the cache where an earlier outcome still holds, else on the workers."""

from collections.abc import Iterator, Mapping
from types import TracebackType

from opreg.analysis.sources.earlier import EarlierOutcomes
from opreg.analysis.sources.jobs import Job, Outcome, Settings
from opreg.analysis.sources.results import Progress
from opreg.analysis.sources.workers import Workers
from opreg.index.dependencies import Content, CppCode, Dependency, Search
from opreg.index.files import FileIndex
from opreg.index.provider import Exports
from opreg.interruption import Interrupted, checkpoint


class Runner:
    """A context manager. At its end the cache holds the outcomes of this run under `key`."""

    def __init__(
        self, files: FileIndex, settings: Settings, key: object, progress: Progress | None, is_part: bool
    ) -> None:
        self.files = files
        self.settings = settings
        self._progress = progress or (lambda done, total: None)
        self._earlier = EarlierOutcomes((key, ascii(settings.wrappers), settings.computed_key), files)
        self._workers = Workers(files, settings)
        self._outcomes: list[tuple[Job, Outcome]] = []
        self._asked: set[Dependency] = set()
        self._read_count = 0
        self._is_part = is_part

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._workers.close()
        if error is None or isinstance(error, Interrupted):
            in_order = sorted(self._outcomes, key=lambda each: (each[0].path, each[0].target or ""))
            self._asked = self._earlier.save(in_order, self._is_part or error is not None)

    def run(self, jobs: Mapping[Job, Exports]) -> Iterator[tuple[Job, Outcome]]:
        """Each job comes with what it is told of other files' exports. The outcomes keep the order."""
        done: dict[Job, Outcome] = {}
        try:
            for job, exports in jobs.items():
                checkpoint()
                if found := self._earlier.find(job, exports):
                    done[job] = found
            for job, outcome in self._read([each for each in jobs.items() if each[0] not in done]):
                done[job] = outcome
                checkpoint()
        finally:
            self._outcomes += ((job, done[job]) for job in jobs if job in done)
        return ((job, done[job]) for job in jobs)

    def _read(self, stale: list[tuple[Job, Exports]]) -> Iterator[tuple[Job, Outcome]]:
        total = self._read_count + len(stale)
        if stale:
            self._progress(self._read_count, total)
        for job, _ in stale:
            self.files.expect_reading(job.path)
        for job, outcome in self._workers.run(stale):
            self._read_count += 1
            self._progress(self._read_count, total)
            for each in outcome.dependencies:
                if isinstance(each, Search):
                    self.files.remember(each.word, each.language, each.paths)
            yield job, outcome

    def others_consulted(self) -> dict[str, str]:
        """The digests of the files that outcomes depend on, and that are not in the index."""
        contents = (each for each in self._asked if isinstance(each, Content | CppCode))
        return {each.path: each.digest for each in contents if each.path not in self.files}
