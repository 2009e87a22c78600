"""Coverage: the matrix, and one backend's summary and to-do list."""

from collections.abc import Sequence
from itertools import groupby

from opreg.diagnostics import counted
from opreg.query.coverage.backend import BackendCoverage, Status, Task
from opreg.query.coverage.matrix import Mark, Matrix, MatrixRow
from opreg_cli.page import Cell, Page, Span, Style

_MOST_ROWS = 40
_MOST_TASKS = 10
_BAR_WIDTH = 60
_CELL_WIDTH = 4
_GAP = "  "
_SEGMENTS: dict[Status, tuple[str, Style, str]] = {
    "kernel": ("#", "good", "has a kernel at this key"),
    "composite": ("=", "key", "is built from other operators"),
    "fallback": ("~", "warning", "runs in the backend's fallback"),
    "missing": (".", "error", "fails"),
}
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


def render_backend(page: Page, coverage: BackendCoverage, scope: Sequence[str], everything: bool) -> None:
    page.gap()
    for gap in coverage.gaps:
        page.paragraph(gap.message, ("warning: ", "warning"))
        page.paragraph(gap.help, ("help: ", "note"))
    page.gap()
    total = len(coverage.operators)
    among = counted(total, "operator") + (f" ({', '.join(scope)})" if scope else "")
    served = total - coverage.counts["missing"]
    page.paragraph((f"{coverage.backend} serves {served:,} of {among}", "title"))
    if total:
        _render_summary(page, coverage)
    if coverage.todo:
        _render_todo(page, coverage, everything)


def _render_summary(page: Page, coverage: BackendCoverage) -> None:
    total = len(coverage.operators)
    page.line("  [", *_bar(coverage.counts, min(_BAR_WIDTH, (page.width or 80) - 4)), "]")
    waiting = sum(row.status == "missing" and bool(row.delegate) for row in coverage.operators)
    rows: list[list[Cell]] = []
    for status, count in coverage.counts.items():
        symbol, style, meaning = _SEGMENTS[status]
        if status == "missing" and waiting:
            meaning += f"; {waiting:,} of these in a structured delegate"
        if count or status != "fallback":
            number = f"{count:{len(f'{total:,}')},}"
            rows.append([(f"{symbol} {status}", style), number, f"{count / total:6.1%}", (meaning, "dim")])
    page.table(rows)


def _bar(counts: dict[Status, int], width: int) -> list[Span]:
    """Whatever occurs gets at least one cell; the largest share absorbs the rounding."""
    total = sum(counts.values())
    cells = {status: max(1, round(width * count / total)) for status, count in counts.items() if count}
    cells[max(cells, key=cells.__getitem__)] += width - sum(cells.values())
    return [(_SEGMENTS[status][0] * size, _SEGMENTS[status][1]) for status, size in cells.items()]


def _render_todo(page: Page, coverage: BackendCoverage, everything: bool) -> None:
    shown = coverage.todo if everything else coverage.todo[:_MOST_TASKS]
    purpose = " to leave the fallback" if not coverage.counts["missing"] else ""
    page.gap()
    page.paragraph((f"To do{purpose}: {counted(len(coverage.todo), 'kernel')}", "title"))
    rows: list[list[Cell]] = [[("write", "dim"), ("unlocks", "dim")]]
    rows += ([(task.name, "key"), f"{len(task.unlocks):7}", _others(task)] for task in shown)
    page.table(rows)
    if hidden := len(coverage.todo) - len(shown):
        page.line((f"  and {hidden:,} more; `--all` lists them", "dim"))


def _others(task: Task) -> str:
    others = [name.partition("::")[2] for name in task.unlocks if name != task.name]
    return ", ".join((["itself"] if others and task.name in task.unlocks else []) + others)


def render_matrix(page: Page, matrix: Matrix, undefined: int, everything: bool) -> None:
    page.gap()
    is_folded = len(matrix.operators) > _MOST_ROWS and not everything
    if matrix.operators:
        rows = _folded(matrix) if is_folded else [(row.name, _marks(row)) for row in matrix.operators]
        _render_grid(page, (*matrix.backends, *_FEATURES), rows)
        page.gap()
        used = {mark for row in matrix.operators for mark in _marks(row)}
        legend = (f"{text} {meaning}" for mark, (text, _, meaning) in _CELLS.items() if mark in used)
        page.paragraph((" | ".join(legend), "dim"), indent=0)
    folding = ", with equal rows folded; `--all` shows each" if is_folded else ""
    page.paragraph((counted(len(matrix.operators), "operator") + folding, "dim"))
    if undefined:
        others = counted(undefined, "operator")
        page.paragraph((f"left out: {others} with kernels and no def in the inputs (`opreg ops`)", "dim"))


def render_not_read(page: Page, not_read: int) -> None:
    if not_read:
        places = counted(not_read, "place")
        page.paragraph((f"{places} could not be read (`opreg load --not-read`), and may add more", "dim"))


def _render_grid(page: Page, titles: Sequence[str], rows: Sequence[tuple[str, Sequence[Mark]]]) -> None:
    """Where names leave too little room, the namespace goes into a heading, and a long name above its row."""
    widths = [max(len(title), _CELL_WIDTH) for title in titles]
    longest = max(len(name) for name, _ in rows)
    room = max(page.width - sum(widths) - len(_GAP) * len(widths), 0) if page.width else longest
    by_namespace = longest > room
    if by_namespace:
        longest = min(room, max(len(name.partition("::")[2]) for name, _ in rows) + len(_GAP))

    def line(name: tuple[str, Style], cells: Sequence[tuple[str, Style]]) -> None:
        if len(name[0]) > longest:
            page.line(name)
            name = "", "plain"
        spans: list[Span] = []
        for (text, style), width in zip((name, *cells), (longest, *widths), strict=True):
            spans += (text, style), " " * (width - len(text)) + _GAP
        page.line(*spans)

    for prefix, group in groupby(rows, lambda row: row[0].partition("::")[0] + "::" if by_namespace else ""):
        page.gap()
        line((prefix, "title"), [(title, "title") for title in titles])
        for name, marks in group:
            line(((_GAP if prefix else "") + name.removeprefix(prefix), "plain"), _cells(marks))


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
        groups.setdefault((row.name.partition("::")[0], _marks(row)), []).append(row.name)
    ordered = sorted(groups.items(), key=lambda group: (group[0][0], -len(group[1])))
    return [
        (min(members, key=len) + (f" +{len(members) - 1:,}" if len(members) > 1 else ""), marks)
        for (_, marks), members in ordered
    ]
