"""A simulated call."""

from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.failures import is_refusing_fallback
from opreg.dispatcher.operator import Operator
from opreg.keys import names
from opreg.query.trace import Trace, TraceStep
from opreg_cli.page import Cell, Page, Style
from opreg_cli.render.operator import render_schema, slot_name
from opreg_cli.render.places import place_span

_CONTINUATIONS = {"return": "returns", "redispatch": "redispatches", "recall": "calls afresh"}
_DECOMPOSING = (names.COMPOSITE_IMPLICIT, names.COMPOSITE_NESTED)
_DECOMPOSING_AT = (names.FUNCTIONALIZE, names.BATCHED, names.LAYER_FRONT)


def render_trace(page: Page, dispatcher: Dispatcher, trace: Trace) -> None:
    render_schema(page, dispatcher.operator(trace.operator))
    if trace.steps and trace.sources:
        page.gap()
        page.entries([[(f"from {name}", "dim"), ", ".join(keys)] for name, keys in trace.sources.items()])
    page.gap()
    # In a narrow terminal the location goes under the kernel, and not beside it.
    rows = _rows(dispatcher, trace, stacked=False)
    page.entries(rows if page.fits(rows) else _rows(dispatcher, trace, stacked=True))
    page.gap()
    if trace.message:
        page.paragraph(trace.message, ("error: ", "error"))
        page.paragraph(trace.help or "", ("help: ", "note"))
    else:
        conclusion = _conclusion(dispatcher.operator(trace.steps[-1].operator), trace)
        page.paragraph(conclusion, ("note: ", "note") if trace.warnings else ("ok: ", "good"))
    for note in trace.notes:
        page.paragraph(note, ("note: ", "note"))
    for warning in trace.warnings:
        page.paragraph(warning, ("warning: ", "warning"))


def _rows(dispatcher: Dispatcher, trace: Trace, stacked: bool) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for number, step in enumerate(trace.steps, 1):
        rows += ([("-", "dim"), (each.key, "dim"), (each.reason, "dim")] for each in step.skipped)
        slot = dispatcher.operator(step.operator).stored_slot(step.key)
        head: list[Cell] = [(str(number), "title"), (step.key, "key")]
        if slot is None:
            rows.append([*head, ("no kernel", "error")])
            continue
        place = place_span(slot.registered.origin, slot.registered.builtin)
        name = f"mode {step.mode}" if step.mode else slot_name(slot)
        action, style = _action(step)
        if stacked:
            rows.append([*head, [(f"{name}: {action}", style), place]])
        else:
            rows.append([*head, name, place, (action, style)])
    return rows


def _action(step: TraceStep) -> tuple[str, Style]:
    if step.then is None:
        return "raises an error", "error"
    if step.continues_in:
        return f"calls {step.continues_in}", "plain"
    text = _CONTINUATIONS[step.then] + (" (assumed)" if step.assumed else "")
    return text, "good" if step.then == "return" else "plain"


def _conclusion(operator: Operator, trace: Trace) -> str:
    last = trace.steps[-1]
    of = "" if operator.name == trace.operator else f" of {operator.name}"
    slot = operator.stored_slot(last.key)
    if slot is None or is_refusing_fallback(slot):
        return "the fake mode needs no kernel for an operator that only changes its arguments."
    if last.label == "backend fallback":
        lacking = operator.name if of else "the operator"
        return f"dispatch ends in the {last.key} fallback, as {lacking} has no kernel there."
    ending = f"dispatch ends in the {last.registered_at} kernel{of}"
    if last.registered_at in _DECOMPOSING or (slot.registered.builtin and last.key in _DECOMPOSING_AT):
        return f"{ending}, which calls other operators; each of those is dispatched on its own."
    return f"{ending}." if last.registered_at == last.key else f"{ending}, which serves {last.key} too."
