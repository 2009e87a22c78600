"""Which of the inputs' operators `torch.compile` cannot take, and why."""

from collections.abc import Collection
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from opreg.analysis.bodies import Bodies
from opreg.analysis.core import Analysis
from opreg.diagnostics import Diagnostic

Outcome = Literal["fails", "wrong"]
"""Compiling raises or breaks the graph, or the compiled code can silently give other numbers."""

_OUTCOMES: dict[str, Outcome] = {
    "missing-fake": "fails",
    "parameter-mismatch": "fails",
    "return-mismatch": "fails",
    "returned-alias": "fails",
    "traced-data-access": "fails",
    "likely-mutation": "wrong",
    "undeclared-alias": "wrong",
    "undeclared-mutation": "wrong",
}


class Reason(Struct, frozen=True):
    rule: str
    outcome: Outcome
    message: str
    argument: str | None
    path: str
    line: int
    assumptions: tuple[str, ...]


class Uncompilable(Struct, frozen=True):
    name: str
    reasons: list[Reason]


class CompileCoverage(Struct, frozen=True):
    operators: list[Uncompilable]
    checked: int
    """How many operators were looked at."""


def compile_coverage(analysis: Analysis, names: Collection[str]) -> CompileCoverage:
    """Unlike `lint`, it counts an operator that nothing calls, and a finding that has been accepted."""
    bodies = analysis.all_bodies(trusts_marks=True)
    found = analysis.cached(
        "compile", list[Diagnostic], partial(_findings, analysis, bodies), bodies.fingerprint
    )
    reasons: dict[str, list[Reason]] = {name: [] for name in sorted(names)}
    for each in found:
        if each.operator in reasons:
            where = each.location
            reason = Reason(
                each.rule,
                _OUTCOMES[each.rule],
                each.message,
                each.argument,
                where.path,
                where.line,
                each.assumptions,
            )
            reasons[each.operator].append(reason)
    return CompileCoverage([Uncompilable(*each) for each in reasons.items() if each[1]], len(reasons))


def _findings(analysis: Analysis, bodies: Bodies) -> list[Diagnostic]:
    from opreg.lint.engine import check

    return check(replace(analysis.lint_inputs(), uses=tuple, bodies=bodies.of), _OUTCOMES)
