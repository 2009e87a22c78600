"""Lists of operators and keys."""

from itertools import groupby

from opreg.diagnostics import counted
from opreg.dispatcher.operator import Operator
from opreg.keys import KeyModel
from opreg.query.listing import ListedKey, own_kernel_keys
from opreg.query.reasons import folded_keys
from opreg_cli.page import Cell, Page, Styled, comma_list

_KEYS_COLUMN = 44


def render_operators(page: Page, operators: list[Operator], only_own: bool, *, unused: bool = False) -> None:
    """With inputs, the keys of their kernels; else the schemas. In a pipe each is one line, for grep."""
    page.gap()
    if only_own:
        page.entries([[(each.name, "key"), _own_keys(each)] for each in operators], indent=0)
    else:
        for each in operators:
            rest = (
                each.definition.as_written.removeprefix(each.name)
                if each.definition
                else f"  {_own_keys(each)}"
            )
            page.paragraph(Styled(rest, is_list=True), (each.name, "key"), 4)
    page.gap()
    scope = " in the inputs; `--all` adds the base's" if only_own else ""
    scope = " that nothing in the inputs calls" if unused else scope
    page.line((counted(len(operators), "operator") + scope, "dim"))


def _own_keys(operator: Operator) -> str:
    return (", ".join(own_kernel_keys(operator)) or "no kernels") + (
        "" if operator.definition else " (no def)"
    )


def render_keys(page: Page, keys: list[ListedKey], model: KeyModel) -> None:
    page.gap()
    rows: list[list[Cell]] = [
        [("Keys, highest priority first", "title"), ("Fallback", "title"), ("A new thread", "title")]
    ]
    runtime = [each for each in keys if each.kind != "alias"]
    for _, family in groupby(runtime, lambda each: model.bits[each.name] >> model.backend_count):
        groups: dict[tuple[str | None, str | None], list[str]] = {}
        for each in reversed(list(family)):
            groups.setdefault((each.fallback, each.thread), []).append(each.name)
        for (fallback, thread), members in groups.items():
            state = {"included": "includes it", "excluded": "excludes it"}.get(thread or "", "")
            rows.append([comma_list(folded_keys(members, model), "key"), fallback or ("none", "dim"), state])
    page.entries(rows, label_width=_KEYS_COLUMN)
    page.gap()
    rows = [[("Aliases", "title"), ("Members", "title")]]
    rows += (
        [(each.name, "key"), comma_list(folded_keys(each.members, model))]
        for each in keys
        if each.kind == "alias"
    )
    page.entries(rows)
    page.gap()
    page.paragraph((f"* on every backend: {', '.join(model.data.backends)}", "dim"), "  ", 4)
