"""What an edit changed."""

from collections.abc import Sequence

from opreg import whatif
from opreg.analysis.workbench import EditEffects
from opreg.diagnostics import Diagnostic, Location, counted
from opreg.dispatcher.records import Slot
from opreg.keys import KeyModel
from opreg.query.reasons import folded_keys
from opreg.whatif import Edit, SlotChange
from opreg_cli.page import Cell, Page, Span, comma_list
from opreg_cli.render.operator import slot_name
from opreg_cli.render.places import short_place

_KEYS_COLUMN = 36


def render_effects(page: Page, lead: str, edit: Edit, effects: EditEffects, keys: KeyModel) -> None:
    page.paragraph((edit.summary, "title"), lead)
    if edit.key:
        page.gap()
        alike: dict[tuple[Span, ...], list[str]] = {}
        for change in effects.slots:
            alike.setdefault(_description(change, edit), []).extend(change.keys)
        rows: list[list[Cell]] = [
            [comma_list(folded_keys(slots, keys), "key"), list(lines)] for lines, slots in alike.items()
        ]
        page.entries(rows or [[("no slot has changed", "dim")]], label_width=_KEYS_COLUMN)
    if effects.appeared or effects.resolved:
        page.gap()
    render_findings(page, effects.appeared)
    for each in effects.resolved:
        page.paragraph(each.message, (f"resolved[{each.rule}]: ", "good"))


def render_findings(page: Page, diagnostics: Sequence[Diagnostic]) -> None:
    """An edit has no source line to show."""
    for each in diagnostics:
        place = "" if each.location.path == whatif.PATH else f" ({each.location})"
        page.paragraph(each.message + place, (f"{each.severity}[{each.rule}]: ", each.severity))
        for related in each.related:
            # The library around an edit is on the edit's own line.
            if _place(related.location) != _place(each.location) or related.location.path != whatif.PATH:
                page.paragraph(f"{related.message}: {_place(related.location)}", ("  = ", "dim"), 4)
        if each.help:
            page.paragraph(each.help, ("  = help: ", "note"), 4)


def _place(location: Location) -> str:
    return f"edit {location.line}" if location.path == whatif.PATH else str(location)


def _description(change: SlotChange, edit: Edit) -> tuple[Span, ...]:
    lines: list[Span] = [
        (f"was {_described(change.before)}", "dim"),
        (f"now {_described(change.after)}", "good"),
    ]
    if edit.operator is None:
        lines.append(f"for {counted(len(change.operators), 'operator')}")
    if change.is_stale:
        lines.append(("only in dumps: PyTorch leaves the slot that calls use as it was", "warning"))
    return tuple(lines)


def _described(slot: Slot | None) -> str:
    if slot is None:
        return "empty"
    if slot.is_fallback and slot.registered.builtin:
        return slot_name(slot)
    origin = slot.registered.origin
    is_edit = origin.location.path == whatif.PATH
    place = _place(origin.location) if is_edit else short_place(origin, slot.registered.builtin)
    return f"{slot_name(slot)}, {place}"
