"""PyTorch's rules for which kernel fills a slot."""

from collections.abc import Mapping

from opreg.dispatcher.records import Label, Registered, Slot
from opreg.keys import KeyModel, names

Stacks = Mapping[str, list[Registered]]

_EXPLICIT_COMPOSITES = (names.COMPOSITE_NON_FUNCTIONAL, names.COMPOSITE_EXPLICIT)
_LAST_RESORTS: tuple[tuple[str, Label], ...] = (
    (names.AUTOGRAD, "autograd kernel"),
    (names.BATCHED_DECOMPOSITION, "batched kernel"),
)


def compute_slot(
    key: str, stacks: Stacks, fallbacks: Mapping[str, Registered], keys: KeyModel
) -> Slot | None:
    """The first rule that applies wins. A fallthrough counts as a kernel in every one."""
    if key in stacks:
        return Slot("kernel", stacks[key][-1])
    for alias in _EXPLICIT_COMPOSITES:
        if alias in stacks and (key == names.UNDEFINED or keys.in_alias(key, alias)):
            return Slot("default backend kernel", stacks[alias][-1])
    if names.COMPOSITE_NESTED in stacks and keys.in_alias(key, names.COMPOSITE_NESTED):
        return Slot("nested kernel", stacks[names.COMPOSITE_NESTED][-1])
    if _implicit_composite_covers(key, stacks, keys):
        composite = stacks[names.COMPOSITE_IMPLICIT][-1]
        blockers = composite_blockers(key, stacks, keys)
        if key == names.AUTOGRAD_OTHER and set(blockers) - {names.COMPOSITE_EXPLICIT}:
            return Slot("ambiguous autogradother", composite)
        if not blockers:
            return Slot("math kernel", composite)
    for alias, label in _LAST_RESORTS:
        if alias in stacks and keys.in_alias(key, alias):
            return Slot(label, stacks[alias][-1])
    return Slot("backend fallback", fallbacks[key]) if key in fallbacks else None


def composite_blockers(key: str, stacks: Stacks, keys: KeyModel) -> list[str]:
    """The keys whose kernels keep the operator's CompositeImplicitAutograd kernel out of this slot."""
    if not _implicit_composite_covers(key, stacks, keys):
        return []
    backends = keys.autograd_backend_bits.get(key, 0)
    return [
        other
        for other in stacks
        if other == names.COMPOSITE_EXPLICIT or (other not in keys.aliases and keys.has(backends, other))
    ]


def _implicit_composite_covers(key: str, stacks: Stacks, keys: KeyModel) -> bool:
    alias = names.COMPOSITE_IMPLICIT
    return alias in stacks and (key == names.UNDEFINED or keys.in_alias(key, alias))
