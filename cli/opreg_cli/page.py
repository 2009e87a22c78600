"""Text for people: styled, fitted to the terminal, and with users' text kept harmless."""

import re
import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, Literal

import click

Style = Literal["plain", "title", "dim", "key", "good", "warning", "error", "note"]
Span = str | tuple[str, Style]
Cell = Span | list[Span]
"""A list is several lines, one under the other."""

_STYLES: dict[Style, dict[str, Any]] = {
    "title": {"bold": True},
    "dim": {"dim": True},
    "key": {"fg": "cyan"},
    "good": {"fg": "green"},
    "warning": {"fg": "yellow", "bold": True},
    "error": {"fg": "red", "bold": True},
    "note": {"fg": "blue", "bold": True},
}
_GAP = "  "
_NARROWEST_COLUMN = 14


def harmless(text: str) -> str:
    """With control characters spelled out, so that no name can move the cursor or start a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def without_workflow_commands(text: str) -> str:
    """CI runners obey a line that starts with `::`, and `##[` anywhere."""
    text = text.replace("##[", "##\\[")
    return re.sub(r"(?m)^([^\S\n]*)::", r"\1\\::", text)


class Page:
    """Collects lines. `width` is None where the reader is not a terminal, and nothing is wrapped."""

    def __init__(self, width: int | None, colour: bool) -> None:
        self.width = width
        self._colour = colour
        self._lines: list[str] = []

    def text(self) -> str:
        return without_workflow_commands("".join(f"{line}\n" for line in self._lines))

    def line(self, *spans: Span) -> None:
        self._lines.append("".join(self._painted(*_split(span)) for span in spans).rstrip())

    def gap(self) -> None:
        """One empty line, however often it is asked for."""
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def paragraph(self, body: Span, lead: Span = "", indent: int = 2) -> None:
        """`body` after `lead`, wrapped with its later lines indented."""
        (text, style), lead_width = _split(body), len(_split(lead)[0])
        first, *rest = _wrapped(text, self.width, " " * lead_width, " " * indent)
        self.line(lead, (first[lead_width:], style))
        for line in rest:
            self.line((line, style))

    def fits(self, rows: Sequence[Sequence[Cell]], indent: int = 2) -> bool:
        """Whether `table` would need to wrap nothing."""
        widths = [max(map(len, column), default=0) for column in _columns(_cells(rows))]
        return not self.width or indent + sum(
            width + len(_GAP) for width in widths if width
        ) <= self.width + len(_GAP)

    def table(self, rows: Sequence[Sequence[Cell]], indent: int = 2, first_width: int | None = None) -> None:
        """Aligned columns, of which the widest are wrapped until all fit. An empty row is an empty line."""
        cells = _cells(rows)
        columns = _columns(cells)
        widths = [max(map(len, column), default=0) for column in columns]
        if first_width and widths:
            widths[0] = min(widths[0], first_width)
        if self.width:
            _shrink(widths, columns, self.width - indent)
        for row in cells:
            if not row:
                self.gap()
            stacks = [
                [(part, style) for text, style in cell for part in _wrapped(text, width)]
                for cell, width in zip(row, widths, strict=False)
            ]
            for parts in zip_longest(*stacks, fillvalue=_split("")):
                spans: list[Span] = [" " * indent]
                for (text, style), width in zip(parts, widths, strict=False):
                    spans += [(text, style), " " * (width - len(text)) + _GAP] if width else []
                self.line(*spans)

    def _painted(self, text: str, style: Style) -> str:
        return click.style(text, **_STYLES[style]) if self._colour and text and style != "plain" else text


def _split(span: Span) -> tuple[str, Style]:
    return (harmless(span), "plain") if isinstance(span, str) else (harmless(span[0]), span[1])


def _cells(rows: Sequence[Sequence[Cell]]) -> list[list[list[tuple[str, Style]]]]:
    return [[list(map(_split, cell if isinstance(cell, list) else [cell])) for cell in row] for row in rows]


def _columns(cells: list[list[list[tuple[str, Style]]]]) -> list[list[str]]:
    return [[text for cell in column for text, _ in cell] for column in zip_longest(*cells, fillvalue=[])]


def _wrapped(text: str, width: int | None, first_indent: str = "", indent: str = "") -> list[str]:
    if not width or len(first_indent) + len(text) <= width:
        return [first_indent + text]
    wrapper = textwrap.TextWrapper(
        width, first_indent, indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(text) or [first_indent]


def _shrink(widths: list[int], columns: list[list[str]], room: int) -> None:
    """Narrows the widest column, a character at a time, but none below its longest word."""
    room -= len(_GAP) * (sum(map(bool, widths)) - 1)
    words = [[len(word) for text in column for word in text.split(" ")] for column in columns]
    floors = [max([_NARROWEST_COLUMN, *lengths]) for lengths in words]
    while sum(widths) > room:
        flexible = [index for index, width in enumerate(widths) if width > floors[index]]
        if not flexible:
            return
        widths[max(flexible, key=widths.__getitem__)] -= 1
