"""Where the characters of a string's value stand in the source."""

from bisect import bisect_right

from msgspec import Struct

from opreg.diagnostics import Location


class Piece(Struct, frozen=True, array_like=True, gc=False):
    """A run of a string's value that one line of a file holds letter for letter."""

    offset: int
    """Where the run starts in the value."""
    location: Location
    in_macro: bool = False
    """It stands in a macro's body, which other statements may use too."""

    @property
    def end(self) -> int:
        return self.offset + self.location.end_column - self.location.column


Pieces = tuple[Piece, ...]
"""In the order of the value. What an escape or a computation gives has no piece."""


def span_of(pieces: Pieces, start: int, end: int) -> Location | None:
    """Where `value[start:end]` is written, if its first character is. Else None.

    The span ends with the first piece if the last character is not written further on in the same file.
    """
    first, last = _piece_at(pieces, start), _piece_at(pieces, max(start, end - 1))
    if first is None:
        return None
    head = first.location
    if (
        last is None
        or last.in_macro != first.in_macro
        or last.location.path != head.path
        or last.location < head
    ):
        last, end = first, first.end
    column, tail = head.column + start - first.offset, last.location
    return Location(head.path, head.line, column, tail.line, tail.column + max(end, start + 1) - last.offset)


def _piece_at(pieces: Pieces, offset: int) -> Piece | None:
    index = bisect_right(pieces, offset, key=lambda piece: piece.offset)
    return pieces[index - 1] if index and offset < pieces[index - 1].end else None
