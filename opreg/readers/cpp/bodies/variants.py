"""Gives up on code that is run for one set of constants after another, and shows nothing new."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from opreg.readers.cpp.bodies.effects import Event
from opreg.readers.cpp.bodies.state import State
from opreg.readers.cpp.bodies.values import UNKNOWN, Value
from opreg.readers.cpp.tokens import Token

MAX_FRUITLESS_STEPS = 6_000
"""What the repeats of one function or statement, on the same arguments, can cost with no new effect."""


class VariantBudget:
    def __init__(self, state: State) -> None:
        self._state = state
        self._spent: Counter[Hashable] = Counter()
        self._seen: dict[Hashable, set[tuple[Event, bool]]] = {}

    def run(
        self, code: Hashable, values: Sequence[Value], token: Token, run: Callable[[], Value | None]
    ) -> Value | None:
        """`values` are what the code is given. Once it is given up, they escape."""
        state, start = self._state, self._state.steps
        # Most code is cheap, and is spared the work of comparing its runs.
        if self._spent[code] < MAX_FRUITLESS_STEPS // 4:
            result = run()
            self._spent[code] += state.steps - start
            return result
        key = code, state.is_dry_run, *(frozenset(m.index for m in state.reachable(each)) for each in values)
        if self._spent[key] > MAX_FRUITLESS_STEPS:
            for value in values:
                state.escape(value, token, "this is compiled in more variants than are read")
            return UNKNOWN
        with state.recording() as found:
            result = run()
        seen = self._seen.setdefault(key, set())
        new = {(event, not witness.assumptions) for event, witness in found.items()} - seen
        self._spent[key] = 0 if new else self._spent[key] + state.steps - start
        seen |= new
        return result
