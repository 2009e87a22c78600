"""Lists of operators and keys."""

from itertools import groupby

from opreg.diagnostics import counted
from opreg.dispatcher.operator import Operator
from opreg.keys import KeyModel
from opreg.query.listing import KeyFacts, kernel_keys
from opreg.query.reasons import folded_keys
from opreg_cli.page import Cell, Page

_NAME_COLUMN = 48
_KEYS_COLUMN = 44


def render_operators(page: Page, operators: list[Operator], only_own: bool, *, unused: bool = False) -> None:
    """One line each, for grep: with inputs, the keys of their kernels; else the schemas."""
    page.gap()
    width = min(max((len(each.name) for each in operators), default=0), _NAME_COLUMN)
    for operator in operators:
        if operator.definition and not only_own:
            page.line((operator.name, "key"), operator.definition.as_written.removeprefix(operator.name))
            continue
        own = [
            key for key in kernel_keys(operator) if not all(k.builtin for k in operator.state.kernels[key])
        ]
        kernels = ", ".join(own or kernel_keys(operator)) or "no kernels"
        lead = f"{operator.name:{width}}  "
        page.paragraph(kernels + ("" if operator.definition else " (no def)"), (lead, "key"), width + 2)
    page.gap()
    scope = " in the inputs; `--all` adds the base's" if only_own else ""
    scope = " that nothing in the inputs calls" if unused else scope
    page.line((counted(len(operators), "operator") + scope, "dim"))


def render_keys(page: Page, keys: list[KeyFacts], model: KeyModel) -> None:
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
            rows.append([(", ".join(folded_keys(members, model)), "key"), fallback or ("none", "dim"), state])
    page.table(rows, first_width=_KEYS_COLUMN)
    page.gap()
    rows = [[("Aliases", "title"), ("Members", "title")]]
    rows += (
        [(each.name, "key"), ", ".join(folded_keys(each.members, model))]
        for each in keys
        if each.kind == "alias"
    )
    page.table(rows)
    page.gap()
    page.paragraph((f"* on every backend: {', '.join(model.data.backends)}", "dim"), "  ", 4)
