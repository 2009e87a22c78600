"""The arms of `#if`, and the conditions under which they are compiled."""

from collections.abc import Callable
from functools import cached_property

from opreg.diagnostics import Location
from opreg.model.conditions import Condition, Formula, Guard, all_of, negation

MAX_IF_DEPTH = 64
MAX_ARMS = 200
"""In one `#if` ... `#endif`."""


class Arm:
    """One arm of an `#if`. Most lie in headers and never matter, so its test is evaluated on demand."""

    def __init__(
        self,
        parent: "Arm | None",
        earlier: "tuple[Arm, ...]",
        evaluate: Callable[[], Formula],
        describe: Callable[[], tuple[str, Location]],
    ) -> None:
        self.parent = parent
        self.earlier = earlier
        self.chain: tuple[Arm, ...] = (*chain(parent), self)
        self.else_arm: Arm | None = None
        """The `#else` that directly follows it."""
        self._evaluate = evaluate
        self._describe = describe

    @property
    def first(self) -> "Arm":
        return self.earlier[0] if self.earlier else self

    @cached_property
    def _test(self) -> Formula:
        return self._evaluate()

    @cached_property
    def _fails(self) -> Formula:
        return negation(self._test)

    @cached_property
    def formula(self) -> Formula:
        return all_of([*(arm._fails for arm in self.earlier), self._test])

    @cached_property
    def guard(self) -> Guard:
        text, location = self._describe()
        return Guard(f"{text} of {self.first.guard.text}" if self.earlier else text, self.formula, location)

    @cached_property
    def opposite(self) -> Guard:
        return Guard(f"not {self.guard.text}", negation(self.formula), self.guard.location)

    @property
    def otherwise(self) -> Guard:
        """What holds where neither this arm nor an earlier one is active."""
        return self.else_arm.guard if self.else_arm else self.opposite


def chain(arm: Arm | None) -> tuple[Arm, ...]:
    """The arm and those around it, outermost first."""
    return arm.chain if arm else ()


def within(given: Condition, arm: Arm | None) -> Condition:
    """`given`, and that `arm` is active."""
    guards = (link.guard for link in chain(arm) if link.formula is not True)
    return (*given, *(guard for guard in guards if guard not in given))
