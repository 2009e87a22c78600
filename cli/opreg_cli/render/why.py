"""Pasted errors, explained."""

from collections.abc import Sequence

from opreg.query.why.records import Explanation
from opreg_cli.page import Page


def render_explanations(page: Page, explanations: Sequence[Explanation]) -> None:
    for each in explanations:
        page.gap()
        page.paragraph(each.message, (f"{each.kind.replace('-', ' ')}: ", "error"))
        page.table([[(label, "key"), value] for label, value in each.facts])
        if each.finding:
            page.paragraph(each.finding, ("cause: ", "warning"))
        page.paragraph(each.help, ("help: ", "note"))
