"""SARIF 2.1.0, with all that GitHub's code scanning requires."""

import os
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from opreg.analysis.core import Analysis
from opreg.analysis.linting import Report
from opreg.diagnostics import Diagnostic, Fix, Location
from opreg.lint.catalog import all_rules
from opreg.lint.rule import Rule
from opreg_cli import output
from opreg_cli.formats.services import fingerprints, in_todays_files, repository_path

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LONGEST_DESCRIPTION = 1024


def write(analysis: Analysis, report: Report, list_not_read: bool) -> None:
    rules, diagnostics = all_rules(), report.diagnostics
    indices = {name: index for index, name in enumerate(rules)}
    run = {
        "tool": {
            "driver": {"name": "opreg", "version": version("opreg"), "rules": [*map(_rule, rules.values())]}
        },
        "columnKind": "unicodeCodePoints",
        "results": [
            _result(each, indices[each.rule], fingerprint)
            for each, fingerprint in zip(in_todays_files(report), fingerprints(diagnostics), strict=True)
        ],
    }
    output.write_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> dict[str, Any]:
    description = " ".join(" ".join(rule.documentation.split("\n\n")[:2]).split())
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": description[:_LONGEST_DESCRIPTION]},
        "help": {"text": rule.documentation, "markdown": rule.documentation},
        "defaultConfiguration": {"level": rule.severity, "enabled": rule.is_default},
        "properties": {"tags": [rule.group]},
    }


def _result(diagnostic: Diagnostic, rule_index: int, fingerprint: str) -> dict[str, Any]:
    related = list(enumerate(diagnostic.related, 1))
    lines = [_plain(diagnostic.message), *(f"[{_plain(each.message)}]({id})" for id, each in related)]
    lines += [f"assumes: {_plain(each)}" for each in diagnostic.assumptions]
    lines += [f"help: {_plain(diagnostic.help)}"] if diagnostic.help else []
    return {
        "ruleId": diagnostic.rule,
        "ruleIndex": rule_index,
        "level": diagnostic.severity,
        "message": {"text": "\n".join(lines)},
        "locations": [_location(diagnostic.location)],
        "relatedLocations": [
            {"id": id, "message": {"text": _plain(each.message)}, **_location(each.location)}
            for id, each in related
        ],
        # GitHub goes by `primaryLocationLineHash`, which its upload action works out if it is absent.
        "partialFingerprints": {"opreg/v1": fingerprint},
        **({"fixes": [_fix(diagnostic.fix)]} if diagnostic.fix else {}),
    }


def _fix(fix: Fix) -> dict[str, Any]:
    by_path: dict[str, list[dict[str, Any]]] = {}
    for edit in fix.edits:
        replacement = {"deletedRegion": _region(edit.location), "insertedContent": {"text": edit.text}}
        by_path.setdefault(edit.location.path, []).append(replacement)
    return {
        "description": {"text": _plain(fix.message)},
        "artifactChanges": [
            {"artifactLocation": _artifact(path), "replacements": each} for path, each in by_path.items()
        ],
        "properties": {"safe": fix.safe},
    }


def _plain(text: str) -> str:
    """In a SARIF message, square brackets make links and braces make placeholders."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")


def _location(where: Location) -> dict[str, Any]:
    return {"physicalLocation": {"artifactLocation": _artifact(where.path), "region": _region(where)}}


def _artifact(shown: str) -> dict[str, str]:
    path = repository_path(shown)
    return {"uri": Path(path).as_uri() if os.path.isabs(path) else quote(path)}


def _region(where: Location) -> dict[str, int]:
    return {
        "startLine": where.line,
        "startColumn": where.column,
        "endLine": where.end_line or where.line,
        "endColumn": where.end_column or where.column + 1,
    }
