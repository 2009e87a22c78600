"""The arms of `#if`, and reading one piece of code once for each way in which they can go."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeVar

from opreg.diagnostics import Location
from opreg.model.conditions import Condition, Formula, Guard, all_of, can_hold, facts_in, negation
from opreg.readers.cpp.tokens import NotUnderstoodError, Token, Tokens

MAX_IF_DEPTH = 64
MAX_ARMS = 200
"""In one `#if` ... `#endif`."""
MAX_CASES = 32
"""How many different forms `#if` can give one statement."""

T = TypeVar("T")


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


class UndecidedError(Exception):
    """The code reads differently inside and outside an arm."""

    def __init__(self, arm: Arm) -> None:
        self.arm = arm


def chain(arm: Arm | None) -> tuple[Arm, ...]:
    return arm.chain if arm else ()


def within(given: Condition, arm: Arm | None) -> Condition:
    """`given`, and that `arm` is active."""
    guards = (link.guard for link in chain(arm) if link.formula is not True)
    return (*given, *(guard for guard in guards if guard not in given))


def common_arm(tokens: Tokens) -> Arm | None:
    """The innermost arm that holds all the tokens."""
    chains = [chain(arm) for arm in {token.written.segment.arm for token in tokens}]
    shared = [links[0] for links in zip(*chains, strict=False) if len(set(links)) == 1]
    return shared[-1] if shared else None


def is_active(arm: Arm | None, given: Condition) -> bool:
    """Whether `arm` is active where `given` holds. Raises UndecidedError if that leaves it open."""
    links = [link for link in chain(arm) if link.guard not in given]
    if not links:
        return True
    names = {fact.name for fact in facts_in(tuple(link.guard for link in links))}
    live = tuple(guard for guard in given if any(fact.name in names for fact in facts_in((guard,))))
    if not can_hold(live, tuple(link.guard for link in links)):
        return False
    for link in links:
        for open_arm in (*link.earlier, link):
            if can_hold(live, (open_arm.opposite,)) and can_hold(live, (open_arm.guard,)):
                raise UndecidedError(open_arm)
    return True


def active_tokens(tokens: Tokens, given: Condition) -> list[Token]:
    active = {arm: is_active(arm, given) for arm in dict.fromkeys(t.written.segment.arm for t in tokens)}
    return [token for token in tokens if active[token.written.segment.arm]]


def cases(given: Condition, compute: Callable[[Condition], T]) -> Iterator[tuple[Condition, T]]:
    """The results of `compute` under `given`, which is split until it decides all that `compute` asks."""
    pending = [given]
    for _ in range(2 * MAX_CASES):
        if not pending:
            return
        case = pending.pop()
        try:
            yield case, compute(case)
        except UndecidedError as undecided:
            pending += [(*case, undecided.arm.otherwise), (*case, undecided.arm.guard)]
    raise NotUnderstoodError(f"`#if` gives this code more than {MAX_CASES} forms")
