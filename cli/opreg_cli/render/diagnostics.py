"""Diagnostics with their source lines, and what could not be read."""

from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len

from opreg.diagnostics import Diagnostic, Location, counted
from opreg.model.declarations import NotRead
from opreg.schema import OperatorName
from opreg.source.excerpts import SourceLines
from opreg.source.store import FileStore
from opreg_cli.page import Page, Style, Styled, harmless
from opreg_cli.render.places import render_branches

_WIDEST_EXCERPT = 160
_TAB = "    "
_ALWAYS_LISTED = 3
_FOLD_FROM = 10
_NAMED_IN_A_FOLD = 3


def render_diagnostics(page: Page, store: FileStore, diagnostics: Sequence[Diagnostic]) -> None:
    sources = SourceLines(store)
    for diagnostic, *alike in _folded(diagnostics):
        where = diagnostic.location
        margin = " " * len(str(where.line))
        page.gap()
        page.paragraph(
            (diagnostic.message, "title"),
            (f"{diagnostic.severity}[{diagnostic.rule}]: ", diagnostic.severity),
        )
        page.line((f"{margin}--> ", "dim"), Styled(f"{where}:{where.column}", "plain", where))
        if (line := sources.line(where.path, where.line)) is not None:
            _render_excerpt(page, line, where, diagnostic.severity)
        render_branches(page, [(each.message, each.location) for each in diagnostic.related], len(margin) + 1)
        for assumption in diagnostic.assumptions:
            page.paragraph(assumption, (f"{margin} = assumes: ", "dim"), len(margin) + 3)
        if diagnostic.help:
            page.paragraph(diagnostic.help, (f"{margin} = help: ", "note"), len(margin) + 3)
        if fix := diagnostic.fix:
            label = f"{margin} = {'fix' if fix.safe else 'unsafe fix'}: "
            page.paragraph(fix.message, (label, "good"), len(margin) + 3)
        if alike:
            _render_alike(page, alike, margin)


def _folded(diagnostics: Sequence[Diagnostic]) -> list[list[Diagnostic]]:
    """In groups, of which only the first is shown in full. Each error stands alone."""

    def likeness(each: Diagnostic) -> object:
        return each.rule, each.severity, OperatorName.split(each.operator or "").namespace

    counts = Counter(likeness(each) for each in diagnostics if each.severity != "error")
    groups: dict[object, list[Diagnostic]] = {}
    for index, each in enumerate(diagnostics):
        groups.setdefault(likeness(each) if counts[likeness(each)] >= _FOLD_FROM else index, []).append(each)
    return list(groups.values())


def _render_alike(page: Page, alike: Sequence[Diagnostic], margin: str) -> None:
    summary = f"{len(alike):,} more are like this; `--format concise` lists each one"
    page.paragraph(summary, (f"{margin} = ", "dim"), len(margin) + 3)
    first = [(each.operator or each.message, each.location) for each in alike[:_NAMED_IN_A_FOLD]]
    render_branches(page, first, len(margin) + 3)


def render_not_read(page: Page, not_read: Sequence[NotRead], in_full: bool) -> None:
    """A few are listed unasked, as they often say which setting is missing."""
    if not not_read:
        return
    page.gap()
    if not in_full and len(not_read) > _ALWAYS_LISTED:
        page.paragraph(
            f"{counted(len(not_read), 'place')} not read; `--not-read` lists them.", ("note: ", "note")
        )
        not_read = [each for each in not_read if "tool.opreg" in (each.help or "")][:1]
    for each in not_read:
        page.paragraph(f"{each.location}: {each.reason}", ("not read: ", "note"))
        for line in (each.help or "").splitlines():
            page.paragraph(line, "  ", 2)


def tally(diagnostics: Sequence[Diagnostic]) -> tuple[str, Style]:
    """`2 errors, 1 warning`, in the style of the worst."""
    severities: tuple[Style, ...] = ("error", "warning", "note")
    counts = {severity: sum(each.severity == severity for each in diagnostics) for severity in severities}
    found = [severity for severity in severities if counts[severity]]
    words = [counted(counts[severity], severity) for severity in found]
    return ", ".join(words if counts["error"] else ["no errors", *words]), found[0] if found else "good"


def _render_excerpt(page: Page, line: str, where: Location, style: Style) -> None:
    """Of a long line, only the part around the caret."""
    number = str(where.line)
    room = min(page.width or _WIDEST_EXCERPT, _WIDEST_EXCERPT) - len(number) - 3
    start = where.column - 1
    end = (
        where.end_column - 1
        if where.end_line == where.line
        else len(line.rstrip())
        if where.end_line
        else start
    )
    first = max(0, min(start - room // 3, len(line) - room + 3)) if len(line) > room else 0
    lead = "..." if first else ""
    last = len(line) if len(lead) + len(line) - first <= room else first + room - len(lead) - 3
    before, marked = lead + _shown(line[first:start]), _shown(line[start : min(end, last)])
    shown = lead + _shown(line[first:last]) + ("..." if last < len(line) else "")
    page.code((f"{number} | ", "dim"), shown, where.path)
    page.line(
        (f"{' ' * len(number)} | ", "dim"), " " * cell_len(before), ("^" * max(cell_len(marked), 1), style)
    )


def _shown(text: str) -> str:
    return harmless(text.replace("\t", _TAB))
