"""A project's analysis, kept in step with the disk and an editor's buffers."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from opreg import cache
from opreg.analysis.core import MEMO_SIZE, Analysis
from opreg.analysis.inputs import REPORT_IT, Progress
from opreg.analysis.lint_settings import LintFlags
from opreg.analysis.linting import lint
from opreg.analysis.request import Request
from opreg.analysis.where import callers_of, own_operators
from opreg.diagnostics import Location, counted
from opreg.editor.buffers import Buffers, as_saved, plain
from opreg.editor.early import early_findings
from opreg.editor.line_changes import line_change
from opreg.editor.records import Findings, Mention, OperatorIndex
from opreg.interruption import checkpoint, interrupted_if
from opreg.lint.bodies import KernelBodies
from opreg.lint.context import LintContext
from opreg.loader import Inventory
from opreg.memo import Memo
from opreg.places.records import OperatorPlaces
from opreg.places.registrations import registrations_of
from opreg.schema import OperatorName
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError

_LAST_WORD = re.compile(r"(\w+)\s*(?:<.*)?$", re.DOTALL)


class _Checked(NamedTuple):
    buffers: Buffers
    inventory: Inventory
    findings: Findings


class Project:
    def __init__(
        self,
        request: Request,
        folder: str,
        progress: Progress | None = None,
        is_outdated: Callable[[], bool] = lambda: False,
    ) -> None:
        """Once `is_outdated`, `check` and `index` raise Interrupted."""
        self._request, self._store, self._progress = request, FileStore(folder), progress
        self._is_outdated = is_outdated
        self._disk = FileStore(folder)
        self._memory = cache.Memory()
        self._memo = Memo(MEMO_SIZE)
        self._analysis: Analysis | None = None
        self._unchecked: Buffers | None = None
        """What `_analysis` is of, until `check` has taken it."""
        self._latest: _Checked | None = None
        self._unsaved: set[str] = set()
        self._indexed: object = None
        self._has_written = False

    def check(self, buffers: Buffers, looks_at_disk: bool = True) -> Findings:
        """What `lint` would report if the buffers were saved. Without `looks_at_disk`, only they are new."""
        with self._memory.in_use():
            is_analysed = buffers == self._unchecked and not looks_at_disk
            analysis = (is_analysed and self._analysis) or self._analyse(buffers, looks_at_disk)
            self._unchecked = None
            with interrupted_if(self._is_outdated):
                checkpoint()
                findings = _findings(analysis)
            self._latest = _Checked(buffers, analysis.inventory, findings)
        return findings

    def check_early(self, buffers: Buffers) -> Findings | None:
        """After edits in open buffers: the latest findings, with those at the edits renewed."""
        if (latest := self._latest) is None or latest.buffers.keys() != buffers.keys():
            return None
        edited = (path for path, text in buffers.items() if text != latest.buffers[path])
        changes = [
            line_change(self._store.shown(path), plain(latest.buffers[path]), plain(buffers[path]))
            for path in edited
        ]
        if not changes:
            return None
        with self._memory.in_use():
            analysis = self._analyse(buffers, looks_at_disk=False)
            found = early_findings(latest.findings.diagnostics, latest.inventory, changes, analysis)
            if found is None:
                return None
            findings = replace(latest.findings, diagnostics=found)
            self._latest = _Checked(buffers, analysis.inventory, findings)
        return findings

    def index(self) -> OperatorIndex | None:
        """As of the last check. None if it is the same as the last time."""
        with self._memory.in_use(), interrupted_if(self._is_outdated):
            return self._index(self._analysis) if self._analysis else None

    def callers(self, names: Sequence[str]) -> list[Location]:
        if (analysis := self._analysis) is None:
            return []
        with self._memory.in_use():
            found = callers_of(analysis, analysis.lint_context(), [*map(OperatorName.split, names)])
        return sorted({each for places in found.values() for each in places})

    def write_cache(self) -> None:
        """For the next start, and for `lint`. After the first read, what is unsaved is not worth writing."""
        if not (self._unsaved and self._has_written):
            self._memory.write_out()
            self._has_written = True

    def _analyse(self, buffers: Buffers, looks_at_disk: bool) -> Analysis:
        if looks_at_disk or self._store.walks is None:
            self._store.walks = {}
        # If this fails, the last analysis must answer no more: it would keep new texts under old stamps.
        self._analysis = None
        self._take_in(buffers)
        analysis = Analysis(
            self._request, self._store, self._progress, memo=self._memo, default_inputs=(".",)
        )
        self._analysis, self._unchecked = analysis, buffers
        return analysis

    def _index(self, analysis: Analysis) -> OperatorIndex | None:
        bodies = analysis.all_bodies()
        state = analysis.identity, analysis.inputs.uses_fingerprint, bodies.fingerprint
        if state == self._indexed:
            return None
        context = analysis.lint_context(replace(analysis.lint_inputs(), bodies=bodies.of))
        kernels = KernelBodies(context)
        operators = {}
        for name in own_operators(context):
            checkpoint()
            operators[str(name)] = registrations_of(context, kernels, name)
        mentions: dict[str, list[Mention]] = {}
        for each in dict.fromkeys([*_uses(context), *(m for op in operators.values() for m in _places(op))]):
            mentions.setdefault(each.location.path, []).append(each)
        self._indexed = state
        return OperatorIndex(analysis.base_choice if analysis.builtins else None, operators, mentions)

    def _take_in(self, buffers: Buffers) -> None:
        """A file that is open but unchanged stays the disk's, whose time stamp spares work."""
        unsaved = {path for path, text in buffers.items() if not self._is_saved(path, text)}
        for path in self._unsaved.union(buffers):
            self._store.set_buffer(path, as_saved(path, buffers[path]) if path in unsaved else None)
        self._unsaved = unsaved

    def _is_saved(self, path: str, text: str) -> bool:
        with suppress(UnreadableFileError):
            return self._disk.text(path) == plain(text)
        return False


def _findings(analysis: Analysis) -> Findings:
    if analysis.inputs.is_empty:
        return Findings()
    report = lint(analysis, LintFlags())
    notices = [analysis.title_of_all_releases, *report.notices]
    if report.not_read:
        notices.append(f"{counted(len(report.not_read), 'place')} not read; `lint --not-read` lists them")
    problems = [f"{each}; {REPORT_IT}" for each in report.internal_errors]
    return Findings(report.diagnostics, report.sites, notices, problems)


def _uses(context: LintContext) -> Iterator[Mention]:
    for packet, uses in context.uses.items():
        # Only the build may know the namespace of the def.
        defs = context.inventory.defs_for(packet, any_overload=True)
        for namespace in dict.fromkeys(each.name.namespace for each in defs) or [packet.namespace]:
            for use in uses:
                yield Mention(use.location, str(OperatorName(namespace, use.name, use.overload or "")))


def _places(operator: OperatorPlaces) -> Iterator[Mention]:
    name = operator.name if "." in operator.name else f"{operator.name}.default"
    yield from (Mention(each.location, name) for each in operator.defs)
    for kernel in operator.kernels:
        yield Mention(kernel.location, name)
        if (where := kernel.function) and (word := _LAST_WORD.search(kernel.name or "")):
            yield Mention(Location(where.path, where.line, 1, where.line + 1, 1), name, word[1])
