"""A diagnostic together with the statement that it is about."""

from collections.abc import Iterable

from msgspec import Struct

from opreg.diagnostics import Diagnostic, Location
from opreg.loader import Planned
from opreg.model.declarations import Entry


class Suppressible(Struct, frozen=True):
    diagnostic: Diagnostic
    first_line: int
    last_line: int
    """A comment on any of the statement's lines can suppress it."""
    key: str | None = None
    """The statement's dispatch key, which tells an operator's findings apart in a baseline."""


def suppressible(diagnostics: Iterable[Diagnostic], plan: Iterable[Planned]) -> list[Suppressible]:
    by_line: dict[tuple[str, int], list[Planned]] = {}
    for planned in plan:
        if isinstance(planned.declaration, Entry):
            where = planned.declaration.origin.location
            for line in _lines_of(where):
                by_line.setdefault((where.path, line), []).append(planned)
    return [_anchor(each, by_line.get((each.location.path, each.location.line), [])) for each in diagnostics]


def _anchor(diagnostic: Diagnostic, plan: list[Planned]) -> Suppressible:
    own = [planned for planned in plan if planned.operator == diagnostic.operator]
    places = [diagnostic.location, *(planned.declaration.origin.location for planned in own)]
    spans = [_lines_of(place) for place in places]
    keys = {planned.key for planned in own}
    key = keys.pop() if len(keys) == 1 else None
    return Suppressible(diagnostic, min(span[0] for span in spans), max(span[-1] for span in spans), key)


def _lines_of(where: Location) -> range:
    # An end in the first column lies before that line's first character.
    last = where.end_line - (where.end_column == 1)
    return range(where.line, max(where.line, last) + 1)
