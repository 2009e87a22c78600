"""For people: each finding with its source line."""

from opreg.analysis.core import Analysis
from opreg.analysis.linting import Report
from opreg_cli import output
from opreg_cli.render.diagnostics import render_diagnostics
from opreg_cli.render.lint import render_verdict


def write(analysis: Analysis, report: Report, list_not_read: bool) -> None:
    with output.page(analysis.title_of_all_releases) as page:
        render_diagnostics(page, analysis.store, report.diagnostics)
        render_verdict(page, report, list_not_read)
