"""The operators that `torch.compile` cannot take."""

from opreg.analysis.compile_coverage import CompileCoverage, Outcome, Reason, Uncompilable
from opreg.diagnostics import Location, counted
from opreg_cli.page import Cell, Page
from opreg_cli.render.places import location_span

_MOST_OPERATORS = 20
_HEADINGS: dict[Outcome, str] = {"wrong": "Can give wrong results", "fails": "Cannot be traced"}


def render_compile_coverage(page: Page, coverage: CompileCoverage, everything: bool) -> None:
    page.gap()
    total, blocked = counted(coverage.checked, "operator"), len(coverage.operators)
    summary = f"`torch.compile` cannot take {blocked:,} of {total}"
    page.paragraph(
        (summary if blocked else f"Nothing was found that keeps `torch.compile` from {total}", "title")
    )
    for outcome, heading in _HEADINGS.items():
        group = [each for each in coverage.operators if _outcome_of(each) == outcome]
        if not group:
            continue
        page.gap()
        page.paragraph((f"{heading}: {len(group):,}", "title"))
        shown = group if everything else group[:_MOST_OPERATORS]
        page.table([row for each in shown for row in _rows(each)])
        if hidden := len(group) - len(shown):
            page.line((f"  and {hidden:,} more; `--all` lists them", "dim"))
    if blocked:
        page.gap()
        page.paragraph(
            ("`opreg rules NAME` explains a reason, and `?` marks one that rests on an assumption.", "dim")
        )


def _outcome_of(operator: Uncompilable) -> Outcome:
    """One that cannot be traced runs eagerly, so its other faults do not show yet."""
    return "fails" if any(each.outcome == "fails" for each in operator.reasons) else "wrong"


def _rows(operator: Uncompilable) -> list[list[Cell]]:
    names = [operator.name, *[""] * (len(operator.reasons) - 1)]
    return [[(name, "key"), *_cells(reason)] for name, reason in zip(names, operator.reasons, strict=True)]


def _cells(reason: Reason) -> list[Cell]:
    rule = reason.rule + ("?" if reason.assumptions else "")
    return [
        f"{rule} ({reason.argument})" if reason.argument else rule,
        location_span(Location(reason.path, reason.line)),
    ]
