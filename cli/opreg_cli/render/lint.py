"""The last lines of `lint`."""

from collections import Counter
from collections.abc import Sequence

from opreg.analysis.linting import Report
from opreg.diagnostics import Diagnostic, counted
from opreg_cli.page import Page
from opreg_cli.render.diagnostics import render_not_read, tally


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
