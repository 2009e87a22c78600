"""Adds items to Python's lists of elements, arguments and parameters, in the layout that they have."""

import ast
import warnings
from collections.abc import Sequence

from opreg.diagnostics import TextEdit
from opreg.fixes.texts import NoEditError, Text
from opreg.index.python.nodes import Positioned


def before(text: Text, item: Positioned, new: Sequence[str]) -> TextEdit:
    start, _ = text.span(text.module.location(item))
    indent = _indent_before(text, start)
    separator = ", " if indent is None else f",\n{indent}"
    return text.edit(start, start, "".join(each + separator for each in new))


def after(text: Text, first: Positioned, last: Positioned, new: Sequence[str]) -> TextEdit:
    """After the item that runs from one node to the other."""
    start, end = text.span(text.module.location(first))[0], text.span(text.module.location(last))[1]
    indent, line_end = _indent_before(text, start), text.line_around(end)[1]
    if indent is not None and text.text[end:line_end].partition("#")[0].strip() == ",":
        return text.edit(line_end, line_end, "".join(f"\n{indent}{each}," for each in new))
    if text.text.startswith(",)", end):
        return text.edit(end + 1, end + 1, f" {', '.join(new)}")
    return text.edit(end, end, "".join(f", {each}" for each in new))


def parsed(code: str) -> ast.stmt:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code).body[0]
    except (SyntaxError, RecursionError):
        raise NoEditError from None


def _indent_before(text: Text, offset: int) -> str | None:
    """None unless the line starts there."""
    lead = text.text[text.line_around(offset)[0] : offset]
    return None if lead.strip() else lead
