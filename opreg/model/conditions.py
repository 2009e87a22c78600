"""When a declaration is active: the `#if` arms and Python branches around it, as Boolean formulas."""

import zlib
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from math import inf
from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Location

# Past this many case splits a formula counts as satisfiable, so hostile conditions cannot hang a run.
MAX_SPLITS = 2000


AtomKind = Literal[
    "macro", "option", "python", "operator", "kernel", "dispatcher", "torch-version", "raises", "flow"
]
"""What an atom is about:

- `macro`: a test of the preprocessor;
- `option`: a choice that a build file leaves to whoever builds;
- `python`: a test in Python, named by what its names resolve to;
- `operator`: that the operator of this name exists, as `hasattr` asks;
- `kernel`: that an operator has a kernel at a key, named by both with a blank between;
- `dispatcher`: the answer to any other question to the dispatcher;
- `raises`: that the body of a `try` raises;
- `torch-version`: a test of PyTorch's version;
- `flow`: that some code runs, such as a function that nothing is seen to call.
"""


class Comparison(Struct, frozen=True):
    """`subject == bound` or `subject >= bound`, over the integers. The other operators are negations."""

    subject: str
    operator: Literal["==", ">="]
    bound: int


def equals_text(subject: str, text: str) -> Comparison:
    """The text stands as a number, so that this excludes the same comparison with any other text."""
    return Comparison(subject, "==", zlib.crc32(ascii(text).encode()))


class Atom(Struct, frozen=True, tag=True, omit_defaults=True, cache_hash=True):
    """Something about a build that the sources do not decide, such as `defined(USE_ROCM)`.

    Atoms of one kind and name have one value throughout a build. A name holds no line number.
    """

    kind: AtomKind
    name: str
    setting: bool | None = None
    """Its value under the configured `defines`, if they decide it."""
    comparison: Comparison | None = None
    """What it states, if it compares with a number. So `V == 2` excludes `V == 1` and `V >= 3`."""


class Not(Struct, frozen=True, tag=True, cache_hash=True):
    operand: "Formula"


class AllOf(Struct, frozen=True, tag=True, cache_hash=True):
    operands: "tuple[Formula, ...]"


class AnyOf(Struct, frozen=True, tag=True, cache_hash=True):
    operands: "tuple[Formula, ...]"


Formula = bool | Atom | Not | AllOf | AnyOf


class Guard(Struct, frozen=True, cache_hash=True):
    """One enclosing branch. The formula of an `else` arm includes that the earlier arms failed."""

    text: str
    """As a user would name it: `#ifndef USE_ROCM`, `#else of #if A`, `if is_cuda()`."""
    formula: Formula
    location: Location


Condition = tuple[Guard, ...]
"""Guards that must all hold, outermost first. Empty means always."""


def negation(formula: Formula) -> Formula:
    if isinstance(formula, bool):
        return not formula
    return formula.operand if isinstance(formula, Not) else Not(formula)


def all_of(formulas: Iterable[Formula]) -> Formula:
    return _joined(AllOf, formulas)


def any_of(formulas: Iterable[Formula]) -> Formula:
    return _joined(AnyOf, formulas)


def _joined(kind: type[AllOf | AnyOf], formulas: Iterable[Formula]) -> Formula:
    decisive = kind is AnyOf
    operands: dict[Formula, None] = {}
    for formula in formulas:
        if formula is decisive:
            return decisive
        if type(formula) is kind:
            operands.update(dict.fromkeys(formula.operands))
        elif type(formula) is not bool:
            operands[formula] = None
    if len(operands) < 2:
        return next(iter(operands), not decisive)
    for each in operands:
        if type(each) is Not and each.operand in operands:
            return decisive
    return kind(tuple(operands))


def formula_of(condition: Condition) -> Formula:
    return condition[0].formula if len(condition) == 1 else all_of(guard.formula for guard in condition)


def as_condition(formula: Formula) -> Condition:
    """For the solver, where no statement stands behind the formula."""
    return (Guard("", formula, Location("")),)


@lru_cache(maxsize=1024)
def else_of(condition: Condition) -> Guard:
    """The guard of the code that runs when `condition` does not hold."""
    last = condition[-1]
    text = last.text.removeprefix("else of ")
    return Guard(
        text if text != last.text else f"else of {text}", negation(formula_of(condition)), last.location
    )


@lru_cache(maxsize=4096)
def is_larger(formula: Formula, limit: int) -> bool:
    """Whether it has more than `limit` atoms and operators. It looks at no more than that."""
    pending = [formula]
    while pending and limit > 0:
        limit -= 1
        formula = pending.pop()
        if type(formula) is Not:
            pending.append(formula.operand)
        elif type(formula) is AllOf or type(formula) is AnyOf:
            pending += formula.operands
    return bool(pending)


@lru_cache(maxsize=4096)
def atoms_of(formula: Formula) -> tuple[Atom, ...]:
    """Each once, in the order in which they are written."""
    match formula:
        case Atom():
            return (formula,)
        case Not(operand):
            return atoms_of(operand)
        case AllOf(operands) | AnyOf(operands):
            return tuple(dict.fromkeys(atom for operand in operands for atom in atoms_of(operand)))
    return ()


def atoms_in(condition: Condition) -> Iterator[Atom]:
    for guard in condition:
        yield from atoms_of(guard.formula)


def can_hold(*conditions: Condition) -> bool:
    """Whether some build, configured or not, makes all of these true."""
    return _satisfiable(*map(_formulas, conditions))


def is_satisfiable(*formulas: Formula) -> bool:
    return _satisfiable(formulas)


def can_hold_as_configured(*conditions: Condition) -> bool:
    """Whether all of these can be true under the configured `defines`."""
    return _satisfiable(*map(_formulas, conditions), _settings_in(*conditions))


def can_hold_given(values: Mapping[Atom, bool], condition: Condition) -> bool:
    """Whether the condition can be true when these atoms have these values."""
    given = tuple(atom if value else Not(atom) for atom, value in values.items())
    return _satisfiable(_formulas(condition), given)


def implies(premise: Condition, conclusion: Condition) -> bool:
    """Whether `conclusion` holds in every configured build in which `premise` does."""
    settings = _settings_in(premise, conclusion) if can_hold_as_configured(premise) else ()
    return not _satisfiable(_formulas(premise), settings, (negation(formula_of(conclusion)),))


def contradict(held: Condition = (), *others: Condition) -> bool:
    """Whether the guards plainly exclude one another: `not can_hold(...)`, as far as it takes no search.

    It is cheap enough to ask at every branch, the more so if `held` stays the same from call to call.
    """
    return _contradict(_formulas(held), *map(_formulas, others))


@lru_cache(maxsize=8192)
def _contradict(*groups: tuple[Formula, ...]) -> bool:
    return _case_of(*groups) is None


def _formulas(condition: Condition) -> tuple[Formula, ...]:
    return tuple([guard.formula for guard in condition])


def _settings_in(*conditions: Condition) -> tuple[Formula, ...]:
    return tuple(each for condition in conditions for guard in condition for each in _settings(guard.formula))


@lru_cache(maxsize=4096)
def _settings(formula: Formula) -> tuple[Formula, ...]:
    return tuple(f if f.setting else Not(f) for f in atoms_of(formula) if f.setting is not None)


class _Case(Struct):
    """What follows from some formulas without trying alternatives."""

    values: dict[Hashable, bool] = {}
    """Of atoms, by kind and name, and of compound formulas."""
    choices: list[list[Formula]] = []
    """One formula of each list must hold, and none is settled yet."""
    compared: list[tuple[Comparison, bool]] = []

    def assuming(self, pending: list[Formula]) -> "_Case | None":
        """This case with more formulas that hold, or None if they contradict it."""
        values, choices, compared = self.values.copy(), self.choices.copy(), self.compared.copy()
        while pending:
            formula, value = pending.pop(), True
            while isinstance(formula, Not):
                formula, value = formula.operand, not value
            known = _value(formula, values)
            if known is not None:
                if known != value:
                    return None
            elif isinstance(formula, Atom):
                values[formula.kind, formula.name] = value
                if formula.comparison:
                    compared.append((formula.comparison, value))
            elif not isinstance(formula, bool):
                values[formula] = value
                operands = list(formula.operands if value else map(negation, formula.operands))
                if isinstance(formula, AllOf) == value:
                    pending += operands
                else:
                    choices.append(operands)
            if choices and not pending:
                choices, pending = _narrowed(choices, values)
        if len(compared) > len(self.compared) and not _have_solution(compared):
            return None
        return _Case(values, choices, compared)


def _value(formula: Formula, values: dict[Hashable, bool]) -> bool | None:
    if isinstance(formula, Atom):
        return values.get((formula.kind, formula.name))
    if isinstance(formula, Not):
        value = _value(formula.operand, values)
        return None if value is None else not value
    return formula if isinstance(formula, bool) else values.get(formula)


def _narrowed(
    choices: list[list[Formula]], values: dict[Hashable, bool]
) -> tuple[list[list[Formula]], list[Formula]]:
    """The choices that are still open, and what the others are left with."""
    still_open, forced = [], []
    for choice in choices:
        options = []
        for option in choice:
            value = _value(option, values)
            if value:
                break
            if value is None:
                options.append(option)
        else:
            if len(options) > 1:
                still_open.append(options)
            else:
                forced.append(options[0] if options else False)
    return still_open, forced


def _have_solution(compared: list[tuple[Comparison, bool]]) -> bool:
    """Whether each subject has an integer for which its comparisons come out so."""
    lowest: dict[str, float] = {}
    highest: dict[str, float] = {}
    excluded: dict[str, set[int]] = {}
    for comparison, holds in compared:
        subject, bound, is_equality = comparison.subject, comparison.bound, comparison.operator == "=="
        if is_equality and not holds:
            excluded.setdefault(subject, set()).add(bound)
            continue
        if holds:
            lowest[subject] = max(lowest.get(subject, -inf), bound)
        if is_equality or not holds:
            highest[subject] = min(highest.get(subject, inf), bound if holds else bound - 1)
    return all(
        highest[subject] - low >= sum(low <= each <= highest[subject] for each in excluded.get(subject, ()))
        for subject, low in lowest.items()
        if subject in highest
    )


@lru_cache(maxsize=1024)
def _consequences(formulas: tuple[Formula, ...]) -> _Case | None:
    return _Case().assuming(list(formulas))


def _case_of(first: tuple[Formula, ...] = (), *others: tuple[Formula, ...]) -> _Case | None:
    case = _consequences(first)
    pending = [formula for formulas in others for formula in formulas]
    return case.assuming(pending) if case and pending else case


@lru_cache(maxsize=8192)
def _satisfiable(*groups: tuple[Formula, ...]) -> bool:
    cases: list[tuple[_Case | None, list[Formula]]] = [(_case_of(*groups), [])]
    for _ in range(MAX_SPLITS):
        if not cases:
            return False
        parent, assumed = cases.pop()
        case = parent.assuming(assumed) if parent and assumed else parent
        if case is None:
            continue
        if not case.choices:
            return True
        # The newest choice comes from the last formulas, which are what the caller asks about.
        option = case.choices[-1][0]
        cases += ((case, [negation(option)]), (case, [option]))
    return True
