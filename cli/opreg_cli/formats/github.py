"""Workflow commands, which GitHub Actions shows as annotations."""

from opreg.analysis.core import Analysis
from opreg.analysis.linting import Report
from opreg.diagnostics import Diagnostic
from opreg_cli import output
from opreg_cli.formats.services import full_message, in_todays_files, repository_path
from opreg_cli.page import harmless, without_workflow_commands
from opreg_cli.render.lint import render_verdict

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def write(analysis: Analysis, report: Report, list_not_read: bool) -> None:
    # GitHub shows only the first ten annotations of each level; the log has them all.
    output.write("".join(map(_annotation, in_todays_files(report))))
    with output.page(analysis.title_of_all_releases) as page:
        render_verdict(page, report, list_not_read)


def _annotation(diagnostic: Diagnostic) -> str:
    where = diagnostic.location
    properties: dict[str, object] = {"file": repository_path(where.path), "line": where.line}
    properties["endLine"] = where.end_line or where.line
    if properties["endLine"] == where.line:
        properties |= {"col": where.column, "endColumn": where.end_column or where.column}
    properties["title"] = f"opreg ({diagnostic.rule})"
    listing = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items())
    # The log shows only the message, so it repeats the place.
    lines = [harmless(line) for line in f"{where}:{where.column}: {full_message(diagnostic)}".split("\n")]
    message = _data(without_workflow_commands("\n".join(lines)))
    return f"::{_LEVELS[diagnostic.severity]} {listing}::{message}\n"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(harmless(text)).replace(":", "%3A").replace(",", "%2C")
