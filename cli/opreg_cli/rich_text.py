"""What rich lays out for a `Page`. Text comes and goes with its styles as ANSI codes, and never as markup."""

import re
import sys
from collections.abc import Collection, Sequence
from functools import cache

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from opreg.source.kinds import kind_of

_CODE_THEME = "ansi_light"
"""The terminal's own sixteen colours, which suit its background."""
_GAP = 2
_NARROWEST_FOLD = 14


def table(
    rows: Sequence[Sequence[str]], width: int | None, right: Collection[int], breaks_names: bool
) -> list[str]:
    """Words stay whole, so that a path can be copied. `breaks_names` lifts that for the first column."""
    columns = [list(map(Text.from_ansi, column)) for column in zip(*rows, strict=True)]
    narrowest = list(map(_longest_word, columns))
    if breaks_names:
        narrowest[0] = min(narrowest[0], _NARROWEST_FOLD)
    elif width and len(columns) > 2 and sum(narrowest) + _GAP * (len(columns) - 1) > width:
        stacked = [[*row[:-2], "\n".join(filter(None, row[-2:]))] for row in rows]
        return table(stacked, width, [each for each in right if each < len(columns) - 2], breaks_names)
    grid = Table.grid(padding=(0, _GAP, 0, 0))
    for index, (column, least) in enumerate(zip(columns, narrowest, strict=True)):
        widest = max(cell_len(line) for cell in column for line in cell.plain.split("\n"))
        is_rigid = widest == least or (breaks_names and index > 0)
        grid.add_column(
            justify="right" if index in right else "left", overflow="fold", min_width=least, no_wrap=is_rigid
        )
    for cells in zip(*columns, strict=True):
        grid.add_row(*cells)
    return _lines(grid, width)


def markdown(text: str, width: int) -> list[str]:
    from rich.markdown import Markdown

    return _lines(Markdown(text, code_theme=_CODE_THEME), width)


def highlighted(line: str, path: str) -> str:
    from rich.syntax import Syntax

    syntax = Syntax("", kind_of(path) or "text", theme=_CODE_THEME, background_color="default")
    return "".join(_lines(syntax.highlight(line)[: len(line)], None))


def _longest_word(column: Sequence[Text]) -> int:
    """The first of a cell counts with its indent."""
    words = (word for cell in column for word in re.findall(r"^ *\S+|\S+", cell.plain))
    return max(map(cell_len, words), default=0)


def _lines(renderable: RenderableType, width: int | None) -> list[str]:
    console = _console(width or sys.maxsize)
    with console.capture() as capture:
        console.print(renderable, crop=False)
    return capture.get().splitlines()


@cache
def _console(width: int) -> Console:
    theme = Theme({"markdown.code": "cyan"})
    return Console(width=width, force_terminal=True, color_system="standard", no_color=False, theme=theme)
