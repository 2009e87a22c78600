"""The values of string literals, and where each character of a value is written."""

import re
from collections.abc import Iterator

from opreg.readers.cpp.tokens import Token, Tokens
from opreg.source.literals import Piece, Pieces

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|[0-7]{1,3}|.)", re.DOTALL)
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v", "\n": ""}

_Run = tuple[str, Token, int | None]
"""A part of a value, the token that gives it, and its offset in that token's file if it is written there."""


def stringized(tokens: Tokens) -> str:
    """The literal that `#` makes of a macro's argument."""
    text = "".join(
        " " * (index > 0 and _follows_space(token)) + token.text for index, token in enumerate(tokens)
    )
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def value_of(literals: Tokens) -> str:
    """The value of adjacent literals."""
    return "".join(text for token in literals for text, _ in _literal_parts(token.text))


def pieces_of(literals: Tokens) -> Pieces:
    """Where the parts of that value are written. What PyTorch's macros or the build add has no piece."""
    pieces: list[Piece] = []
    offset = 0
    for text, token, start in (run for literal in literals for run in _runs(literal)):
        file = token.segment.file
        if text and start is not None and file.exists:
            piece = Piece(offset, file.location(start, start + len(text)), token.call is not None)
            if pieces and _continues(pieces[-1], piece):
                offset_before = pieces.pop().offset
                location = file.location(start - (offset - offset_before), start + len(text))
                piece = Piece(offset_before, location, piece.in_macro)
            pieces.append(piece)
        offset += len(text)
    return tuple(pieces)


def _continues(earlier: Piece, later: Piece) -> bool:
    first, second = earlier.location, later.location
    adjoins = (first.path, first.line, first.end_column) == (second.path, second.line, second.column)
    return adjoins and earlier.end == later.offset and earlier.in_macro == later.in_macro


def _runs(literal: Token) -> Iterator[_Run]:
    if literal.stringized is None:
        for text, start in _literal_parts(literal.text):
            yield text, literal, None if start is None or literal.pasted else literal.start + start
        return
    for index, token in enumerate(literal.stringized):
        if index and _follows_space(token):
            is_written = token.segment.file.text[token.start - 1] == " "
            yield " ", token, token.start - 1 if is_written else None
        for part in token.before_pasting():
            is_written = part.stringized is None and "\n" not in part.text
            yield part.text, part, part.start if is_written else None


def _follows_space(token: Token) -> bool:
    return token.segment.file.code[token.start - 1].isspace()


def _literal_parts(literal: str) -> Iterator[tuple[str, int | None]]:
    """The parts of a literal's value, each with its offset in the literal if one line holds it as it is."""
    position, end = literal.index('"') + 1, len(literal) - 1
    if literal[: position - 1].endswith("R"):
        position = literal.find("(") + 1
        for number, line in enumerate(literal[position : literal.rfind(")")].split("\n")):
            if number:
                yield "\n", None
            yield line, position
            position += len(line) + 1
        return
    for escape in _ESCAPE.finditer(literal, position, end):
        yield literal[position : escape.start()], position
        yield _unescaped(escape[1]), None
        position = escape.end()
    yield literal[position:end], position


def _unescaped(escape: str) -> str:
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    if len(escape) > 1:
        return chr(int(escape[1:], 16)).encode(errors="replace").decode()
    return _SIMPLE_ESCAPES.get(escape, escape)
