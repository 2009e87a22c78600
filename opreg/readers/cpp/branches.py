"""Reads one piece of code once for each way in which the `#if`s that affect it can go."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from opreg.model.conditions import Condition, atoms_in, can_hold
from opreg.readers.cpp.arms import Arm, chain
from opreg.readers.cpp.tokens import NotUnderstoodError, Token, Tokens

MAX_CASES = 32
"""How many different forms `#if` can give one statement."""

T = TypeVar("T")


class UndecidedError(Exception):
    """The code reads differently inside and outside an arm."""

    def __init__(self, arm: Arm) -> None:
        self.arm = arm


class TooManyCasesError(NotUnderstoodError):
    """The code has more than MAX_CASES forms."""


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
    names = {atom.name for atom in atoms_in(tuple(link.guard for link in links))}
    live = tuple(guard for guard in given if any(atom.name in names for atom in atoms_in((guard,))))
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
    raise TooManyCasesError(f"`#if` gives this code more than {MAX_CASES} forms")
