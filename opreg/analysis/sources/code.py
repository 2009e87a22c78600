"""Choosing the C++ or Python files that can register something, and reading each only when it must."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from opreg import cache
from opreg.analysis.sources.forking import run_jobs
from opreg.analysis.sources.provider import Question, RecordingProvider, whole_of
from opreg.analysis.sources.relays import Relays
from opreg.analysis.sources.results import Result, attempt
from opreg.index.provider import Provider
from opreg.model.declarations import Reading
from opreg.project.config import Config
from opreg.project.targets import Targets
from opreg.readers import cpp, python
from opreg.source.kinds import Language
from opreg.source.store import FileStore, SourceFile

Progress = Callable[[int, int], None]


class Job(NamedTuple):
    """One reading of a file."""

    path: str
    target: str | None
    relays: tuple[str, ...] = ()


class _Done(Struct, frozen=True, array_like=True, gc=False):
    result: Result
    questions: frozenset[Question]


class _Stored(Struct):
    settings: str = ""
    done: dict[Job, _Done] = {}
    answers: dict[Question, str] = {}
    """What all of `done` were told."""


class CodeReader:
    """Reads the files of one language."""

    def __init__(
        self,
        store: FileStore,
        key: object,
        language: Language,
        files: Sequence[SourceFile],
        config: Config,
        targets: Targets,
    ) -> None:
        self._key = ("readings", key, language)
        self._language = language
        self._config = config
        self._targets = targets
        self._files = {file.path: file for file in files if file.kind == language}
        self._wanted = {path for path, file in self._files.items() if targets.wanted(file)}
        self._provider = RecordingProvider(store, self._key, language, files)
        self._done: dict[Job, _Done] = {}
        self._relays = Relays()

    def read(self, progress: Progress) -> dict[tuple[str, str | None], Result]:
        """The inputs' files that hold a seed word, or a lead from another file, to a fixed point."""
        if not self._wanted:
            return {}
        stored = self._fetch()
        reusable = self._still_valid(stored)
        seeds = {*(cpp.TRIGGER_WORDS if self._language == "c++" else python.SEEDS), *self._wrapper_words()}
        chosen: set[str] = set()
        batch, read_count = self._next_batch(seeds, chosen), 0
        while batch:
            chosen |= batch
            jobs = self._jobs(batch)
            stale = [job for job in jobs if job not in reusable]
            self._done |= {job: reusable[job] for job in jobs if job in reusable}
            self._do_all(stale, read_count, progress)
            read_count += len(stale)
            leads = {lead for job in jobs for lead in self._done[job].result.leads}
            batch = self._next_batch(leads, chosen)
            batch |= self._newly_relayed(jobs) & chosen
        if read_count:
            progress(read_count, read_count)
        self._save(stored)
        return {job[:2]: self._done[job].result for job in self._jobs(chosen & self._wanted)}

    def _next_batch(self, words: set[str], chosen: set[str]) -> set[str]:
        contents = self._provider.contents(self._language)
        left = self._wanted - chosen
        # A file that cannot be opened is chosen, so that it is reported.
        batch = {path for path in left if self._files[path].named or contents.problem(path)}
        if batch != left:
            batch |= contents.holding(words) - chosen
        # The files around the inputs matter only for their leads, and reading all inputs can be less work.
        return left if len(batch - left) > len(left - batch) else batch

    def _newly_relayed(self, jobs: list[Job]) -> set[str]:
        if self._language != "python":
            return set()
        leads = {job.path: self._done[job].result.leads for job in jobs}
        return self._relays.extend(leads, self._provider.contents("python"))

    def _fetch(self) -> _Stored:
        config = self._config
        settings = ascii((config.defines, config.targets) if self._language == "c++" else config.wrappers)
        stored = cache.fetch(self._key, _Stored)
        return stored if stored and stored.settings == settings else _Stored(settings)

    def _still_valid(self, stored: _Stored) -> Mapping[Job, _Done]:
        self._provider.adopt(stored.answers)
        changed = {
            question for question, old in stored.answers.items() if self._provider.answer(question) != old
        }
        return {job: done for job, done in stored.done.items() if changed.isdisjoint(done.questions)}

    def _wrapper_words(self) -> list[str]:
        wrappers = self._config.wrappers if self._language == "python" else {}
        return [wrapper.rpartition(".")[2] for wrapper in wrappers]

    def _jobs(self, paths: Iterable[str]) -> list[Job]:
        return [
            Job(path, target, self._relays.of(path))
            for path in sorted(paths)
            for target in (self._targets.of(self._files[path]) if path in self._wanted else [None])
        ]

    def _do_all(self, jobs: list[Job], earlier: int, progress: Progress) -> None:
        def run(index: int) -> None:
            self._done[jobs[index]] = self._do(jobs[index])

        def run_in_copy(index: int) -> bytes:
            done = self._do(jobs[index])
            return msgspec.msgpack.encode((done, self._answers(done.questions)))

        def report(count: int) -> None:
            progress(earlier + count, earlier + len(jobs))

        for index, encoded in run_jobs(len(jobs), run, run_in_copy, report).items():
            done, answers = msgspec.msgpack.decode(encoded, type=tuple[_Done, dict[Question, str]])
            # The two processes disagree only if a file has just been edited.
            self._provider.adopt(answers)
            is_current = answers == self._answers(done.questions)
            self._done[jobs[index]] = done if is_current else self._do(jobs[index])

    def _answers(self, questions: Iterable[Question]) -> dict[Question, str]:
        asked = {each for question in questions for each in (question, whole_of(question))}
        return {question: self._provider.answer(question) for question in asked}

    def _do(self, job: Job) -> _Done:
        def read() -> Reading:
            self._provider.text(job.path)
            return _read(self._language, job, self._provider, self._config)

        with self._provider.recording() as questions:
            result = attempt(job.path, read)
        covered = {question for question in questions if question != whole_of(question) in questions}
        return _Done(result, frozenset(questions - covered))

    def _save(self, before: _Stored) -> None:
        questions = set().union(*(done.questions for done in self._done.values()))
        stored = _Stored(before.settings, self._done, self._answers(questions))
        if stored != before:
            cache.store(self._key, stored)
        self._provider.save()


def _read(language: Language, job: Job, provider: Provider, config: Config) -> Reading:
    if language == "c++":
        own = {} if job.target is None else config.targets[job.target].defines
        return cpp.read(job.path, provider, config.defines | own)
    return python.read(job.path, provider, config.wrappers, job.relays)
