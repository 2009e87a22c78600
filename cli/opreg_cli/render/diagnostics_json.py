"""Diagnostics, and what could not be read, as JSON."""

from typing import Any

from opreg.diagnostics import Diagnostic, Fix, Location
from opreg.model.declarations import NotRead


def diagnostic_json(diagnostic: Diagnostic) -> dict[str, Any]:
    return {
        "rule": diagnostic.rule,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        **_span_json(diagnostic.location),
        "operator": diagnostic.operator,
        "argument": diagnostic.argument,
        "related": [
            {"path": each.location.path, "line": each.location.line, "message": each.message}
            for each in diagnostic.related
        ],
        "help": diagnostic.help,
        "assumptions": diagnostic.assumptions,
        "releases": diagnostic.releases,
        "fix": _fix_json(diagnostic.fix) if diagnostic.fix else None,
    }


def _fix_json(fix: Fix) -> dict[str, Any]:
    edits = [{**_span_json(each.location), "text": each.text} for each in fix.edits]
    return {"safe": fix.safe, "message": fix.message, "edits": edits}


def _span_json(where: Location) -> dict[str, Any]:
    """A place whose end is not known takes in one character."""
    return {
        "path": where.path,
        "line": where.line,
        "column": where.column,
        "end_line": where.end_line or where.line,
        "end_column": where.end_column or where.column + 1,
    }


def not_read_json(entry: NotRead) -> dict[str, Any]:
    where = entry.location
    return {
        "path": where.path,
        "line": where.line,
        "reason": entry.reason,
        "namespace": entry.namespace,
        "help": entry.help,
    }
