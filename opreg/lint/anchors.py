"""Ties each finding to the statements that it is about."""

from collections.abc import Iterable, Iterator

from opreg.diagnostics import Location, RuleName
from opreg.lint.catalog import spec_of
from opreg.lint.certainty import is_note_for_unread_code
from opreg.lint.engine import Judged
from opreg.lint.suppressible import Suppressible, SuppressionSite
from opreg.loader.planning import Planned, key_of, name_of
from opreg.model.declarations import Entry
from opreg.schema import OperatorName

_ByLine = dict[tuple[str, int, OperatorName | None], list[Planned]]


def anchored(findings: Iterable[Judged], plan: Iterable[Planned]) -> Iterator[Suppressible]:
    by_line: _ByLine = {}
    for planned in plan:
        if isinstance(planned.declaration, Entry):
            for line in _lines_of(planned.location):
                by_line.setdefault((planned.location.path, line, name_of(planned)), []).append(planned)
    for each in findings:
        finding, rule = each.finding, each.diagnostic.rule
        spots = (rule, finding.statement or finding.location), (rule, finding.location), *finding.replaces
        places = dict.fromkeys(_place(*spot, finding.operator, by_line) for spot in spots)
        keeps_severity = is_note_for_unread_code(spec_of(rule).severity, finding.assumptions)
        yield Suppressible(each.diagnostic, tuple(places), keeps_severity)


def _place(
    rule: RuleName, where: Location, operator: OperatorName | None, by_line: _ByLine
) -> SuppressionSite:
    """It takes in all of the operator's statements that touch its first line."""
    own = by_line.get((where.path, where.line, operator), [])
    spans = [_lines_of(each) for each in (where, *(planned.location for planned in own))]
    first, last = min(span[0] for span in spans), max(span[-1] for span in spans)
    keys = set(map(key_of, own))
    return SuppressionSite(rule, where.path, first, last, keys.pop() if len(keys) == 1 else None)


def _lines_of(where: Location) -> range:
    # An end in the first column lies before that line's first character.
    last = where.end_line - (where.end_column == 1)
    return range(where.line, max(where.line, last) + 1)
