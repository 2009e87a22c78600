"""A diagnostic together with the statement that it is about."""

from collections.abc import Iterable

from msgspec import Struct

from opreg.diagnostics import Diagnostic, Location
from opreg.loader import Step
from opreg.model.declarations import Entry


class Anchored(Struct, frozen=True):
    diagnostic: Diagnostic
    first_line: int
    last_line: int
    """A comment on any of the statement's lines can suppress it."""
    key: str | None = None
    """The statement's dispatch key, which tells an operator's findings apart in a baseline."""


def anchored(diagnostics: Iterable[Diagnostic], steps: Iterable[Step]) -> list[Anchored]:
    by_line: dict[tuple[str, int], list[Step]] = {}
    for step in steps:
        if isinstance(step.declaration, Entry):
            where = step.declaration.origin.location
            for line in _lines_of(where):
                by_line.setdefault((where.path, line), []).append(step)
    return [_anchor(each, by_line.get((each.location.path, each.location.line), [])) for each in diagnostics]


def _anchor(diagnostic: Diagnostic, steps: list[Step]) -> Anchored:
    own = [step for step in steps if step.operator == diagnostic.operator]
    places = [diagnostic.location, *(step.declaration.origin.location for step in own)]
    spans = [_lines_of(place) for place in places]
    keys = {step.key for step in own}
    key = keys.pop() if len(keys) == 1 else None
    return Anchored(diagnostic, min(span[0] for span in spans), max(span[-1] for span in spans), key)


def _lines_of(where: Location) -> range:
    # An end in the first column lies before that line's first character.
    last = where.end_line - (where.end_column == 1)
    return range(where.line, max(where.line, last) + 1)
