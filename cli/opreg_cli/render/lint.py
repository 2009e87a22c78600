"""What the formats of `lint` share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from opreg.analysis.linting import Report
from opreg.cache import digest
from opreg.diagnostics import Diagnostic, Related, counted
from opreg.source.git import repository_around
from opreg.source.store import FileStore
from opreg_cli.page import Page
from opreg_cli.render.diagnostics import render_not_read, tally

_Placed = TypeVar("_Placed", Diagnostic, Related)


def render_verdict(page: Page, report: Report, list_not_read: bool) -> None:
    asides = [
        f"{report.suppressed:,} suppressed" * bool(report.suppressed),
        f"{report.in_baseline:,} in the baseline" * bool(report.in_baseline),
        f"{counted(len(report.not_read), 'place')} not read" * bool(report.not_read),
    ]
    aside = f" ({', '.join(filter(None, asides))})" if any(asides) else ""
    verdict, style = tally(report.diagnostics)
    lead = f"Checked {counted(report.operators, 'operator')} in {counted(report.files, 'file')}: "
    render_not_read(page, report.not_read, list_not_read)
    page.gap()
    _render_fixable(page, report.diagnostics)
    page.paragraph((f"{verdict}{aside}.", style), lead)


def _render_fixable(page: Page, diagnostics: Sequence[Diagnostic]) -> None:
    counts = Counter(each.fix.safe for each in diagnostics if each.fix)
    if safe := counts[True]:
        more = f", and {counts[False]:,} more with `--unsafe-fixes`" if counts[False] else ""
        page.paragraph(f"`--fix` mends {counted(safe, 'finding')}{more}.")
    elif counts:
        page.paragraph(f"`--fix --unsafe-fixes` mends {counted(counts[False], 'finding')}.")


def full_message(diagnostic: Diagnostic) -> str:
    """The message, the related places, the assumptions and the help, a line each."""
    related = [f"{each.message}: {each.location}" for each in diagnostic.related]
    assumptions = [f"assumes: {each}" for each in diagnostic.assumptions]
    help = [f"help: {diagnostic.help}"] if diagnostic.help else []
    return "\n".join([diagnostic.message, *related, *assumptions, *help])


def in_todays_files(report: Report) -> list[Diagnostic]:
    """The findings for a CI service. The text keeps each place that had to give way to a stand-in."""

    def moved(each: _Placed) -> _Placed:
        if each.location not in report.stand_ins:
            return each
        return replace(
            each, location=report.stand_ins[each.location], message=f"{each.message} ({each.location})"
        )

    return [replace(moved(each), related=tuple(map(moved, each.related))) for each in report.diagnostics]


def repository_path(path: str) -> str:
    """CI services name files from the repository's root, wherever the job runs."""
    store = FileStore()
    root, real = repository_around(store, "."), Path(store.real(path))
    is_inside = root and real.is_relative_to(root) and store.exists(path)
    return real.relative_to(root).as_posix() if root and is_inside else path


def fingerprints(diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    """Each is unique, and stays the same when lines move."""
    seen: Counter[object] = Counter()
    for each in diagnostics:
        kind = each.rule, repository_path(each.location.path), each.operator, *filter(None, [each.argument])
        seen[kind] += 1
        yield digest(ascii((kind, seen[kind])).encode())
