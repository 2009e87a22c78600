"""A simulated call."""

from opreg.dispatcher.failures import is_refusing_fallback
from opreg.dispatcher.operator import Operator
from opreg.keys import names
from opreg.query.trace import Trace, TraceStep
from opreg_cli.page import Cell, Page, Style
from opreg_cli.render.operator import render_schema, slot_name
from opreg_cli.render.places import short_place

_CONTINUATIONS = {"return": "returns", "redispatch": "redispatches", "recall": "calls afresh"}


def render_trace(page: Page, operator: Operator, trace: Trace) -> None:
    render_schema(page, operator)
    if trace.steps and trace.sources:
        page.gap()
        page.table([[(f"from {name}", "dim"), ", ".join(keys)] for name, keys in trace.sources.items()])
    page.gap()
    # In a narrow terminal the location goes under the kernel, and not beside it.
    rows = _rows(operator, trace, stacked=False)
    page.table(rows if page.fits(rows) else _rows(operator, trace, stacked=True))
    page.gap()
    if trace.message:
        page.paragraph(trace.message, ("error: ", "error"))
        page.paragraph(trace.help or "", ("help: ", "note"))
    else:
        page.paragraph(
            _conclusion(operator, trace.steps[-1]), ("note: ", "note") if trace.warnings else ("ok: ", "good")
        )
    for warning in trace.warnings:
        page.paragraph(warning, ("warning: ", "warning"))


def _rows(operator: Operator, trace: Trace, stacked: bool) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for number, step in enumerate(trace.steps, 1):
        rows += ([("-", "dim"), (each.key, "dim"), (each.reason, "dim")] for each in step.skipped)
        slot = operator.stored_slot(step.key)
        head: list[Cell] = [(str(number), "title"), (step.key, "key")]
        if slot is None:
            rows.append([*head, ("no kernel", "error")])
            continue
        place = short_place(slot.registered.origin, slot.registered.builtin)
        name = f"mode {step.mode}" if step.mode else slot_name(slot)
        action, style = _action(step)
        if stacked:
            rows.append([*head, [(f"{name}: {action}", style), (place, "dim")]])
        else:
            rows.append([*head, name, (place, "dim"), (action, style)])
    return rows


def _action(step: TraceStep) -> tuple[str, Style]:
    if step.then is None:
        return "raises an error", "error"
    text = _CONTINUATIONS[step.then] + (" (assumed)" if step.assumed else "")
    return text, "good" if step.then == "return" else "plain"


def _conclusion(operator: Operator, last: TraceStep) -> str:
    slot = operator.stored_slot(last.key)
    if slot is None or is_refusing_fallback(slot):
        return "the fake mode needs no kernel for an operator that only changes its arguments."
    if last.label == "backend fallback":
        return f"dispatch ends in the {last.key} fallback, as the operator has no kernel there."
    ending = f"dispatch ends in the {last.registered_at} kernel"
    if last.registered_at in (names.COMPOSITE_IMPLICIT, names.COMPOSITE_NESTED):
        return f"{ending}, which calls other operators; each of those is dispatched on its own."
    delegate = operator.definition.structured_delegate if operator.definition else None
    if delegate and last.registered_at == names.COMPOSITE_NON_FUNCTIONAL:
        return f"{ending}, which calls {delegate}."
    return f"{ending}." if last.registered_at == last.key else f"{ending}, which serves {last.key} too."
