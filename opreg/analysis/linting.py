"""One lint run: the rules' findings, less what comments, settings and the baseline accept."""

import os
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from opreg import cache
from opreg.analysis.bases import bundled_versions, choose_base, open_base
from opreg.analysis.comments import comments_in, next_code_line
from opreg.analysis.lint_settings import LintFlags, LintSettings
from opreg.analysis.previous import has_something_to_check, previous_version
from opreg.analysis.project import Project
from opreg.analysis.surroundings import Surroundings
from opreg.diagnostics import Diagnostic, InputError, listed
from opreg.lint.anchors import Suppressible, suppressible
from opreg.lint.baseline import Baseline
from opreg.lint.inputs import LintInputs
from opreg.lint.suppressions import suppress
from opreg.loader import Build, load
from opreg.model.declarations import Comment, NotRead, OperatorUse
from opreg.source.excerpts import SourceLines
from opreg.source.files import read_bytes, write_atomically


class Report(Struct, frozen=True):
    diagnostics: list[Diagnostic]
    not_read: tuple[NotRead, ...]
    files: int
    """How many files register something."""
    operators: int
    """How many operators they define or implement."""
    suppressed: int
    in_baseline: int
    fails: bool


class _Checked(Struct, frozen=True):
    """All that needs the inputs loaded, which a warm run takes from the cache."""

    findings: list[Suppressible]
    comments: dict[str, tuple[Comment, ...]]
    """For each file that has a reading."""
    not_read: tuple[NotRead, ...]
    files: int
    operators: int
    notices: list[str]
    has_cpp: bool
    surroundings: str | None
    """The identity of what lies around the inputs, if the findings depend on it."""


class Linter:
    def __init__(self, project: Project, flags: LintFlags) -> None:
        if not has_something_to_check(project):
            # A mistyped path must not pass for a clean project.
            help = "name the registries or source folders, or set `sources` in [tool.opreg]"
            raise InputError(f"there is nothing to check in {listed(project.inputs)}", help=help)
        self._project = project
        self._settings = LintSettings(project.config, flags, project.base.keys)
        self._uses: list[OperatorUse] = project.sources.uses() if project.sources else []
        self._surroundings = Surroundings(project)
        self._checked = self._cached_check()
        project.notices += (notice for notice in self._checked.notices if notice not in project.notices)
        self._findings, self._faults = self._apply_comments()

    def report(self) -> Report:
        settings, checked = self._settings, self._checked
        findings = self._applicable()
        new, stale = findings, list[Diagnostic]()
        if path := settings.baseline:
            if not os.path.exists(path):
                raise InputError(f"there is no baseline {path}", help="`--write-baseline` makes it")
            new, stale = Baseline(path, read_bytes(path), self._was_checked).apply(findings)
        diagnostics = settings.shown([*(each.diagnostic for each in new), *self._faults, *stale])
        failing = ("error", "warning") if settings.fail_on_warnings else ("error",)
        return Report(
            diagnostics=diagnostics,
            not_read=checked.not_read,
            files=checked.files,
            operators=checked.operators,
            suppressed=len(checked.findings) - len(self._findings),
            in_baseline=len(findings) - len(new),
            fails=any(each.severity in failing for each in diagnostics),
        )

    def write_baseline(self) -> str:
        """Accepts every finding of this run, and returns the file's path."""
        if (path := self._settings.baseline) is None:
            help = 'pass `--baseline FILE`, or set baseline = "opreg-baseline.json" in [tool.opreg]'
            raise InputError("no baseline file is named", help=help)
        baseline = Baseline(path, read_bytes(path) if os.path.exists(path) else None, self._was_checked)
        write_atomically(path, baseline.text_accepting(self._applicable()).encode())
        return path

    def _applicable(self) -> list[Suppressible]:
        applies = self._settings.applies
        return [
            each for each in self._findings if applies(each.diagnostic.location.path, each.diagnostic.rule)
        ]

    def _was_checked(self, path: str, rule: str) -> bool:
        """A rule that no longer exists has nothing left to find, anywhere."""
        inside = os.path.join(os.path.abspath(path), "")
        places = [*self._project.inputs, *(each.path for each in self._project.registries)]
        is_input = any(inside.startswith(os.path.join(os.path.abspath(each), "")) for each in places)
        return rule not in self._settings.rules or (is_input and rule in self._settings.checked)

    def _apply_comments(self) -> tuple[list[Suppressible], list[Diagnostic]]:
        checked, settings = self._checked, self._settings
        # A breaking change can point into the older version, whose comments are not ours to judge.
        diagnostics = (each.diagnostic for each in checked.findings)
        paths = {each.location.path for each in diagnostics if settings.rules[each.rule].group != "breaking"}
        unread = (paths | {use.location.path for use in self._uses}) - checked.comments.keys()
        comments = [*(each for group in checked.comments.values() for each in group), *comments_in(unread)]
        below = partial(next_code_line, SourceLines())
        return suppress(checked.findings, comments, below, settings.rules, settings.checked)

    def _cached_check(self) -> _Checked:
        project, settings = self._project, self._settings
        previous = previous_version(project, settings.against) if settings.against else None
        choices = sorted(settings.checked), settings.required_backends, previous and previous.identity
        key = ("lint", project.identity, self._uses, choices)
        checked = cache.fetch(key, _Checked)
        if checked is None or self._is_outdated(checked):
            if previous:
                older, rename = previous.loaded()
                diagnostics = list(map(rename, self._diagnostics(older)))
            else:
                diagnostics = self._diagnostics(None)
            checked = _summed_up(project, diagnostics, self._surroundings)
            cache.store(key, checked)
        return checked

    def _is_outdated(self, checked: _Checked) -> bool:
        seen = checked.surroundings
        return seen is not None and seen != self._surroundings.identity(has_cpp=checked.has_cpp)

    def _diagnostics(self, previous: Build | None) -> list[Diagnostic]:
        from opreg.lint.engine import check

        project, settings = self._project, self._settings
        others = partial(_on_other_versions, project)
        backends, outside = settings.required_backends, self._surroundings.outside
        evidence = LintInputs(project.loaded, lambda: self._uses, previous, backends, others, outside)
        return check(evidence, settings.checked)


def _summed_up(project: Project, diagnostics: list[Diagnostic], surroundings: Surroundings) -> _Checked:
    loaded = project.loaded
    return _Checked(
        findings=suppressible(diagnostics, loaded.plan),
        comments={unit.path: unit.reading.comments for unit in loaded.files},
        not_read=tuple(dict.fromkeys(loaded.inventory.not_read)),
        files=len({unit.path for unit in loaded.files if unit.reading.declarations}),
        operators=len({step.operator for step in loaded.plan if step.operator}),
        notices=[notice for notice in project.notices if notice != project.base_choice.notice],
        has_cpp=loaded.inventory.has_cpp,
        surroundings=surroundings.identity(has_cpp=loaded.inventory.has_cpp)
        if surroundings.were_consulted
        else None,
    )


def _on_other_versions(project: Project) -> Iterator[Build]:
    for choice in map(choose_base, bundled_versions()):
        if choice.path != project.base_choice.path:
            base = open_base(choice) if project.builtins else open_base(choice).emptied()
            yield load(base, project.loaded.files, project.config.external_namespaces, exact_base=False)
