"""A call that really ran."""

from typing import Any

import numpy as np

from opreg.diagnostics import Location, Origin, counted
from opreg.dispatcher.operator import Operator
from opreg.query.run import Run, plain
from opreg.runtime.recording import Event
from opreg.runtime.tensor import Tensor, tensors_in
from opreg.runtime.tensor_classes import NestedTensor
from opreg_cli.page import Cell, Page, Span
from opreg_cli.render.operator import render_schema
from opreg_cli.render.places import short_place

_STEP_FIELDS = ("key", "label", "debug", "assumed", "mode", "kernel", "operator", "depth")
_MOST_EVENTS_OF_A_FAILURE = 24


def run_json(run: Run) -> dict[str, Any]:
    steps = [event for event in run.events if event.kind == "step"]
    return {
        "operator": run.operator,
        "steps": [{field: getattr(step, field) for field in _STEP_FIELDS} for step in steps],
        "events": run.events,
        "outcome": run.outcome,
        "result": plain(run.result),
        "tensors": [tensor.describe() for tensor in tensors_in(run.result)],
        "written": plain(run.written),
        "gradients": plain(run.gradients),
        "message": run.message,
        "help": run.help,
        "warnings": run.warnings,
    }


def render_run(page: Page, operator: Operator, run: Run) -> None:
    render_schema(page, operator)
    page.gap()
    events, half = run.events, _MOST_EVENTS_OF_A_FAILURE // 2
    rows = [_row(event) for event in events]
    if run.message and len(rows) > _MOST_EVENTS_OF_A_FAILURE:
        rows[half:-half] = [[(f"... {counted(len(rows) - 2 * half, 'step')}", "dim")]]
    page.table(rows)
    page.gap()
    for warning in run.warnings:
        page.paragraph(warning, ("warning: ", "warning"))
    if run.message is None:
        _render_value(page, ("result: ", "good"), run.result)
        for name, value in run.written.items():
            if value is not run.result:
                _render_value(page, (f"{name} is now: ", "good"), value)
        for name, gradient in run.gradients.items():
            _render_value(page, (f"gradient of {name}: ", "good"), gradient)
        return
    first, *rest = run.message.split("\n")
    page.paragraph(first, ("error: ", "error"))
    for line in rest:
        page.line("  | ", line)
    if run.help:
        page.paragraph(run.help, ("help: ", "note"))


def _row(event: Event) -> list[Cell]:
    # A table wraps its cells at spaces and drops them there, so the indent is drawn.
    indent = "| " * min(event.depth, 8)
    place: Span = (short_place(Origin(Location(""), label=event.debug or ""), event.builtin), "dim")
    if event.kind != "step":
        what = event.tensor or event.kernel or ""
        return [(indent + event.kind, "note"), event.operator, what, place]
    return [(f"{indent}{event.key}", "key"), event.operator, _what_ran(event), place]


def _what_ran(step: Event) -> Span:
    if step.label is None:
        return ("no kernel", "error")
    if step.mode:
        return f"mode {step.mode}"
    name = step.kernel or ("stand-in" if step.assumed else None)
    return f"{step.label} ({name})" if name else step.label


def _render_value(page: Page, lead: Span, value: Any) -> None:
    first, *rest = _text(value).split("\n")
    page.line(lead, first)
    for line in rest:
        page.line("  ", line)


def _text(value: Any) -> str:
    if isinstance(value, Tensor):
        if not value.has_data:
            return value.describe()
        parts = value.unbind() if isinstance(value, NestedTensor) else [value]
        data = "\n".join(np.array2string(part.detach().numpy(), separator=", ") for part in parts)
        return value.describe() + ("\n" if "\n" in data else " = ") + data
    if isinstance(value, list | tuple) and any(True for _ in tensors_in(value)):
        return "\n".join([counted(len(value), "value"), *map(_text, value)])
    return repr(value.item() if isinstance(value, np.generic) else value)
