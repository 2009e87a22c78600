"""Takes rules out of a suppression, and writes a new one."""

import ast
import re

from opreg.diagnostics import TextEdit
from opreg.fixes.texts import NoEditError, Text
from opreg.index.python.module import nodes_on
from opreg.lint.suppressible import SuppressionSite
from opreg.lint.suppressions import SUPPRESSION
from opreg.model.repairs import DropRules
from opreg.source.kinds import kind_of
from opreg.source.text import UnreadableFileError

_OPENING = re.compile(r"(#+|//+|/\*+)[ \t]*$")
_CLOSING = re.compile(r"[ \t]*\*/")
_NEXT_COMMENT = re.compile(r"\s+(#|//)\s")


def drop(step: DropRules, text: Text) -> TextEdit:
    """With its last rule goes the comment, but for what it says to other tools."""
    code, (first, _) = text.text, text.span(step.location)
    line_start, line_end = text.line_around(first)
    start = code.find(step.comment, first, line_end)
    if start < 0 or not (match := SUPPRESSION.match(code, start)):
        raise NoEditError
    if kept := [each for each in match[1].replace(",", " ").split() if each not in step.rules]:
        return text.edit(*match.span(1), ", ".join(kept))
    end = start + len(step.comment)
    if other := _NEXT_COMMENT.search(code, match.end(), end):
        end = other.start()
    elif step.comment.endswith("\\"):  # In C++ the comment goes on in the next line.
        raise NoEditError
    if opening := _OPENING.search(code, line_start, start):
        if not opening[1].startswith("/*"):
            start = opening.start()
        elif closing := _CLOSING.match(code, end):
            start, end = opening.start(), closing.end()
    before, after = code[line_start:start], code[end:line_end]
    if after.strip():
        joins_words = before[-1:].strip() and after[:1].strip()
        return text.edit(
            start, line_end - len(after.lstrip()) if before[-1:] in " \t" else end, " " * bool(joins_words)
        )
    is_needed = before.strip() or code.endswith("\\\n", 0, line_start) or line_end == len(code)
    return text.edit(line_start + len(before.rstrip()), line_end + (not is_needed), "")


def suppression(place: SuppressionSite, text: Text) -> TextEdit | None:
    """A comment above the statement. None where a line cannot be put there."""
    lines = text.text.split("\n", place.first_line)
    if len(lines) < place.first_line or kind_of(place.path) not in ("c++", "python", "yaml"):
        return None
    *above, line = lines[: place.first_line]
    if above and above[-1].endswith("\\"):
        return None
    start = sum(len(each) + 1 for each in above)
    if _starts_in_a_string(text, place.first_line, start):
        return None
    indent, mark = line[: len(line) - len(line.lstrip())], "//" if kind_of(place.path) == "c++" else "#"
    return text.edit(start, start, f"{indent}{mark} opreg: ignore[{place.rule}]\n")


def _starts_in_a_string(text: Text, line: int, offset: int) -> bool:
    if kind_of(text.path) == "c++":
        return text.is_in_cpp_string(offset)
    try:
        nodes = nodes_on([line], text.module.statements if kind_of(text.path) == "python" else [])
    except UnreadableFileError:
        return True
    return any(
        isinstance(each, ast.Constant | ast.JoinedStr)
        and each.lineno < line
        and re.search("'''|\"\"\"", text.at(text.module.location(each)))
        for each in nodes
    )
