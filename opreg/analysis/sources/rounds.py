"""Chooses the files to read: those with a trigger word, then those that may use what a file exports.

Each round reads what the last one led to, and again any file that has since been told more.
"""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from opreg.analysis.sources.earlier import agrees_with
from opreg.analysis.sources.jobs import Job, Outcome, Settings, Task
from opreg.analysis.sources.results import FileReading, merged
from opreg.analysis.sources.runner import Runner
from opreg.index.files import FileIndex
from opreg.model.builds import Compilation
from opreg.model.exports import Export, Reference
from opreg.readers import cpp
from opreg.readers.python.api_names import API_WORDS, CALLER_WORDS, USE_WORDS, TriggerWords
from opreg.source.kinds import Language


class Rounds:
    """Reads files until no reading exports anything new."""

    def __init__(self, runner: Runner, targets: Mapping[str, Sequence[str | None]]) -> None:
        """`targets` has the inputs' files, each with the targets to read it for."""
        self._runner = runner
        self._files = runner.files
        self._targets = targets
        self._inputs: dict[str | None, set[str]] = defaultdict(set)
        """By language."""
        for path in targets:
            self._inputs[self._files.files[path].kind].add(path)
        self._exports: dict[Task, dict[str, dict[str, str]]] = defaultdict(dict)
        self._visible_exports: dict[tuple[Task, str], set[Export]] = {}
        """The files that have been chosen, with what each may import."""
        self._latest: dict[tuple[Task, str, str | None], tuple[Job, Outcome]] = {}

    def read(self, tasks: Collection[Task]) -> list[FileReading]:
        """The inputs' readings. The files around them are read for their exports and calls."""
        # Wrappers are found first, so that most of their callers are read only once.
        for is_first in (True, False):
            for task in tasks:
                self._choose(task, self._triggered(task, is_first))
            self._round()
        while self._round():
            pass
        return list(self._readings())

    def _readings(self) -> Iterator[FileReading]:
        called = {each for _, outcome in self._latest.values() for each in outcome.calls}
        for job, outcome in sorted(
            self._latest.values(), key=lambda each: (each[0].path, each[0].target or "")
        ):
            if job.path in self._targets:
                more = [each for name, each in outcome.if_uncalled if Reference(job.path, name) not in called]
                reading = merged([outcome.reading, *more]) if more else outcome.reading
                for target in [job.target] if job.task == "c++" else self._targets[job.path]:
                    yield job.path, target, reading

    def _triggered(self, task: Task, is_first: bool) -> list[str]:
        files = self._files
        language: Language = "c++" if task == "c++" else "python"
        if not (inputs := self._inputs[language]):
            return []
        first, later = _trigger_words(task, self._runner.settings)
        words = first if is_first else later
        found = [path for word, forms in words.items() for path in files.containing(word, language, forms)]
        if task == "uses":
            return found
        # A file that cannot be opened is chosen, so that it is reported.
        unreadable = inputs.intersection(files.unreadable())
        return [*found, *unreadable, *(path for path in inputs if files.files[path].named)]

    def _choose(self, task: Task, paths: Collection[str]) -> None:
        if task == "c++":
            # The files around the inputs matter only for their macros. Reading all inputs can be less work.
            left = {path for path in self._inputs[task] if (task, path) not in self._visible_exports}
            new = {path for path in paths if (task, path) not in self._visible_exports}
            paths = left if len(new - left) > len(left - new) else new
        for path in sorted(paths):
            self._visible_exports.setdefault((task, path), set())

    def _round(self) -> bool:
        """Whether there was anything to do."""
        jobs = {job: self._exports[job.task] for job in self._jobs() if self._is_due(job)}
        for job, outcome in self._runner.run(jobs):
            self._latest[job[:3]] = job, outcome
            self._announce(job, outcome.exports)
        return bool(jobs)

    def _jobs(self) -> Iterator[Job]:
        for (task, path), visible_exports in self._visible_exports.items():
            # Only C++ reads differently from one target to another.
            for target in self._targets.get(path, [None]) if task == "c++" else [None]:
                compilation = self._runner.settings.compilations[target] if task == "c++" else Compilation()
                yield Job(task, path, target, tuple(sorted(visible_exports)), compilation)

    def _is_due(self, job: Job) -> bool:
        latest = self._latest.get(job[:3])
        return latest is None or latest[0] != job or not agrees_with(latest[1], self._exports[job.task])

    def _announce(self, job: Job, exports: Sequence[Export]) -> None:
        """Exports and their methods are only ever added, so the rounds end."""
        known = self._exports[job.task].get(job.path, {})
        new = [each for each in exports if each.name not in known or len(each.value) > len(known[each.name])]
        if not new:
            return
        self._exports[job.task][job.path] = known | {each.name: each.value for each in new}
        if job.task == "c++":
            self._choose("c++", [path for each in new for path in self._files.containing(each.name, "c++")])
        else:
            find = partial(_possible_users, job.path, new, self._files)
            for path, visible_exports in self._files.derived(("users", job.path, *new), find).items():
                self._visible_exports.setdefault((job.task, path), set()).update(visible_exports)


def search_ahead(files: FileIndex) -> None:
    """Does the searches that the first rounds will ask for, whatever the settings are."""
    for word in cpp.TRIGGER_WORDS:
        files.containing(word, "c++")
    for word, forms in {**API_WORDS, **CALLER_WORDS}.items():
        files.containing(word, "python", forms)


def _trigger_words(task: Task, settings: Settings) -> tuple[TriggerWords, TriggerWords]:
    """Those of the first round, and those of the second."""
    match task:
        case "c++":
            return dict.fromkeys(cpp.TRIGGER_WORDS, ()), {}
        case "python":
            configured = dict.fromkeys((name.rpartition(".")[2] for name in settings.wrappers), ())
            return API_WORDS, {**CALLER_WORDS, **configured}
    return USE_WORDS, {}


def _possible_users(module: str, exports: Sequence[Export], files: FileIndex) -> dict[str, set[Export]]:
    """The files that may import each name, or reach it as an attribute of a package that they import."""
    importers, prefix = files.importers_of(module), f"{files.module_name(module)}."
    packages = posixpath.dirname(files.store.absolute(module)).split("/")
    distant = {path for package in packages for path in files.importing(package)} - {module}
    qualifying = files.among(importers, prefix)
    distant_qualifying = [] if all(each.is_imported for each in exports) else files.among(distant, prefix)
    visible_exports: dict[str, set[Export]] = defaultdict(set)
    for export in exports:
        if export.is_imported:
            by_name = {*files.importing(export.name), *files.importing("*")}.intersection(importers)
            users = [*by_name, *files.among(qualifying, prefix + export.name)]
        else:
            users = files.among(importers, export.name, "import *")
            users += files.among(distant_qualifying, prefix + export.name)
        for path in users:
            visible_exports[path].add(Export(export.name, export.value))
    return visible_exports
