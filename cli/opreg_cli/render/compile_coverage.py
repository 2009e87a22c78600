"""The operators that `torch.compile` cannot take."""

from collections.abc import Mapping

from opreg.analysis.compile_coverage import CompileCoverage, Outcome, Uncompilable
from opreg.diagnostics import Location, counted
from opreg_cli.page import Cell, Page
from opreg_cli.render.places import location_span, render_branches
from opreg_cli.render.shortening import render_hidden

_MOST_OPERATORS = 20
_HEADINGS: dict[Outcome, str] = {"wrong": "Can give wrong results", "fails": "Cannot be traced"}


def render_compile_coverage(
    page: Page, coverage: CompileCoverage, titles: Mapping[str, Mapping[str, str]], everything: bool
) -> None:
    """`titles` gives the better names of some operators' arguments."""
    page.gap()
    total, blocked = counted(coverage.checked, "operator"), len(coverage.operators)
    summary = f"`torch.compile` cannot take {blocked:,} of {total}"
    page.paragraph(
        (summary if blocked else f"Checked {total}, and found no obstacle to `torch.compile`", "title")
    )
    for outcome, heading in _HEADINGS.items():
        group = [each for each in coverage.operators if _outcome_of(each) == outcome]
        if not group:
            continue
        page.gap()
        page.paragraph((f"{heading}: {len(group):,}", "title"))
        shown = group if everything else group[:_MOST_OPERATORS]
        _render_group(page, {each.name: _reasons(each, titles.get(each.name, {})) for each in shown})
        render_hidden(page, len(group) - len(shown))
    if blocked:
        page.gap()
        page.paragraph(("`opreg rules NAME` explains a reason.", "dim"))
    if any(reason.assumptions for each in coverage.operators for reason in each.reasons):
        page.paragraph(("`?` marks one that rests on an assumption.", "dim"))


def _outcome_of(operator: Uncompilable) -> Outcome:
    """One that cannot be traced runs eagerly, so its other faults do not show yet."""
    return "fails" if any(each.outcome == "fails" for each in operator.reasons) else "wrong"


def _render_group(page: Page, operators: Mapping[str, list[tuple[str, Location]]]) -> None:
    rows: list[list[Cell]] = [
        [("" if index else name, "key"), words, location_span(location)]
        for name, reasons in operators.items()
        for index, (words, location) in enumerate(reasons)
    ]
    if page.fits(rows):
        page.table(rows)
        return
    for name, reasons in operators.items():
        page.line("  ", (name, "key"))
        render_branches(page, reasons, indent=2)


def _reasons(operator: Uncompilable, titles: Mapping[str, str]) -> list[tuple[str, Location]]:
    """Arguments share a row if they have the same fault on the same line."""
    arguments: dict[tuple[str, Location], list[str]] = {}
    for each in operator.reasons:
        rule = each.rule + ("?" if each.assumptions else "")
        named = arguments.setdefault((rule, Location(each.path, each.line)), [])
        named += [titles.get(each.argument, each.argument)] if each.argument else []
    return [(f"{rule}: {', '.join(named)}" if named else rule, at) for (rule, at), named in arguments.items()]
