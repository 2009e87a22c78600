"""One operator's state and table."""

from itertools import groupby
from typing import Any

from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Registered, Slot
from opreg.query.reasons import ExplainedSlot, explained_table, folded_keys
from opreg_cli.page import Cell, Page, Span, Styled, comma_list
from opreg_cli.render.places import place_span

_KEYS_COLUMN = 44
_USUAL_KEY_WIDTH = 20
_OWN_KERNEL, _USER_FALLBACK, _BUILTIN_FALLBACK, _EMPTY = range(4)


def render_schema(page: Page, operator: Operator) -> None:
    text = operator.definition.as_written if operator.definition else operator.name
    page.paragraph(Styled(text, "title", is_list=True), indent=4)


def render_state(page: Page, operator: Operator) -> None:
    render_schema(page, operator)
    page.gap()
    page.entries([[(name, "dim"), value] for name, value in _properties(operator).items() if value])
    page.gap()
    keys = operator.base.keys
    by_priority = sorted(operator.kernels(), key=lambda each: -keys.bits.get(each.key, 0))
    rows = [_kernel_row(operator, each) for each in by_priority]
    if page.fits([row[1:] for row in rows], indent=_USUAL_KEY_WIDTH):
        page.entries(rows or [[("no kernels", "warning")]])
    else:
        page.entries([[key, [_joined(convention, name), place]] for key, convention, name, place in rows])
    _render_caveats(page, operator)


def render_table(page: Page, operator: Operator) -> None:
    render_schema(page, operator)
    groups: dict[object, list[ExplainedSlot]] = {}
    for row in explained_table(operator):
        groups.setdefault(_likeness(row), []).append(row)
    rows: list[list[Cell]] = []
    for rank, section in groupby(sorted(groups.values(), key=_interest), _interest):
        rows.append([])
        for group in section:
            keys = folded_keys([row.key for row in group], operator.base.keys)
            rows.append([comma_list(keys, "key" if rank < _BUILTIN_FALLBACK else "dim"), _description(group)])
    page.entries(rows, label_width=_KEYS_COLUMN)
    page.gap()
    page.line(("  * on every backend", "dim"))
    _render_caveats(page, operator)


def slot_name(slot: Slot) -> str:
    name = "fallthrough" if slot.is_fallthrough else slot.registered.kernel.name
    return f"{slot.label} ({name})" if name and not slot.is_ambiguous else slot.label


def operator_json(operator: Operator) -> dict[str, Any]:
    definition = operator.definition
    return {
        "name": operator.name,
        "schema": definition and definition.schema,
        "tags": definition.tags if definition else (),
        "debug": definition and definition.origin.debug,
        "alias_analysis": definition and definition.alias_analysis,
        "python_module": definition and definition.python_module,
        "structured_delegate": definition and definition.structured_delegate,
        "kernels": [
            {
                "key": each.key,
                "active": each is operator.active_kernel(each.key),
                "convention": each.kernel.convention,
                "debug": each.origin.debug,
                "name": each.kernel.name,
                "signature": each.kernel.signature,
                "fake": each.kernel.fake,
                "targets": each.origin.targets,
            }
            for each in operator.kernels()
        ],
        "table": [
            {"key": key, "label": slot.label, "debug": slot.debug, "fallthrough": slot.is_fallthrough}
            for key, slot in operator.table().items()
        ],
        "stale": list(operator.state.stale),
        "order_dependent": operator.state.order_dependent,
    }


def _properties(operator: Operator) -> dict[str, Span | None]:
    definition = operator.definition
    if definition is None:
        return {"defined at": ("nowhere, so it cannot be called", "warning")}
    return {
        "defined at": place_span(definition.origin, definition.builtin, "plain"),
        "tags": ", ".join(definition.tags),
        "alias analysis": None if definition.alias_analysis == "FROM_SCHEMA" else definition.alias_analysis,
        "python module": definition.python_module,
        "delegates to": definition.structured_delegate,
    }


def _kernel_row(operator: Operator, registered: Registered) -> list[Styled]:
    kernel, place = registered.kernel, place_span(registered.origin, registered.builtin)
    convention = f"{kernel.convention} fake" if kernel.fake else kernel.convention
    if registered is (active := operator.active_kernel(registered.key)):
        return [Styled(registered.key, "key"), Styled(convention), Styled(kernel.name or ""), place]
    ours, theirs = registered.origin.targets, active.origin.targets if active else ()
    state = "other target" if ours and theirs and set(ours).isdisjoint(theirs) else "shadowed"
    return [
        *(Styled(text, "dim") for text in (registered.key, f"{state}, {convention}", kernel.name or "")),
        place,
    ]


def _joined(convention: Styled, name: Styled) -> Span:
    return f"{name.text} ({convention.text})" if name.text else convention.text, name.style


def _likeness(row: ExplainedSlot) -> object:
    """Like rows are folded. PyTorch's own kernels need only share a file, and its fallbacks nothing."""
    slot, place = row.slot, None
    if slot and not slot.registered.builtin:
        place = slot.debug
    elif slot and not slot.is_fallback:
        place = slot.registered.origin.location.path
    return slot and slot_name(slot), place, row.reason, row.is_stale and row.stored, row.is_order_dependent


def _description(group: list[ExplainedSlot]) -> list[Span]:
    row, slot = group[0], group[0].slot
    lines: list[Span] = [f"{slot_name(slot) if slot else 'empty'}: {row.reason}"]
    if slot and not (slot.is_fallback and slot.registered.builtin):
        place = place_span(slot.registered.origin, slot.registered.builtin)
        has_one_line = all(other.slot and other.slot.debug == slot.debug for other in group)
        lines.append(place if has_one_line else (place.text.rpartition(":")[0], "dim"))
    if row.is_stale:
        stored = row.stored
        runs = f"the {slot_name(stored)} at {stored.registered.origin.place}" if stored else "no kernel"
        lines.append((f"stale: calls still run {runs}", "warning"))
    if row.is_order_dependent:
        lines.append(("depends on which source file registers first", "warning"))
    return lines


def _interest(group: list[ExplainedSlot]) -> int:
    row = group[0]
    if row.is_stale or (row.slot and not row.slot.is_fallback):
        return _OWN_KERNEL
    if row.slot is None:
        return _EMPTY
    return _BUILTIN_FALLBACK if row.slot.registered.builtin else _USER_FALLBACK


def _render_caveats(page: Page, operator: Operator) -> None:
    state, keys = operator.state, operator.base.keys
    caveats = []
    if stale := [key for key in keys.slots if key in state.stale]:
        caveats.append(
            f"because of the order of registration, calls do not follow the table at "
            f"{', '.join(folded_keys(stale, keys))}."
        )
    if state.order_dependent:
        slots = ", ".join(folded_keys(state.order_dependent, keys))
        caveats.append(f"what runs at {slots} depends on which source file registers first.")
    if state.inconsistent:
        caveats.append("some slot was stale when the snapshot was taken, so calls may not follow the table.")
    for caveat in caveats:
        page.gap()
        page.paragraph(caveat, ("warning: ", "warning"))
