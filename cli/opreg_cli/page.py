"""Text for people: styled, fitted to the terminal, and with users' text kept harmless."""

import os
import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

import click
from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location

Style = Literal["plain", "title", "dim", "key", "good", "warning", "error", "note"]


class Styled(Struct, frozen=True):
    text: str
    style: Style = "plain"
    link: Location | None = None
    """What a click opens."""
    is_list: bool = False
    """It wraps only between its items, which for a schema are the arguments and the result."""


Span = str | tuple[str, Style] | Styled
Cell = Span | list[Span]
"""A list is several lines, one under the other."""
Rows = Sequence[Sequence[Cell]]
"""An empty row is an empty line, and an empty column takes no room."""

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
_INSIDE_AN_ITEM = r"(?<!,)(?<!\)(?= ->)) | (?=[^][]{0,40}\])"
_UNBREAKABLE = "\ue000"
"""Stands for a space while a text is wrapped. It is not printable, so no harmless text holds one."""


def harmless(text: str) -> str:
    """With control characters spelled out, so that no name can move the cursor or start a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def without_workflow_commands(text: str) -> str:
    """CI runners obey a line that starts with `::`, and `##[` anywhere."""
    text = text.replace("##[", "##\\[")
    return re.sub(r"(?m)^([^\S\n]*)::", r"\1\\::", text)


def comma_list(items: Sequence[str], style: Style = "plain") -> Styled:
    return Styled(", ".join(items), style, is_list=True)


def joints(count: int) -> list[tuple[str, str]]:
    """How each branch of a tree starts, and what stands under that. ASCII, as logs are in any encoding."""
    return [("`- ", "   ") if number == count else ("|- ", "|  ") for number in range(1, count + 1)]


class Page:
    """Collects lines. `width` is None where the reader is not a terminal, and nothing is wrapped.

    Importing rich adds a quarter to a warm `dispatch` or `dump-state`, so those keep to `line`, `paragraph`
    and `entries`, which do without it.
    """

    def __init__(self, width: int | None, colour: bool) -> None:
        self.width = width
        self._colour = colour
        self._lines: list[str] = []

    def text(self) -> str:
        return without_workflow_commands("".join(f"{line}\n" for line in self._lines))

    def line(self, *spans: Span) -> None:
        self._add(*map(_styled, spans))

    def gap(self) -> None:
        """One empty line, however often it is asked for."""
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def paragraph(self, body: Span, lead: Span = "", indent: int = 2) -> None:
        """`body` after `lead`, wrapped with its later lines indented."""
        start = _styled(lead)
        first, *rest = _wrapped(_styled(body), self.width, " " * len(start.text), " " * indent)
        self._add(start, replace(first, text=first.text[len(start.text) :]))
        for line in rest:
            self._add(line)

    def fits(self, rows: Rows, indent: int = 2) -> bool:
        """Whether these would stand side by side with nothing wrapped."""
        widths = _widths(_cells(rows))
        return not self.width or indent + sum(widths) + len(_GAP) * (len(widths) - 1) <= self.width

    def entries(self, rows: Rows, indent: int = 2, label_width: int | None = None) -> None:
        """Labels and their descriptions, as in `--help`: a label that is too long stands above its row."""
        cells = _cells(rows)
        widths = _widths(cells)
        if label_width and widths:
            widths[0] = min(widths[0], label_width, self.width * 9 // 20 if self.width else label_width)
        if self.width and widths:
            room = self.width - indent - sum(widths[1:-1]) - len(_GAP) * (len(widths) - 1)
            words = (word for row in cells if row for span in row[-1] for word in span.text.split())
            kept = max(max(map(len, words), default=0), min(widths[-1], room // 3))
            widths[0] = min(widths[0], max(room - kept, _NARROWEST_COLUMN))
            widths[-1] = max(room - widths[0], _NARROWEST_COLUMN) if widths[1:] else room
        for row in cells:
            if row:
                self._entry(row, widths, Styled(" " * indent))
            else:
                self.gap()

    def table(
        self, rows: Rows, indent: int = 2, *, right: Collection[int] = (), breaks_names: bool = False
    ) -> None:
        """Any column may wrap. If that is not enough, the last goes under the one before it."""
        from opreg_cli import rich_text

        texts = [
            ["\n".join(self._painted(_glued(span)) for span in cell) for cell in row] for row in _cells(rows)
        ]
        count = max(map(len, texts), default=0)
        if count:
            full = [row or [""] * count for row in texts]
            lines = rich_text.table(full, self.width and self.width - indent, right, breaks_names)
            self._add_drawn(" " * indent + line.replace(_UNBREAKABLE, " ") for line in lines)

    def code(self, lead: Span, text: str, path: str) -> None:
        """A line of the file at `path`, highlighted by its language."""
        if self._colour:
            from opreg_cli.rich_text import highlighted

            self._lines.append(self._painted(_styled(lead)) + highlighted(harmless(text).rstrip(), path))
        else:
            self.line(lead, text)

    def markdown(self, text: str) -> None:
        """Of opreg's own. Only a terminal gets it laid out."""
        from opreg_cli.rich_text import markdown

        self._add_drawn(markdown(text, self.width) if self.width else text.splitlines())

    def _entry(self, row: list[list[Styled]], widths: list[int], margin: Styled) -> None:
        stacks = [
            [line for span in cell for line in _wrapped(span, width)]
            for cell, width in zip(row, widths, strict=True)
        ]
        if any(len(line.text) > widths[0] for line in stacks[0]):
            for line in stacks[0]:
                self._add(margin, line)
            stacks[0] = []
        for parts in zip_longest(*stacks, fillvalue=Styled("")):
            gaps = (
                Styled(" " * (width - len(part.text)) + _GAP)
                for part, width in zip(parts, widths, strict=True)
            )
            self._add(margin, *(each for pair in zip(parts, gaps, strict=True) for each in pair))

    def _add(self, *spans: Styled) -> None:
        self._lines.append("".join(map(self._painted, spans)).rstrip())

    def _add_drawn(self, lines: Iterable[str]) -> None:
        """rich pads its lines, and always colours them."""
        for line in lines:
            if plain := click.unstyle(line).rstrip():
                self._lines.append(line.rstrip() if self._colour else plain)
            else:
                self.gap()

    def _painted(self, span: Styled) -> str:
        if not (self._colour and span.text):
            return span.text
        text = span.text if span.style == "plain" else click.style(span.text, **_STYLES[span.style])
        return _linked(text, span.link) if span.link and self.width else text


def _linked(text: str, place: Location) -> str:
    """An OSC 8 hyperlink, unless the file is elsewhere: in a revision, or on PyTorch's build machine."""
    if not os.path.isfile(place.path):
        return text
    return f"\x1b]8;;{Path(place.path).absolute().as_uri()}#{place.line}\x1b\\{text}\x1b]8;;\x1b\\"


def _styled(span: Span) -> Styled:
    if isinstance(span, Styled):
        return replace(span, text=harmless(span.text))
    return Styled(harmless(span)) if isinstance(span, str) else Styled(harmless(span[0]), span[1])


def _cells(rows: Rows) -> list[list[list[Styled]]]:
    """Each row that is not empty gets a cell for each column that is not."""
    cells = [[list(map(_styled, cell if isinstance(cell, list) else [cell])) for cell in row] for row in rows]
    used = [index for index, width in enumerate(_widths(cells)) if width]
    return [[row[index] if index < len(row) else [] for index in used] if row else [] for row in cells]


def _widths(cells: list[list[list[Styled]]]) -> list[int]:
    columns = zip_longest(*cells, fillvalue=[])
    return [max((len(span.text) for cell in column for span in cell), default=0) for column in columns]


def _glued(span: Styled) -> Styled:
    return replace(span, text=re.sub(_INSIDE_AN_ITEM, _UNBREAKABLE, span.text)) if span.is_list else span


def _wrapped(span: Styled, width: int | None, first_indent: str = "", indent: str = "") -> list[Styled]:
    if not width or len(first_indent) + len(span.text) <= width:
        return [replace(span, text=first_indent + span.text)]
    wrapper = textwrap.TextWrapper(
        width, first_indent, indent, break_long_words=False, break_on_hyphens=False
    )
    lines = wrapper.wrap(_glued(span).text) or [first_indent]
    return [replace(span, text=line.replace(_UNBREAKABLE, " ")) for line in lines]
