"""Where the characters of a schema, a name or a key stand in the file that is being read."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator

from opreg.diagnostics import Location
from opreg.index.python.module import PythonModule
from opreg.readers.python.core.values import LiteralText, Spelling, Value
from opreg.source.literals import Piece, Pieces, span_of

_OPENING = re.compile(r"""(\w*)('''|\"\"\"|'|")""")
_LINE = re.compile(r"(?P<run>[^\n]+)|\n")
_RUN_OR_ESCAPE = re.compile(
    r"""(?P<run>[^\\\n]+)|\n|\\(?:\n|[\\'"abfnrtv]|[0-7]{1,3}|x..|u.{4}|U.{8}|N\{[^}]*\})|(?P<backslash>\\)"""
)


def pieces_of(text: Value, module: PythonModule) -> Pieces:
    spellings = text.spellings if isinstance(text, LiteralText) else ()
    return tuple(
        Piece(each.offset + offset, module.line_index.location(start, end), each.in_wrapper)
        for each in spellings
        if each.module is module
        for offset, start, end in _runs(each)
    )


def location_of(text: Value, module: PythonModule) -> Location | None:
    """Of a whole string, unless a wrapper spells it."""
    pieces = tuple(each for each in pieces_of(text, module) if not each.in_macro)
    return span_of(pieces, 0, len(text)) if isinstance(text, str) else None


def _runs(spelling: Spelling) -> Iterator[tuple[int, int, int]]:
    """For each run that a line holds letter for letter: its offset in the value, and its span."""
    module, node = spelling.module, spelling.node
    where, index = module.location(node), module.line_index
    start, end = index.offset(where.line, where.column), index.offset(where.end_line, where.end_column)
    if isinstance(node, ast.arg):
        yield 0, start, start + len(node.arg)
        return
    source, value = module.text[start:end], str(node.value)
    if value and "\n" not in value and source.count(value) == 1:
        # This also finds the fixed parts of an f-string, to which Python 3.11 gives no span of their own.
        yield 0, start + source.index(value), start + source.index(value) + len(value)
        return
    runs, length = [], 0
    for token_start, token in _string_tokens(source):
        if not (opening := _OPENING.match(token)):
            return
        pattern = _LINE if "r" in opening[1].lower() else _RUN_OR_ESCAPE
        for part in pattern.finditer(token, opening.end(), len(token) - len(opening[2])):
            if part.lastgroup:
                runs.append((length, start + token_start + part.start(), start + token_start + part.end()))
            length += len(part[0]) if part.lastgroup else part[0] != "\\\n"
    if length == len(value):
        yield from runs


def _string_tokens(source: str) -> Iterator[tuple[int, str]]:
    """The adjacent literals of one expression, each with its offset."""
    starts = [-1, *(match.end() for match in re.finditer("\n", source))]
    try:
        for token in tokenize.generate_tokens(io.StringIO(f"({source})").readline):
            if token.type == tokenize.STRING:
                yield starts[token.start[0] - 1] + token.start[1], token.string
    except (tokenize.TokenError, SyntaxError):
        return
