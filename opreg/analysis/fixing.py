"""`lint --fix`: makes fixes in memory until none is left, and only then writes the files."""

from msgspec import Struct

from opreg.analysis.core import Analysis
from opreg.analysis.fixes import MAX_FIXED_BYTES
from opreg.analysis.inputs import InternalError
from opreg.analysis.lint_settings import LintFlags
from opreg.analysis.linting import lint
from opreg.diagnostics import InputError, TextEdit, counted
from opreg.fixes.choosing import compatible, due
from opreg.source.edits import edited
from opreg.source.files import ChangedMeanwhileError
from opreg.source.kinds import kind_of
from opreg.source.store import FileStore

_MOST_ROUNDS = 20
"""One fix can bring up a finding that the fault had hidden."""


class Change(Struct):
    path: str
    before: bytes
    after: bytes
    findings: int = 0
    """How many it mends."""


def changes_for(
    analysis: Analysis, flags: LintFlags, *, unsafe: bool
) -> tuple[list[Change], list[InternalError]]:
    """There are none if opreg failed on a file. It writes nothing, and the analysis then needs a refresh."""
    store, changes = analysis.store, dict[str, Change]()
    try:
        for _ in range(_MOST_ROUNDS):
            report = lint(analysis, flags)
            if report.internal_errors:
                return [], report.internal_errors
            offered = due(report.diagnostics, unsafe=unsafe)
            edits = compatible(offered)
            by_path: dict[str, list[TextEdit]] = {}
            for edit in edits:
                by_path.setdefault(edit.location.path, []).append(edit)
            if not by_path:
                break
            # A file may have changed since it was read, so it is held and judged again before an edit.
            if unheld := by_path.keys() - changes.keys():
                for path in unheld:
                    content = store.read_named(path, MAX_FIXED_BYTES)
                    changes[path] = Change(path, content, content)
            else:
                for path, own in by_path.items():
                    changes[path].after = edited(changes[path].after, kind_of(path), own)
                # A fix that a wider one has displaced is made with it.
                places = {each.location for each in edits}
                for fix in offered:
                    if all(each.location in places for each in fix.edits):
                        changes[fix.edits[0].location.path].findings += 1
            for path in by_path:
                store.set_buffer(path, changes[path].after)
            analysis.refresh()
    finally:
        for path in changes:
            store.set_buffer(path, None)
    return [each for _, each in sorted(changes.items()) if each.after != each.before], []


def write(store: FileStore, changes: list[Change]) -> list[str]:
    """Returns notices. A file that cannot be written does not keep the others from it."""
    written, notices, failures = [], [], []
    for each in changes:
        try:
            store.write(each.path, each.after, instead_of=each.before)
            written.append(each)
        except ChangedMeanwhileError:
            notices.append(f"left {each.path} alone, as it has changed meanwhile")
        except InputError as error:
            failures.append(error.message)
    if failures:
        raise InputError("\n".join([*failures, f"fixed {summary(written)}"] if written else failures))
    return [*notices, f"fixed {summary(written)}"] if written else notices


def summary(changes: list[Change]) -> str:
    return f"{counted(sum(each.findings for each in changes), 'finding')} in {counted(len(changes), 'file')}"
