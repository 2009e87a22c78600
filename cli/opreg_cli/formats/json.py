"""The object that `load` prints, with the figures of a lint run."""

from opreg.analysis.core import Analysis
from opreg.analysis.linting import Report
from opreg_cli import output
from opreg_cli.render.diagnostics_json import diagnostic_json, not_read_json


def write(analysis: Analysis, report: Report, list_not_read: bool) -> None:
    output.report(
        analysis,
        diagnostics=[diagnostic_json(each) for each in report.diagnostics],
        not_read=[not_read_json(each) for each in report.not_read],
        summary={name: getattr(report, name) for name in ("files", "operators", "suppressed", "in_baseline")},
    )
