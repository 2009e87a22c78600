"""One operator: its def, its kernel stacks, and its two tables."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from opreg.dispatcher.base import Base
from opreg.dispatcher.records import Definition, OperatorState, Registered, Slot
from opreg.dispatcher.table import compute_slot
from opreg.keys import names
from opreg.schema import Schema, parse_name, parse_printed, parse_schema


class Operator:
    """An operator's entry in a dispatcher. It exists from its first registration to its last.

    PyTorch dumps a table that it recomputes, and calls through a stored one, of which each change
    refreshes only some slots. The stored table is kept here as its differences from the other.
    """

    def __init__(
        self, name: str, state: OperatorState, base: Base, fallbacks: Mapping[str, Registered]
    ) -> None:
        self.name = name
        self.state = state
        self.base = base
        self.derived: dict[Any, Any] = {}
        """Values computed from the def and the tables; emptied whenever those change."""
        self._fallbacks = fallbacks
        self._schema: Schema | None = None

    def __repr__(self) -> str:
        return f"<operator {self.name}>"

    @property
    def definition(self) -> Definition | None:
        return self.state.definition

    @property
    def schema(self) -> Schema | None:
        if self._schema is None and (definition := self.definition):
            if definition.written:
                grammar = frozenset(self.base.rules.grammar)
                parsed = parse_schema(definition.written, is_class=lambda _: True, grammar=grammar)
            else:
                parsed = parse_printed(definition.schema)
            self._schema = parsed.with_name(parse_name(self.name))
        return self._schema

    def structured_delegate(self, key: str) -> str | None:
        """The operator that the kernel in this slot only forwards to, if it is PyTorch's generated one."""
        slot = self.stored_slot(key)
        is_generated = slot is not None and slot.registered.key == names.COMPOSITE_NON_FUNCTIONAL
        return self.definition.structured_delegate if self.definition and is_generated else None

    def active_kernel(self, key: str) -> Registered | None:
        stack = self.state.kernels.get(key)
        return stack[-1] if stack else None

    def kernels(self) -> list[Registered]:
        """Every kernel in the order of PyTorch's dump: by key, newest first."""
        stacks = self.state.kernels
        ordered = sorted(stacks, key=self.base.keys.enum_order.__getitem__)
        return [registered for key in ordered for registered in reversed(stacks[key])]

    def slot(self, key: str) -> Slot | None:
        """The recomputed slot, which PyTorch's dump shows."""
        return compute_slot(key, self.state.kernels, self._fallbacks, self.base.keys)

    def stored_slot(self, key: str) -> Slot | None:
        """The slot that a call really runs."""
        return self.state.stale[key] if key in self.state.stale else self.slot(key)

    def table(self) -> dict[str, Slot]:
        """The filled slots of the recomputed table, lowest priority first."""
        return {key: slot for key in self.base.keys.slots if (slot := self.slot(key))}

    def set_definition(self, definition: Definition | None, schema: Schema | None = None) -> None:
        self.state.definition = definition
        self._schema = schema
        self.derived.clear()

    def add_kernel(self, registered: Registered) -> None:
        with self._changing(registered.key):
            self.state.kernels.setdefault(registered.key, []).append(registered)
        if registered.keyless:
            self.state.stale.clear()

    def remove_kernel(self, registered: Registered) -> None:
        stacks = self.state.kernels
        with self._changing(registered.key):
            remaining = [other for other in stacks.pop(registered.key, ()) if other is not registered]
            if remaining:
                stacks[registered.key] = remaining

    def refresh(self, key: str) -> None:
        """Recompute the stored slots that PyTorch does after a change at `key`."""
        self.derived.clear()
        if self.state.stale:
            for slot in self.base.slots_refreshed_by(key):
                self.state.stale.pop(slot, None)

    @contextmanager
    def _changing(self, key: str) -> Iterator[None]:
        # Only the implicit composite's slots depend on keys other than their own and their aliases.
        at_risk = set(self.state.stale)
        if names.COMPOSITE_IMPLICIT in self.state.kernels:
            at_risk.update(self.base.keys.aliases[names.COMPOSITE_IMPLICIT])
        if key in self.base.rules.inert_aliases:
            at_risk.update(self.base.keys.aliases[key])
        if at_risk:
            at_risk.difference_update(self.base.slots_refreshed_by(key))
        stored = {slot: self.stored_slot(slot) for slot in sorted(at_risk)}
        yield
        self.state.stale = {slot: kept for slot, kept in stored.items() if kept != self.slot(slot)}
        self.derived.clear()
