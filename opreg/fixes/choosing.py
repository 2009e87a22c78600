"""Which fixes can be made together."""

from collections.abc import Iterable

from opreg.diagnostics import Diagnostic, Fix, TextEdit
from opreg.source.lines import overlap


def due(diagnostics: Iterable[Diagnostic], *, unsafe: bool) -> list[Fix]:
    """The fixes to make now. Suppressions go last, as another fix can make one needed."""
    offered = [(each.rule, each.fix) for each in diagnostics if each.fix and (unsafe or each.fix.safe)]
    return [fix for rule, fix in offered if rule != "unused-suppression"] or [fix for _, fix in offered]


def compatible(fixes: Iterable[Fix]) -> list[TextEdit]:
    """The edits, each once, of those that collide with no earlier one.

    An unsafe fix can take in safe ones, so it goes first.
    """
    edits: dict[TextEdit, None] = {}
    by_line: dict[tuple[str, int], list[TextEdit]] = {}
    for fix in sorted(fixes, key=lambda each: each.safe):
        new = [each for each in fix.edits if each not in edits]
        if not any(
            _collide(each, other) for each in new for line in _lines(each) for other in by_line.get(line, ())
        ):
            for each in new:
                edits[each] = None
                for line in _lines(each):
                    by_line.setdefault(line, []).append(each)
    return list(edits)


def _lines(edit: TextEdit) -> list[tuple[str, int]]:
    where = edit.location
    return [(where.path, line) for line in range(where.line, where.end_line + 1)]


def _collide(one: TextEdit, other: TextEdit) -> bool:
    """Of two that start at one place, neither is known to come first."""
    ours, theirs = one.location, other.location
    return overlap(ours, theirs) or (ours.line, ours.column) == (theirs.line, theirs.column)
