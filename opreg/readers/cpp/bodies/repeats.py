"""Passes over a statement that a dispatch macro repeats, once no further copy can do anything new."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec import Struct

from opreg.readers.cpp.bodies.effects import Event
from opreg.readers.cpp.bodies.summaries import CallKey
from opreg.readers.cpp.bodies.syntax.brackets import Span
from opreg.readers.cpp.bodies.syntax.nodes import Name
from opreg.readers.cpp.bodies.values import Scope, Value
from opreg.readers.cpp.bodies.variables import Variables
from opreg.readers.cpp.bodies.variants import VariantBudget

GOES_ON: Value = ()
"""What running a statement gives if the next one is reached. Otherwise it gives None."""


class _Runs(Struct):
    """Those of one statement on the same memory."""

    count: int = 0
    done: set[Event] = set()
    possible: set[Event] | None = None
    """What it does if every constant is unknown."""
    goes_on: bool = False
    has_assigned: bool = False


class Repeats(Variables):
    def __init__(self, optional: frozenset[int]) -> None:
        super().__init__(optional)
        self.variants = VariantBudget(self)
        self._visits: dict[Hashable, int] = {}
        self._runs: dict[Hashable, _Runs] = {}

    @abstractmethod
    def without_jumps(self, run: Callable[[], object]) -> None:
        """Runs code whose `return` and `break` the code around it must not see."""

    @contextmanager
    def in_another_function(self) -> Iterator[None]:
        outer = self._visits, self._runs, self.ignores_constants
        self._visits, self._runs, self.ignores_constants = {}, {}, False
        yield
        self._visits, self._runs, self.ignores_constants = outer

    def repeated(self, written: Span, scope: Scope, run: Callable[[], Value | None]) -> Value | None:
        """Runs a statement. Its copies are known by the place in the macro from which they come."""
        token, code = written.run.tokens[written.start], scope.site.unit.code
        where = token.segment.file, token.start
        self._visits[where] = visits = self._visits.get(where, 0) + 1
        if visits < 2 or self.ignores_constants:
            return run()
        names = sorted(code.among(written, scope.tracked))
        found = (self.lookup(Name(token, (name,)), scope) for name in names)
        values, key = [self.value_of(each) for each in found if each], (where, *names, *code.called(written))
        result = self.variants.run(key, values, token, partial(self._unless_done, key, values, run))
        return None if result is None else GOES_ON

    def _unless_done(
        self, key: Hashable, values: Sequence[Value], run: Callable[[], Value | None]
    ) -> Value | None:
        runs = self._runs.setdefault((key, CallKey(self, values).shape), _Runs())
        if runs.count and runs.possible is None:
            runs.possible = self.dry_run(partial(self._without_constants, run))
        if runs.possible is not None and runs.possible <= runs.done and not runs.has_assigned:
            self.jumps += not runs.goes_on
            return GOES_ON if runs.goes_on else None
        start = self.checkpoint()
        with self.recording() as effects:
            result = run()
        runs.count += 1
        runs.done.update(effects)
        runs.goes_on |= result is not None
        runs.has_assigned |= any(cell.name in cell.tracked for cell, _ in self.changes(start))
        return result

    def _without_constants(self, run: Callable[[], object]) -> None:
        self.ignores_constants = True
        self.without_jumps(run)
        self.ignores_constants = False
