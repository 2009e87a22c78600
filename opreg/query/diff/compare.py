"""The comparison itself."""

from collections.abc import Iterator

from opreg.dispatcher.operator import Operator
from opreg.query.diff.kernels import KernelComparer
from opreg.query.diff.records import (
    Diff,
    Focus,
    KernelChange,
    LoneOperator,
    OperatorChange,
    SchemaChange,
    Winner,
    WinnerChange,
)
from opreg.query.diff.side import Side
from opreg.query.listing import kernel_keys
from opreg.schema.compatibility import breaking_change

_DEF_FIELDS = {
    "alias_analysis": "alias analysis",
    "python_module": "Python module",
    "structured_delegate": "structured delegate",
}


def compare(old: Side, new: Side, only: Focus | None = None) -> Diff:
    """What turns `old` into `new`."""
    return _Comparison(old, new).result(only)


class _Comparison:
    def __init__(self, old: Side, new: Side) -> None:
        self.old, self.new = old, new
        self.kernels = KernelComparer(old, new)
        self.sources = (old if old.sources else new) if self.kernels.is_build_against_sources else None
        self.has_same_keys = old.dispatcher.base.key_data == new.dispatcher.base.key_data
        self.key_order = old.dispatcher.keys.enum_order | new.dispatcher.keys.enum_order

    def result(self, only: Focus | None) -> Diff:
        old, new = self.old.dispatcher, self.new.dispatcher
        added, removed, changed = {}, {}, []
        for name in sorted(self._names() if only is None else self._names() & only.operators):
            was, now = old.find(name), new.find(name)
            if was and now:
                changed.append(self._operator_change(was, now))
            elif now:
                added[name] = _lone(now, self.new)
            elif was:
                removed[name] = _lone(was, self.old)
        keys = self.key_order if only is None else only.keys
        has_classes = only is None and not self.sources
        return Diff(
            tuple(added),
            tuple(removed),
            tuple(filter(None, changed)),
            tuple(each for each in self._fallback_changes() if each.key in keys),
            added | removed,
            tuple(key for key in new.keys.slots if key in keys and key not in old.keys.enum_order),
            tuple(key for key in old.keys.slots if key in keys and key not in new.keys.enum_order),
            tuple(sorted(new.classes - old.classes)) if has_classes else (),
            tuple(sorted(old.classes - new.classes)) if has_classes else (),
        )

    def _names(self) -> set[str]:
        old, new = self.old.dispatcher, self.new.dispatcher
        if self.sources:
            return set(self.sources.dispatcher.changed_names())
        if old.base == new.base:
            return {*old.changed_names(), *new.changed_names()}
        return {*old.operator_names(), *new.operator_names()}

    def _fallback_changes(self) -> Iterator[KernelChange]:
        old, new = self.old.dispatcher.fallbacks, self.new.dispatcher.fallbacks
        keys = {*old, *new}
        if self.sources:
            keys = {key for key, each in self.sources.dispatcher.fallbacks.items() if not each.builtin}
        for key in sorted(keys, key=self.key_order.__getitem__):
            was, now = ([side[key]] if key in side else [] for side in (old, new))
            if was and now and was[0].builtin != now[0].builtin:
                # One took the other's place, even if nothing but its origin tells them apart.
                yield from self.kernels.changes(None, key, was, [])[0]
                was = []
            yield from self.kernels.changes(None, key, was, now)[0]

    def _operator_change(self, old: Operator, new: Operator) -> OperatorChange | None:
        known_keys = self._keys_that_sources_know(old.name)
        schema = self._schema_change(old, new) if known_keys is None else None
        kernels, replaced = [], set()
        before, after = old.state.kernels, new.state.kernels
        keys = {*before, *after} if known_keys is None else known_keys
        for key in sorted(keys, key=self.key_order.__getitem__):
            changes, is_replaced = self.kernels.changes(
                new.name, key, before.get(key, ()), after.get(key, ()), same_schema=schema is None
            )
            kernels += changes
            if is_replaced:
                replaced.add(key)
        can_move = replaced or not self.has_same_keys or old.state.stale or new.state.stale
        slots = tuple(self._slot_changes(old, new, replaced)) if can_move else ()
        if known_keys is not None:
            slots = tuple(
                slot for slot in slots if any(each and each.key in replaced for each in (slot.old, slot.new))
            )
        properties = () if self.sources else tuple(_property_changes(old, new))
        if schema or properties or kernels or slots:
            return OperatorChange(new.name, schema, properties, tuple(kernels), slots)
        return None

    def _keys_that_sources_know(self, name: str) -> set[str] | None:
        """Of an operator that is defined elsewhere, sources know only their own kernels. None: no limit."""
        operator = self.sources.dispatcher.find(name) if self.sources else None
        if operator is None or (operator.definition and not operator.definition.builtin):
            return None
        return {each.key for each in operator.kernels() if not each.builtin}

    def _schema_change(self, old: Operator, new: Operator) -> SchemaChange | None:
        was, now = (each.definition.schema if each.definition else None for each in (old, new))
        if was == now:
            return None
        if self.sources and self.sources.has_in_another_build(new if self.sources is self.old else old):
            return None
        if old.schema and new.schema:
            reason = breaking_change(old.schema, new.schema)
        else:
            reason = "it has no def any more" if was else None
        return SchemaChange(was, now, reason is not None, reason)

    def _slot_changes(self, old: Operator, new: Operator, replaced: set[str]) -> Iterator[WinnerChange]:
        # A snapshot cannot see which slots are stale.
        stored = not (self.old.is_snapshot or self.new.is_snapshot)
        before, after = self.old.winners(old, stored=stored), self.new.winners(new, stored=stored)
        for key, now in after.items():
            was = before.get(key, now)
            is_other = was != now or (now is not None and now.key in replaced)
            if is_other and key in before and (_is_own(was) or _is_own(now)):
                yield WinnerChange(key, was, now)


def _is_own(winner: Winner | None) -> bool:
    return winner is not None and winner.label != "backend fallback"


def _lone(operator: Operator, side: Side) -> LoneOperator:
    schema = operator.definition.schema if operator.definition else None
    return LoneOperator(schema, tuple(kernel_keys(operator)), side.condition(operator.name))


def _property_changes(old: Operator, new: Operator) -> Iterator[str]:
    was, now = old.definition, new.definition
    if not (was and now):
        return
    yield from (f"gained the tag {tag}" for tag in now.tags if tag not in was.tags)
    yield from (f"lost the tag {tag}" for tag in was.tags if tag not in now.tags)
    for field, noun in _DEF_FIELDS.items():
        if (before := getattr(was, field)) != (after := getattr(now, field)):
            yield f"its {noun} was {before or 'none'}, now {after or 'none'}"
