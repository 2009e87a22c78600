"""Chooses the repair of each finding that has one."""

from collections.abc import Sequence

from msgspec.structs import replace

from opreg.diagnostics import Location, RuleName
from opreg.fixes import fakes, foreign_types, marks, spelling
from opreg.fixes.sharing import Registrant, Sharing, registrant_of
from opreg.fixes.splices import is_inside
from opreg.lint.context import LintContext
from opreg.lint.engine import Judged
from opreg.loader import Planned, PlannedDef, PlannedImpl
from opreg.loader.planning import name_of
from opreg.loader.positions import key_at
from opreg.model.findings import Finding
from opreg.model.repairs import Repair, Splice, Step
from opreg.schema import OperatorName

_NO_EVIDENCE = ("unread-code", "compiled-code", "unintended")
"""With these assumptions a name is more likely right than misspelt."""


def repairs_for(context: LintContext, findings: Sequence[Judged]) -> list[Repair | None]:
    statements: dict[tuple[Location | None, OperatorName | None], list[Planned]] = {}
    for planned in context.build.plan:
        statements.setdefault((planned.location, name_of(planned)), []).append(planned)
    repairs = []
    # For each edit, the registrations whose repairs have it, and whether each of those is safe.
    needed_by: dict[Step, dict[Registrant, bool]] = {}
    for each in findings:
        finding = each.finding
        entries = statements.get((finding.statement, finding.operator), [])
        if repair := _repair(context, each.diagnostic.rule, finding, entries):
            repair = replace(repair, safe=repair.safe and not finding.assumptions)
            for step in repair.steps:
                needed_by.setdefault(step, {})[registrant_of(finding.statement, finding.operator)] = (
                    repair.safe
                )
        repairs.append(repair)
    sharing = Sharing(context.inventory.plan)
    return [
        repair and _unless_shared(repair, each.finding.statement, sharing, needed_by)
        for repair, each in zip(repairs, findings, strict=True)
    ]


def _repair(context: LintContext, rule: RuleName, finding: Finding, entries: list[Planned]) -> Repair | None:
    defs = [each for each in entries if isinstance(each, PlannedDef)]
    impls = [each for each in entries if isinstance(each, PlannedImpl) and not each.declaration.implicit]
    may_be_misspelt = all(each.kind not in _NO_EVIDENCE for each in finding.assumptions)
    found: list[Repair | None] = []
    match rule:
        case "undeclared-mutation":
            found = [marks.mark(context, finding)]
        case "invalid-schema" | "undefined-class":
            found = [foreign_types.translate(context, each) for each in defs]
        case "invalid-key":
            found = [spelling.correct_key(context, e) for e in entries if key_at(e) == finding.location]
        case "undefined-operator" | "fake-without-def" if may_be_misspelt:
            found = [spelling.correct_kernel(context, each) for each in impls]
        case "undefined-use" if may_be_misspelt and finding.operator:
            found = [spelling.correct_uses(context, finding.operator)]
        case "parameter-mismatch":
            at_fault = (e for e in impls if (f := e.declaration.function) and f.location == finding.subject)
            found = [fakes.add_parameters(context, each) for each in at_fault]
    # One statement can register several times: at several keys, or in several builds.
    if not found or len({each and each.steps for each in found}) > 1:
        return None
    return min(filter(None, found), key=lambda each: each.safe, default=None)


def _unless_shared(
    repair: Repair,
    statement: Location | None,
    sharing: Sharing,
    needed_by: dict[Step, dict[Registrant, bool]],
) -> Repair | None:
    """None if it would change a registration that does not need the same edit."""
    if any(not sharing.registrants(step, statement) <= needed_by[step].keys() for step in repair.steps):
        return None
    # Code that registers nothing can use a constant too.
    is_own = all(
        not isinstance(e, Splice) or (statement and is_inside(e.location, statement)) for e in repair.steps
    )
    return replace(
        repair, safe=repair.safe and is_own and all(all(needed_by[e].values()) for e in repair.steps)
    )
