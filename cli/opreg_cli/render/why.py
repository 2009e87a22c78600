"""Pasted errors, explained."""

from collections.abc import Sequence

from opreg.query.why.records import Explanation
from opreg_cli.page import Page


def render_explanations(page: Page, explanations: Sequence[Explanation]) -> None:
    for each in explanations:
        page.gap()
        page.paragraph(each.message, (f"{each.kind.replace('-', ' ')}: ", "error"))
        page.entries([[(label, "key"), value] for label, value in each.facts])
        if each.finding:
            page.paragraph(each.finding, ("cause: ", "warning"))
        page.paragraph(each.help, ("help: ", "note"))


def render_not_recognised(page: Page, is_empty: bool) -> None:
    page.gap()
    if is_empty:
        page.line("not recognised: the text is empty")
        help = "PyTorch writes to standard error, which a pipe carries only after `2>&1`."
    else:
        page.line("not recognised")
        help = (
            "`why` knows PyTorch's errors and warnings about operators and their registration; give it whole."
        )
    page.paragraph(help, ("help: ", "note"))
