"""The one place where assumptions become a severity, for every command."""

from collections.abc import Iterable

from opreg.diagnostics import Diagnostic, RuleName, Severity
from opreg.model.assumptions import Assumption, AssumptionKind
from opreg.model.findings import Finding

_LOWEST_FIRST: tuple[Severity, ...] = ("note", "warning", "error")
_AT_MOST: dict[AssumptionKind, Severity] = {
    "together": "warning",
    "order": "warning",
    "runs": "warning",
    "flow": "warning",
    "release": "warning",
    "self-contained": "warning",
    "compiled-code": "warning",
    "uncaught": "warning",
    "unread-code": "note",
    "unintended": "note",
}


def severity_of(usual: Severity, assumptions: Iterable[Assumption]) -> Severity:
    """An error is certain. One that is wrong unless something unusual holds is a warning; else a note."""
    kinds = {each.kind for each in assumptions}
    if "compiled-code" in kinds and usual != "error":
        return "note"
    return min([usual, *(_AT_MOST[kind] for kind in kinds)], key=_LOWEST_FIRST.index)


def is_note_for_unread_code(usual: Severity, assumptions: Iterable[Assumption]) -> bool:
    """No setting raises such a note: opreg has no evidence that anything is wrong."""
    unread = [each for each in assumptions if each.kind in ("unread-code", "compiled-code")]
    return bool(unread) and severity_of(usual, unread) == "note"


def diagnostic_for(rule: RuleName, usual: Severity, finding: Finding, release: str) -> Diagnostic:
    assumptions = tuple(dict.fromkeys(finding.assumptions))
    settle = "; ".join(each.settle for each in assumptions if each.settle)
    return Diagnostic(
        rule,
        severity_of(usual, assumptions),
        finding.message,
        finding.location,
        str(finding.operator) if finding.operator else None,
        (*finding.related, *(each.evidence for each in assumptions if each.evidence)),
        _joined(finding.help, settle),
        finding.argument,
        tuple(each.text for each in assumptions),
        (release,),
        finding.fix,
    )


def _joined(help: str | None, settle: str) -> str | None:
    if not (help and settle):
        return help or settle or None
    return f"{help} Or, {settle}" if help.endswith("?") else f"{help}; or, {settle}"
