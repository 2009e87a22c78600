"""Text for people: styled, fitted to the terminal, and with users' text kept harmless."""

import re
import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

import click

from opreg.diagnostics import Location

Style = Literal["plain", "title", "schema", "dim", "key", "good", "warning", "error", "note"]
"""A `schema` is wrapped only between its arguments."""


class Styled(NamedTuple):
    text: str
    style: Style = "plain"
    link: Location | None = None
    """What a click opens."""


Span = str | tuple[str, Style] | Styled
Cell = Span | list[Span]
"""A list is several lines, one under the other."""

_STYLES: dict[Style, dict[str, Any]] = {
    "title": {"bold": True},
    "schema": {"bold": True},
    "dim": {"dim": True},
    "key": {"fg": "cyan"},
    "good": {"fg": "green"},
    "warning": {"fg": "yellow", "bold": True},
    "error": {"fg": "red", "bold": True},
    "note": {"fg": "blue", "bold": True},
}
BRANCH, LAST_BRANCH = ("|- ", "|  "), ("`- ", "   ")
"""How a branch of a tree starts, and what stands under that. ASCII, as logs are in any encoding."""
_GAP = "  "
_NARROWEST_COLUMN = 14
_INSIDE_AN_ARGUMENT = r"(?<!,)(?<!\)(?= ->)) "
_UNBREAKABLE = "\0"
"""Stands for a space while a text is wrapped. No harmless text holds one."""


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
        self._lines.append("".join(self._painted(_split(span)) for span in spans).rstrip())

    def code(self, lead: Span, text: str, path: str) -> None:
        """A line of the file at `path`, highlighted by its language."""
        if self._colour:
            from opreg_cli.terminal import highlighted

            self._lines.append(self._painted(_split(lead)) + highlighted(harmless(text).rstrip(), path))
        else:
            self.line(lead, text)

    def gap(self) -> None:
        """One empty line, however often it is asked for."""
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def paragraph(self, body: Span, lead: Span = "", indent: int = 2) -> None:
        """`body` after `lead`, wrapped with its later lines indented."""
        lead_width = len(_split(lead).text)
        first, *rest = _wrapped(_split(body), self.width, " " * lead_width, " " * indent)
        self.line(lead, first._replace(text=first.text[lead_width:]))
        for line in rest:
            self.line(line)

    def fits(self, rows: Sequence[Sequence[Cell]], indent: int = 2) -> bool:
        """Whether `table` would need to wrap nothing."""
        widths = [max(map(len, column), default=0) for column in _columns(_cells(rows))]
        return not self.width or indent + sum(
            width + len(_GAP) for width in widths if width
        ) <= self.width + len(_GAP)

    def table(self, rows: Sequence[Sequence[Cell]], indent: int = 2, first_width: int | None = None) -> None:
        """Aligned columns, of which the widest are wrapped until all fit. An empty row is an empty line.

        If that is not enough, the last column goes under the one before it.
        """
        cells = _cells(rows)
        columns = _columns(cells)
        widths = [max(map(len, column), default=0) for column in columns]
        if first_width and widths:
            widths[0] = min(widths[0], first_width)
        if self.width and not _shrink(widths, columns, self.width - indent) and len(widths) > 2:
            self.table([_stacked(row, len(widths) - 2) for row in cells], indent, first_width)
            return
        for row in cells:
            if not row:
                self.gap()
            stacks = [
                [part for span in cell for part in _wrapped(span, width)]
                for cell, width in zip(row, widths, strict=False)
            ]
            for parts in zip_longest(*stacks, fillvalue=_split("")):
                spans: list[Span] = [" " * indent]
                for part, width in zip(parts, widths, strict=False):
                    spans += [part, " " * (width - len(part.text)) + _GAP] if width else []
                self.line(*spans)

    def _painted(self, span: Styled) -> str:
        text, style, link = span
        if not (self._colour and text):
            return text
        text = text if style == "plain" else click.style(text, **_STYLES[style])
        if not (link and self.width):
            return text
        from opreg_cli.terminal import linked

        return linked(text, link)


def _split(span: Span) -> Styled:
    return Styled(harmless(span)) if isinstance(span, str) else Styled(harmless(span[0]), *span[1:])


def _cells(rows: Sequence[Sequence[Cell]]) -> list[list[list[Styled]]]:
    return [[list(map(_split, cell if isinstance(cell, list) else [cell])) for cell in row] for row in rows]


def _columns(cells: list[list[list[Styled]]]) -> list[list[str]]:
    return [[span.text for cell in column for span in cell] for column in zip_longest(*cells, fillvalue=[])]


def _wrapped(span: Styled, width: int | None, first_indent: str = "", indent: str = "") -> list[Styled]:
    text = span.text
    if not width or len(first_indent) + len(text) <= width:
        return [span._replace(text=first_indent + text) if first_indent else span]
    if span.style == "schema":
        text = re.sub(_INSIDE_AN_ARGUMENT, _UNBREAKABLE, text)
    wrapper = textwrap.TextWrapper(
        width, first_indent, indent, break_long_words=False, break_on_hyphens=False
    )
    lines = wrapper.wrap(text) or [first_indent]
    return [span._replace(text=line.replace(_UNBREAKABLE, " ")) for line in lines]


def _stacked(row: list[list[Styled]], column: int) -> list[Cell]:
    """With the cells from `column` on as one."""
    stack: list[Span] = [span for cell in row[column:] for span in cell if span.text]
    return [*(list[Span](cell) for cell in row[:column]), stack] if row else []


def _shrink(widths: list[int], columns: list[list[str]], room: int) -> bool:
    """Narrows the widest column bit by bit, but none below its longest word. Says whether they then fit."""
    room -= len(_GAP) * (sum(map(bool, widths)) - 1)
    words = [[len(word) for text in column for word in text.split(" ")] for column in columns]
    floors = [max([_NARROWEST_COLUMN, *lengths]) for lengths in words]
    while sum(widths) > room:
        flexible = [index for index, width in enumerate(widths) if width > floors[index]]
        if not flexible:
            return False
        widths[max(flexible, key=widths.__getitem__)] -= 1
    return True
