"""Choosing the C++ or Python files that can register something, and reading each only when it must."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from opreg.declarations import Reading
from opreg.readers import cpp, python
from opreg.readers.provider import Language, Provider
from opreg.workspace import cache
from opreg.workspace.config import Config
from opreg.workspace.sources.provider import Question, RecordingProvider
from opreg.workspace.sources.results import Result, attempt
from opreg.workspace.sources.targets import Targets
from opreg.workspace.sources.walk import File

Progress = Callable[[int, int], None]


class Job(NamedTuple):
    """One reading of a file."""

    path: str
    target: str | None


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
        self, key: object, language: Language, files: Sequence[File], config: Config, targets: Targets
    ) -> None:
        self._key = ("readings", key, language)
        self._language = language
        self._config = config
        self._targets = targets
        self._files = {file.path: file for file in files if file.kind == language}
        self._wanted = {path for path, file in self._files.items() if targets.wanted(file)}
        self._provider = RecordingProvider(self._key, language, files)
        self._done: dict[Job, _Done] = {}

    def read(self, progress: Progress) -> dict[Job, Result]:
        """The inputs' files that hold a seed word, or a lead from another file, to a fixed point."""
        if not self._wanted:
            return {}
        stored = self._fetch()
        reusable = self._still_valid(stored)
        contents = self._provider.contents(self._language)
        seeds = cpp.SEEDS if self._language == "c++" else python.SEEDS
        words = {*seeds, *self._wrapper_words()}
        chosen = {path for path in self._wanted if self._files[path].named or contents.problem(path)}
        batch, read_count = set(chosen), 0
        while True:
            # The files around the inputs matter only for their leads to inputs that are not yet chosen.
            if not self._wanted <= chosen:
                batch |= contents.holding(words) - chosen
            if not batch:
                break
            chosen |= batch
            jobs = self._jobs(batch)
            stale = [job for job in jobs if job not in reusable]
            self._done |= {job: reusable[job] for job in jobs if job in reusable}
            for count, job in enumerate(stale):
                progress(read_count + count, read_count + len(stale))
                self._done[job] = self._do(job)
            read_count += len(stale)
            words, batch = {lead for job in jobs for lead in self._done[job].result.leads}, set()
        if read_count:
            progress(read_count, read_count)
        self._save(stored)
        return {job: done.result for job, done in self._done.items() if job.path in self._wanted}

    def _fetch(self) -> _Stored:
        config = self._config
        settings = ascii((config.defines, config.targets) if self._language == "c++" else config.wrappers)
        stored = cache.fetch(self._key, _Stored)
        return stored if stored and stored.settings == settings else _Stored(settings)

    def _still_valid(self, stored: _Stored) -> Mapping[Job, _Done]:
        changed = {
            question for question, old in stored.answers.items() if self._provider.answer(question) != old
        }
        return {job: done for job, done in stored.done.items() if changed.isdisjoint(done.questions)}

    def _wrapper_words(self) -> list[str]:
        wrappers = self._config.wrappers if self._language == "python" else {}
        return [wrapper.rpartition(".")[2] for wrapper in wrappers]

    def _jobs(self, paths: Iterable[str]) -> list[Job]:
        return [
            Job(path, target)
            for path in sorted(paths)
            for target in (self._targets.of(self._files[path]) if path in self._wanted else [None])
        ]

    def _do(self, job: Job) -> _Done:
        def read() -> Reading:
            self._provider.text(job.path)
            return _read(self._language, job, self._provider, self._config)

        with self._provider.recording() as questions:
            result = attempt(job.path, read)
        return _Done(result, frozenset(questions))

    def _save(self, before: _Stored) -> None:
        questions = set().union(*(done.questions for done in self._done.values()))
        answers = {question: self._provider.answer(question) for question in questions}
        stored = _Stored(before.settings, self._done, answers)
        if stored != before:
            cache.store(self._key, stored)
        self._provider.save()


def _read(language: Language, job: Job, provider: Provider, config: Config) -> Reading:
    if language == "c++":
        own = {} if job.target is None else config.targets[job.target].defines
        return cpp.read(job.path, provider, config.defines | own)
    return python.read(job.path, provider, config.wrappers)
