"""Parses a Python file of any release. A syntax error costs its statement, and not the file."""

import ast
import re
import warnings
from itertools import islice

from msgspec import Struct

from opreg.source.text import UnreadableFileError

MAX_TOKENS = 1_000_000
"""In one file, counting the words of comments and strings too. A syntax tree takes 600 bytes for each."""
MAX_REPARSED = 16 * 2**20
"""How many characters are parsed again, in all, to get past a file's syntax errors."""

_TOKEN = re.compile(r"\w+|\S")
_CONTINUES = re.compile(r"\s*(?:[)\]}#]|(?:else|elif|except|finally)\b|$)")
_NO_BLOCK = re.compile(r"expected an indented block after .* on line (\d+)")
_NO_HANDLER = "expected 'except' or 'finally' block"
_TRY = re.compile(r"\s*try\s*:")


class BrokenStatement(Struct, frozen=True):
    """The lines that were left out for a syntax error."""

    first_line: int
    last_line: int
    message: str
    line: int
    column: int
    """Where Python finds the error."""


class Parsed(Struct, frozen=True):
    statements: list[ast.stmt]
    code: str
    """The text that gave them: the file's, less newer syntax and broken statements."""
    broken: tuple[BrokenStatement, ...] = ()


def parse(text: str) -> Parsed:
    """Raises UnreadableFileError if nothing can be made of the file."""
    if len(text) > MAX_TOKENS and next(islice(_TOKEN.finditer(text), MAX_TOKENS, None), None):
        raise UnreadableFileError(f"the file has over {MAX_TOKENS:,} words and symbols")
    if "\0" in text:
        raise UnreadableFileError("the file does not parse as Python: it holds a zero byte")
    try:
        with warnings.catch_warnings(action="ignore"):
            try:
                return Parsed(ast.parse(text).body, text)
            except SyntaxError:
                return _recovered(text)
    except (RecursionError, MemoryError):
        raise UnreadableFileError("the code is nested too deeply") from None


def _recovered(text: str) -> Parsed:
    from opreg.index.python.newer_syntax import Rewritten

    rewritten = Rewritten(text)
    lines = rewritten.code.split("\n")
    broken: list[BrokenStatement] = []
    for _ in range(max(2, MAX_REPARSED // len(text))):
        code = "\n".join(lines)
        try:
            tree = ast.parse(code)
        except SyntaxError as error:
            broken = _cut(lines, error, broken)
        else:
            rewritten.restore_strings(tree)
            return Parsed(tree.body, code, tuple(broken))
    raise UnreadableFileError(f"the file has too many syntax errors, the first in line {broken[0].line}")


def _cut(lines: list[str], error: SyntaxError, broken: list[BrokenStatement]) -> list[BrokenStatement]:
    """Replaces the statement at the error by `pass`. If that was tried, the one around or before it goes."""
    found_at = min(error.lineno or 1, len(lines))
    at = _unfinished_statement(lines, found_at, error.msg) or found_at
    column = max(error.offset or 1, 1) if at == found_at else _indent(lines[at - 1]) + 1
    first = _code_line_before(lines, at + 1, None)
    tried = next((each for each in broken if each.first_line <= first <= each.last_line), None)
    if tried:
        first = _code_line_before(lines, tried.first_line, _indent(lines[tried.first_line - 1]))
    indent = _indent(lines[first - 1]) if first > 1 else 0
    last = max(at, tried.last_line) if tried else at
    while last < len(lines) and (_indent(lines[last]) > indent or _CONTINUES.match(lines[last])):
        if lines[last].strip()[:1].isalpha() and _indent(lines[last]) < indent:
            break  # An `else` of the statement around this one.
        last += 1
    lines[first - 1 : last] = [lines[first - 1][:indent] + "pass", *[""] * (last - first)]
    inside = [each for each in broken if first <= each.first_line <= last]
    cause = inside[0] if inside else BrokenStatement(at, at, error.msg, at, column)
    cut = BrokenStatement(first, last, cause.message, cause.line, cause.column)
    return sorted([cut, *(each for each in broken if each not in inside)], key=lambda each: each.first_line)


def _unfinished_statement(lines: list[str], found_at: int, message: str) -> int | None:
    """Python notices a missing block or handler only at the next statement, which is not at fault."""
    if header := _NO_BLOCK.match(message):
        return int(header[1])
    if message != _NO_HANDLER:
        return None
    for number in range(found_at - 1, 0, -1):
        if _TRY.match(line := lines[number - 1]):
            after = filter(_is_code, (lines[index] for index in range(number, found_at)))
            if not _CONTINUES.match(next((each for each in after if _indent(each) <= _indent(line)), "end")):
                return number
    return None


def _code_line_before(lines: list[str], line: int, deepest: int | None) -> int:
    for number in range(line - 1, 1, -1):
        text = lines[number - 1]
        if _is_code(text) and (deepest is None or _indent(text) <= deepest):
            return number
    return 1


def _is_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
