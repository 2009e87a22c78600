"""GitLab's Code Quality report."""

from opreg.analysis.core import Analysis
from opreg.analysis.linting import Report
from opreg_cli import output
from opreg_cli.formats.services import fingerprints, full_message, in_todays_files, repository_path

_SEVERITIES = {"error": "critical", "warning": "minor", "note": "info"}


def write(analysis: Analysis, report: Report, list_not_read: bool) -> None:
    issues = [
        {
            "description": full_message(each),
            "check_name": each.rule,
            "fingerprint": fingerprint,
            "severity": _SEVERITIES[each.severity],
            "location": {"path": repository_path(each.location.path), "lines": {"begin": each.location.line}},
        }
        for each, fingerprint in zip(in_todays_files(report), fingerprints(report.diagnostics), strict=True)
    ]
    output.write_json(issues)
