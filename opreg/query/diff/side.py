"""One side of a comparison, and how much it can know."""

from contextlib import suppress

from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.operator import Operator
from opreg.loader.build import Build
from opreg.loader.planning import key_of, name_of
from opreg.model.declarations import Entry
from opreg.query.diff.records import Winner
from opreg.schema import OperatorName, SchemaError, format_signature, parse_printed

Winners = dict[str, Winner | None]


class Side:
    def __init__(
        self, dispatcher: Dispatcher, *, is_snapshot: bool = False, sources: Build | None = None
    ) -> None:
        self.dispatcher = dispatcher
        self.is_snapshot = is_snapshot
        self.sources = sources
        """How its inputs loaded, if they hold source files."""
        self._winners: dict[frozenset[str], Winners] = {}
        self._conditions: dict[tuple[str | None, str | None], str] = {}
        for planned in sources.registered if sources else ():
            if isinstance(planned.declaration, Entry):
                name = name_of(planned)
                guards = " and ".join(f"`{guard.text}`" for guard in planned.declaration.condition)
                self._conditions[str(name) if name else None, key_of(planned)] = guards

    def condition(self, operator: str | None, key: str | None = None) -> str | None:
        """What guards a def (no key), a kernel, or a fallback (no operator)."""
        return self._conditions.get((operator, key)) or None

    def has_in_another_build(self, operator: Operator) -> bool:
        """Whether some `#if` arm of the sources gives this other dispatcher's operator its schema."""
        wanted = operator.schema and format_signature(operator.schema)
        for planned in (
            self.sources.inventory.defs.get(OperatorName.split(operator.name), ()) if self.sources else ()
        ):
            with suppress(SchemaError):
                if format_signature(parse_printed(planned.declaration.schema)) == wanted:
                    return True
        return False

    def winners(self, operator: Operator, *, stored: bool) -> Winners:
        """What fills each slot. Unless one is stale, cached by the keys that have kernels."""
        if stored and operator.state.stale:
            return self._computed(operator, stored=True)
        shape = frozenset(operator.state.kernels)
        if shape not in self._winners:
            self._winners[shape] = self._computed(operator, stored=False)
        return self._winners[shape]

    def _computed(self, operator: Operator, *, stored: bool) -> Winners:
        slot_at = operator.stored_slot if stored else operator.slot
        return {
            key: Winner(slot.label, slot.registered.key) if (slot := slot_at(key)) else None
            for key in self.dispatcher.keys.slots
        }
