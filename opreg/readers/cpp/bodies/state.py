"""The interpreter's variables, the branch that it is on, and the effects that it has seen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from opreg.readers.cpp.bodies.chains import Frame, Step
from opreg.readers.cpp.bodies.conditions import OTHER, Premise, Premises, Scalar, Symbol, Symbols, distinct
from opreg.readers.cpp.bodies.effects import Effects, Event, Witness
from opreg.readers.cpp.bodies.values import (
    ANY_INDEX,
    SERIALS,
    UNKNOWN,
    Cell,
    Closure,
    Field,
    Memory,
    Option,
    Place,
    Record,
    Value,
    any_of,
    is_tracked,
    joined,
)
from opreg.readers.cpp.tokens import OverLimitError, Token

MAX_STEPS = 150_000
"""The statements, calls and operands that one body can cost."""
MAX_FIELD_DEPTH = 8

_OPPOSITES: tuple[list[Value], ...] = [(0,), (1,)], [(1,), (0,)]
_NUMBERS = "element", "address"
_CHOSEN = "The conditions that choose this argument, and those that lead here, can hold together."

Way = tuple[Premises, Callable[[], Value | None]]
"""A branch: what holds on it, and what runs it. That gives None if the branch does not reach its end."""


class Checkpoint(NamedTuple):
    """A moment to which the variables can be reset."""

    changes: int
    serial: int


class Outcome(NamedTuple):
    changes: dict[Cell, Value]
    value: Value
    premises: Premises


class State:
    def __init__(self, optional: frozenset[int]) -> None:
        self.trusted: frozenset[int] = frozenset()
        """The arguments whose `!` is taken on trust, so that their pointers need not be followed."""
        self.symbols = Symbols(self.spend)
        self.effects = Effects()
        self.frame = Frame()
        self.premises: Premises = {}
        self.assumptions: tuple[str, ...] = ()
        """What is assumed for the function to get this far."""
        self.jumps = 0
        """Counts each `return` and `break`, which tells a branch that jumps from one that throws."""
        self.journal: list[tuple[Cell, Value]] = []
        """Each assignment, with the value before it."""
        self.is_dry_run = False
        self._optional = optional
        self._presence: dict[int, Symbol] = {}
        self.steps = 0

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise OverLimitError(f"{MAX_STEPS:,} steps")

    def content(self, cell: Cell) -> Value:
        if compute := cell.compute:
            # The value belongs to the declaration, where less was known than here.
            cell.compute, premises, self.premises = None, self.premises, {}
            cell.value = compute()
            self.premises = premises
        return cell.value

    def read(self, place: Place) -> Value:
        value = self.content(place.cell)
        for field in place.path:
            value = self.field_of(value, field)
        return self.possible(value)

    def field_of(self, value: Value, field: Field) -> Value:
        found: list[Option] = []
        for option in value:
            if not isinstance(option, Record):
                found.append(self.symbols.field(option, field) if isinstance(option, Symbol) else OTHER)
            elif field == ANY_INDEX or (field not in option.fields and option.is_union):
                found += any_of(list(option.fields.values()))
            elif ANY_INDEX in option.fields and isinstance(field, int):
                found += any_of([option.fields[key] for key in (field, ANY_INDEX) if key in option.fields])
            else:
                found += option.fields.get(field, UNKNOWN)
        return tuple(found)

    def store(self, place: Place, value: Value) -> None:
        cell = place.cell
        self.journal.append((cell, self.content(cell)))
        cell.value = self._with_field(cell.value, place.path[:MAX_FIELD_DEPTH], value)
        if is_tracked(value):
            cell.tracked.add(cell.name)

    def _with_field(self, whole: Value, path: Sequence[Field], value: Value) -> Value:
        if not path:
            return value
        records = [option for option in whole if isinstance(option, Record)] or [Record({})]
        changed = []
        for record in records:
            self.spend(len(record.fields) // 16)
            old = record.fields.get(path[0], ())
            new = self._with_field(old, path[1:], value)
            new = any_of([old, new]) if old and path[0] == ANY_INDEX else new
            changed.append(Record({**record.fields, path[0]: new}, record.type))
        return tuple(changed)

    def possible(self, value: Value) -> Value:
        """Without the options that this branch rules out."""
        if not (self.premises or self._presence):
            return value
        for option in value:
            if isinstance(option, Memory) and not self._can_be(option):
                left = tuple(o for o in value if not isinstance(o, Memory) or self._can_be(o))
                return left or ((0,) if self._is_absent(option) else UNKNOWN)
        return value

    def _is_absent(self, memory: Memory) -> bool:
        presence = self._presence.get(memory.index)
        return presence is not None and (
            self.premises.get(presence) is False or (presence, False) in memory.premises
        )

    def _can_be(self, memory: Memory) -> bool:
        if self._is_absent(memory):
            return False
        decided = self.symbols.decided
        return not memory.premises or all(
            decided(s, self.premises) in (None, truth) for s, truth in memory.premises
        )

    def scalar(self, value: Value) -> Scalar:
        """As an operand. A pointer or an optional tensor stands for whether it is there."""
        if len(value) == 1 and isinstance(value[0], int | Symbol):
            return value[0]
        held = [option for option in value if option != 0]
        if len(held) != 1 or not isinstance(memory := held[0], Memory) or memory.kind in _NUMBERS:
            return OTHER
        if len(value) == 1 and memory.index not in self._optional:
            return self.symbols.named("defined", memory.index)
        return self._presence.setdefault(memory.index, Symbol())

    def constant(self, option: Option) -> int | None:
        """A number, or a condition that this branch has decided."""
        if isinstance(option, Symbol) and self.premises:
            return self.symbols.decided(option, self.premises)
        return option if isinstance(option, int) else None

    def truth(self, value: Value) -> bool | Symbol:
        scalar = self.scalar(value)
        if isinstance(scalar, int):
            return bool(scalar)
        decided = self.symbols.decided(scalar, self.premises)
        return distinct(scalar) if decided is None else decided

    def branch(
        self, ways: Sequence[Way], assumption: Callable[[], str] | None = None, *, are_rivals: bool = False
    ) -> Value | None:
        """Runs each way from the same state. `assumption` is given if only one of them is compiled."""
        start, premises, effects, assumptions = (
            self.checkpoint(),
            self.premises,
            self.effects,
            self.assumptions,
        )
        outcomes, seen, assumed_later = [], [], set(assumptions)
        try:
            for given, run in ways:
                self.premises, self.assumptions, jumps = (
                    {**premises, **given} if given else premises,
                    assumptions,
                    self.jumps,
                )
                self.effects = Effects() if assumption else effects
                if (value := run()) is not None:
                    outcomes.append(self.outcome(start, value))
                    assumed_later.update(self.assumptions)
                if value is not None or jumps != self.jumps:
                    seen.append(self.effects)
                self.undo(start)
        finally:
            self.effects = effects
        has_changes = any(each.changes or is_tracked(each.value) for each in outcomes)
        sentence = (
            assumption()
            if assumption and len(seen) > 1 and (any(seen) or has_changes or len(outcomes) < len(seen))
            else None
        )
        if assumption:
            effects.include_one_of(seen, [sentence] if sentence else [], are_rivals=are_rivals)
        if sentence and len(outcomes) < len(seen):
            assumed_later.add(sentence)
        self.assumptions = tuple(sorted(assumed_later))
        return self.merge(outcomes, premises, sentence)

    def dry_run(self, run: Callable[[], object]) -> set[Event]:
        """What code would do, without keeping any of it."""
        start, saved = (
            self.checkpoint(),
            (self.effects, self.premises, self.assumptions, self.jumps, self.is_dry_run),
        )
        self.effects, self.is_dry_run = Effects(), True
        try:
            run()
            self.undo(start)
            return set(self.effects)
        finally:
            self.effects, self.premises, self.assumptions, self.jumps, self.is_dry_run = saved

    @contextmanager
    def recording(self) -> Iterator[Effects]:
        """Gives the effects of a stretch of code alone. They count for the body as well."""
        outer, self.effects = self.effects, Effects()
        try:
            yield self.effects
        finally:
            outer.include(self.effects)
            self.effects = outer

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(len(self.journal), next(SERIALS))

    def changes(self, start: Checkpoint) -> list[tuple[Cell, Value]]:
        """The assignments since then to variables that existed then."""
        self.spend((len(self.journal) - start.changes) // 8)
        return [each for each in self.journal[start.changes :] if each[0].serial < start.serial]

    def outcome(self, start: Checkpoint, value: Value = ()) -> Outcome:
        if len(self.journal) == start.changes:
            return Outcome({}, value, self.premises)
        return Outcome({cell: cell.value for cell, _ in self.changes(start)}, value, self.premises)

    def undo(self, start: Checkpoint) -> None:
        while len(self.journal) > start.changes:
            cell, before = self.journal.pop()
            cell.value = before

    def merge(
        self, outcomes: Sequence[Outcome], before: Premises, assumption: str | None = None
    ) -> Value | None:
        """Goes on from any of the outcomes."""
        self.premises = outcomes[0].premises if len(outcomes) == 1 else before
        cells = {cell: None for outcome in outcomes for cell in outcome.changes}
        if not cells and all(each.value is outcomes[0].value for each in outcomes):
            return outcomes[0].value if outcomes else None
        if len(outcomes) == 1:
            for cell, value in outcomes[0].changes.items():
                self.store(Place(cell), value)
            return outcomes[0].value
        self.spend(len(cells) * len(outcomes))
        ways = [(each, frozenset(each.premises.items() - before.items())) for each in outcomes]
        for cell in cells:
            values = [(each.changes.get(cell, cell.value), premises) for each, premises in ways]
            self.store(Place(cell), self._as_condition(values) or joined(values, assumption))
        return joined([(each.value, premises) for each, premises in ways], assumption)

    def _as_condition(self, ways: Sequence[tuple[Value, frozenset[Premise]]]) -> Value | None:
        """A flag that is true on one side of an `if`, and false on the other, is that condition."""
        if len(ways) != 2 or [value for value, _ in ways] not in _OPPOSITES or len(ways[0][1]) != 1:
            return None
        (value, ((symbol, truth),)), (_, opposite) = ways
        if opposite != {(symbol, not truth)}:
            return None
        return (symbol if value == (truth,) else self.symbols.negation(symbol),)

    def stepped(self, memory: Memory, token: Token, message: str) -> Memory:
        return replace(memory, step=Step(memory.step, self.frame, token, message))

    def witness(self, memory: Memory) -> Witness:
        return Witness(memory.step, memory.assumptions).assuming(self.assumptions)

    def note(self, event: Event, memory: Memory, token: Token, message: str, *assumed: str) -> None:
        self.effects.add(event, self.witness(self.stepped(memory, token, message)).assuming(assumed))

    @contextmanager
    def assuming(self, *sentences: str) -> Iterator[None]:
        assumptions, self.assumptions = self.assumptions, (*self.assumptions, *sentences)
        yield
        self.assumptions = assumptions

    def write(self, value: Value, token: Token, message: str) -> None:
        for memory in value:
            if isinstance(memory, Memory) and not memory.const:
                if memory.merged:
                    self.note(Event("escapes", memory.index), memory, token, "it or another is written here")
                else:
                    self.note(
                        Event("written", memory.index), memory, token, message, *self.chosen(memory, value)
                    )

    def chosen(self, memory: Memory, value: Value) -> tuple[str, ...]:
        """The assumption, if open conditions make the value this memory rather than something else."""
        presence = self._presence.get(memory.index)
        is_open = any(
            s is not presence and self.symbols.decided(s, self.premises) is None for s, _ in memory.premises
        )
        has_others = any(o != 0 and not (isinstance(o, Memory) and o.index == memory.index) for o in value)
        return (_CHOSEN,) if is_open and has_others else ()

    def escape(self, value: Value, token: Token, message: str) -> None:
        for memory in self.reachable(value):
            if not memory.const and Event("escapes", memory.index) not in self.effects:
                self.note(Event("escapes", memory.index), memory, token, message)

    def reachable(self, value: Value, depth: int = 0) -> Iterator[Memory]:
        """The memory in a value, in its fields, behind its pointers to variables and in its lambdas."""
        for option in self.possible(value) if depth < MAX_FIELD_DEPTH else ():
            if isinstance(option, Memory):
                yield option
            elif isinstance(option, Place):
                yield from self.reachable(self.read(option), depth + 1)
            elif isinstance(option, Record):
                self.spend(1 + len(option.fields) // 8)
                for inner in option.fields.values():
                    if is_tracked(inner):
                        yield from self.reachable(inner, depth + 1)
            elif isinstance(option, Closure):
                for place in option.captured():
                    self.spend()
                    yield from self.reachable(self.read(place), depth + 1)
