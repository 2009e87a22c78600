"""One backend's summary and to-do list."""

from collections.abc import Sequence

from opreg.diagnostics import counted, first_few
from opreg.query.coverage.backend import BackendCoverage, Task, Verdict
from opreg.schema import local_name
from opreg_cli.page import Cell, Page, Span, Style
from opreg_cli.render.shortening import render_hidden

_MOST_TASKS = 10
_MOST_NAMED = 3
_BAR_WIDTH = 60
_SEGMENTS: dict[Verdict, tuple[str, Style, str]] = {
    "runs": ("#", "good", "has a kernel, or was observed to call only what has one"),
    "unobserved": ("?", "key", "is a composite whose calls are not known"),
    "fallback": ("~", "warning", "depends on the backend's fallback, which may only raise"),
    "blocked": ("=", "warning", "calls an operator that is missing"),
    "missing": (".", "error", "fails"),
}


def render_backend(page: Page, coverage: BackendCoverage, scope: Sequence[str], everything: bool) -> None:
    page.gap()
    hidden = coverage.out_of_sight
    # With even the basics out of sight, a to-do list would be all that the backend has.
    is_withheld = hidden and not everything and coverage.is_bare
    for gap in filter(None, [hidden, *(() if is_withheld else coverage.gaps)]):
        page.paragraph(gap.message, ("warning: ", "warning"))
        page.paragraph(gap.help, ("help: ", "note"))
    page.gap()
    total = len(coverage.operators)
    among = counted(total, "operator") + (f" ({', '.join(scope)})" if scope else "")
    if is_withheld:
        seen = f"{coverage.backend} has a kernel in sight for {coverage.counts['kernel']:,} of {among}"
        page.paragraph((seen, "title"))
        page.paragraph(("`--all` judges it as if it had no others", "dim"))
        return
    if coverage.observed:
        headline = f"is known to run {coverage.verdicts['runs']:,}"
    else:
        headline = (
            f"has a kernel or a composite for {coverage.counts['kernel'] + coverage.counts['composite']:,}"
        )
    page.paragraph((f"{coverage.backend} {headline} of {among}", "title"))
    if total:
        _render_summary(page, coverage)
    if coverage.todo:
        _render_todo(page, coverage, everything)


def _render_summary(page: Page, coverage: BackendCoverage) -> None:
    total = len(coverage.operators)
    page.line("  [", *_bar(coverage.verdicts, min(_BAR_WIDTH, (page.width or 80) - 4)), "]")
    waiting = sum(row.status == "missing" and bool(row.delegate) for row in coverage.operators)
    rows: list[list[Cell]] = []
    for verdict, count in coverage.verdicts.items():
        symbol, style, meaning = _SEGMENTS[verdict]
        if verdict == "missing" and waiting:
            meaning += f"; {waiting:,} of these in a structured delegate"
        if count:
            rows.append(
                [(f"{symbol} {verdict}", style), f"{count:,}", f"{count / total:.1%}", (meaning, "dim")]
            )
    page.table(rows, right=(1, 2))


def _bar(counts: dict[Verdict, int], width: int) -> list[Span]:
    """Whatever occurs gets at least one cell; the largest share absorbs the rounding."""
    total = sum(counts.values())
    cells = {status: max(1, round(width * count / total)) for status, count in counts.items() if count}
    cells[max(cells, key=cells.__getitem__)] += width - sum(cells.values())
    return [(_SEGMENTS[status][0] * size, _SEGMENTS[status][1]) for status, size in cells.items()]


def _render_todo(page: Page, coverage: BackendCoverage, everything: bool) -> None:
    shown = coverage.todo if everything else coverage.todo[:_MOST_TASKS]
    purpose = "" if coverage.verdicts["missing"] or coverage.verdicts["blocked"] else " to leave the fallback"
    page.gap()
    page.paragraph((f"To do{purpose}: {counted(len(coverage.todo), 'kernel')}, the most used first", "title"))
    has_calls = any(task.calls for task in shown)
    has_others = any(map(_needing, shown))
    titles = (
        "write",
        "calls" if has_calls else "models" if coverage.observed else "",
        "needed by" * has_others,
    )
    rows: list[list[Cell]] = [[(title, "dim") for title in titles]]
    for task in shown:
        use = f"{task.calls:,}" if has_calls else f"{task.models / 100:.0%}"
        rows.append([(task.name, "key"), use if titles[1] else "", _needing(task)])
    page.table(rows, right=(1,) if titles[1] else ())
    render_hidden(page, len(coverage.todo) - len(shown))


def _needing(task: Task) -> str:
    """Other operators: those that only forward to it, then the shortest names, which are the best known."""
    others = [name for name in task.needed_by if name != task.name]
    others.sort(key=lambda name: (name not in task.unlocks, len(name)))
    return first_few(list(map(local_name, others)), _MOST_NAMED)
