"""One line for each finding, as editors and `grep` expect."""

from opreg.analysis.core import Analysis
from opreg.analysis.linting import Report
from opreg_cli import output
from opreg_cli.render.lint import render_verdict


def write(analysis: Analysis, report: Report, list_not_read: bool) -> None:
    with output.page(analysis.title_of_all_releases) as page:
        for each in report.diagnostics:
            label = f"{each.severity}[{each.rule}]: "
            page.line(f"{each.location}:{each.location.column}: ", (label, each.severity), each.message)
        render_verdict(page, report, list_not_read)
