"""From a change in a schema or a name to the places where its characters are written."""

from opreg.diagnostics import Location
from opreg.loader.planning import PlannedForOperator
from opreg.loader.positions import text_of
from opreg.model.repairs import Splice


def splices_for(planned: PlannedForOperator, start: int, end: int, new: str) -> list[Splice] | None:
    """None unless all that changes is written letter for letter, outside any macro's or wrapper's body.

    What is inserted joins the character before it, if there is one.
    """
    text = text_of(planned)
    first, last = (start, end) if start < end else (start - 1, start) if start else (0, 1)
    pieces = [each for each in planned.declaration.pieces if each.offset < last and first < each.end]
    covered = sum(min(each.end, last) - max(each.offset, first) for each in pieces)
    if covered != last - first or any(each.in_macro for each in pieces):
        return None
    return [
        Splice(
            each.location,
            text[each.offset : each.end],
            max(start, each.offset) - each.offset,
            min(end, each.end) - each.offset,
            new if each is pieces[0] else "",
        )
        for each in pieces
    ]


def is_inside(part: Location, statement: Location) -> bool:
    return part.path == statement.path and statement.line <= part.line <= statement.end_line
