"""Coverage as a matrix of operators and backends."""

from collections.abc import Sequence
from itertools import groupby

from opreg.diagnostics import counted
from opreg.query.coverage.matrix import Mark, Matrix, MatrixRow
from opreg.schema import local_name, namespace_of
from opreg_cli.page import Cell, Page, Style, comma_list

_MOST_ROWS = 40
_CELLS: dict[Mark, tuple[str, Style, str]] = {
    "kernel": ("yes", "good", "own kernel"),
    "composite": ("comp", "key", "composite"),
    "fallback": ("fall", "warning", "fallback"),
    "partial": ("some", "warning", "on some backends"),
    "fallthrough": ("skip", "plain", "fallthrough"),
    "unneeded": ("n/a", "dim", "not needed"),
    "missing": ("-", "error", "none"),
}
_FEATURES = ("fake", "autograd", "autocast")


def render_matrix(page: Page, matrix: Matrix, undefined: int, everything: bool) -> None:
    page.gap()
    is_folded = len(matrix.operators) > _MOST_ROWS and not everything
    if matrix.operators:
        rows = _folded(matrix) if is_folded else [(row.name, _marks(row)) for row in matrix.operators]
        _render_grid(page, (*matrix.backends, *_FEATURES), rows)
        page.gap()
        used = {mark for row in matrix.operators for mark in _marks(row)}
        legend = [f"{text} = {meaning}" for mark, (text, _, meaning) in _CELLS.items() if mark in used]
        page.paragraph(comma_list(legend, "dim"), indent=0)
    folding = "; `+N` stands for more with that row, and `--all` shows each" if is_folded else ""
    page.paragraph((counted(len(matrix.operators), "operator") + folding, "dim"))
    if undefined:
        others = counted(undefined, "operator")
        page.paragraph((f"left out: {others} with kernels and no def in the inputs (`opreg ops`)", "dim"))


def render_not_read(page: Page, not_read: int) -> None:
    if not_read:
        places = counted(not_read, "place")
        page.paragraph((f"{places} could not be read (`opreg load --not-read`), and may add more", "dim"))


def _render_grid(page: Page, titles: Sequence[str], rows: Sequence[tuple[str, Sequence[Mark]]]) -> None:
    """Where names leave too little room, their namespaces go into headings."""
    heads: list[Cell] = [(title, "title") for title in titles]
    grid: list[list[Cell]] = [["", *heads]]
    grid += ([name, *_cells(marks)] for name, marks in rows)
    if page.fits(grid, indent=0):
        # Nothing has to wrap, and rich would take over a second for all of PyTorch's operators.
        page.entries(grid, indent=0)
        return
    grid = []
    for namespace, group in groupby(rows, lambda row: namespace_of(row[0])):
        grid += [[], [(f"{namespace}::", "title"), *heads]]
        grid += ([f"  {local_name(name)}", *_cells(marks)] for name, marks in group)
    page.table(grid, indent=0, breaks_names=True)


def _marks(row: MatrixRow) -> tuple[Mark, ...]:
    return (*row.backends.values(), row.fake, row.autograd, row.autocast)


def _cells(marks: Sequence[Mark]) -> list[tuple[str, Style]]:
    """Most operators rightly do nothing under autocast, so that lack is not shown as a fault."""
    *others, autocast = marks
    cells = [_CELLS[mark][:2] for mark in others]
    return [*cells, (_CELLS[autocast][0], "dim") if autocast == "missing" else _CELLS[autocast][:2]]


def _folded(matrix: Matrix) -> list[tuple[str, tuple[Mark, ...]]]:
    groups: dict[tuple[str, tuple[Mark, ...]], list[str]] = {}
    for row in matrix.operators:
        groups.setdefault((namespace_of(row.name), _marks(row)), []).append(row.name)
    ordered = sorted(groups.items(), key=lambda group: (group[0][0], -len(group[1])))
    return [
        (min(members, key=len) + (f" +{len(members) - 1:,}" if len(members) > 1 else ""), marks)
        for (_, marks), members in ordered
    ]
