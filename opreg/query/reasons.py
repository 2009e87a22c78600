"""An operator's table, with the reason for each slot."""

from collections.abc import Sequence

from msgspec import Struct

from opreg.diagnostics import listed
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Slot
from opreg.dispatcher.table import composite_blockers
from opreg.keys import KeyModel, names


class ExplainedSlot(Struct, frozen=True):
    key: str
    slot: Slot | None
    reason: str
    stored: Slot | None
    """What calls really run. It differs from `slot` where that is stale."""
    is_order_dependent: bool

    @property
    def is_stale(self) -> bool:
        return self.stored != self.slot


def explained_table(operator: Operator) -> list[ExplainedSlot]:
    """Every slot, the empty ones too, lowest priority first."""
    rows = []
    for key in operator.base.keys.slots:
        slot = operator.slot(key)
        stored = operator.state.stale.get(key, slot)
        is_order_dependent = key in operator.state.order_dependent
        rows.append(ExplainedSlot(key, slot, _reason(operator, key, slot), stored, is_order_dependent))
    return rows


def _reason(operator: Operator, key: str, slot: Slot | None) -> str:
    blockers = composite_blockers(key, operator.state.kernels, operator.base.keys)
    if slot and slot.label == "kernel":
        return "registered here"
    if slot and slot.is_ambiguous:
        return f"the composite and the kernel at {listed(blockers)} both claim it"
    if slot is None or slot.is_fallback:
        reason = "no kernel applies" if slot else "no kernel and no fallback"
    else:
        reason = f"from {slot.registered.key}"
    if blockers and (slot is None or slot.label in ("backend fallback", "autograd kernel")):
        displacing = (
            "a kernel for its backend"
            if names.COMPOSITE_EXPLICIT not in blockers
            else names.COMPOSITE_EXPLICIT
        )
        return f"{reason}; {displacing} displaces the composite"
    return reason


def folded_keys(keys: Sequence[str], model: KeyModel) -> list[str]:
    """Keys for people: `Sparse*` for every backend's, and `Sparse* (but CPU)` where a few are missing."""
    present = set(keys)
    folded: dict[str, str] = {}
    for prefix in model.data.per_backend.values():
        missing = [backend for backend in model.data.backends if prefix + backend not in present]
        if prefix and len(missing) * 2 < model.backend_count:
            name = f"{prefix}*" + (f" (but {', '.join(missing)})" if missing else "")
            folded.update((prefix + backend, name) for backend in model.data.backends)
    return list(dict.fromkeys(folded.get(key, key) for key in keys))
