"""When a declaration is active: the `#if` arms and Python branches around it, as Boolean formulas."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Location

# Past this many case splits a formula counts as satisfiable, so hostile conditions cannot hang a run.
MAX_SPLITS = 2000


FactKind = Literal["macro", "option", "python", "operator", "torch-version", "flow"]
"""What a fact is about:

- `macro`: a test of the preprocessor;
- `option`: a choice that a build file leaves to whoever builds;
- `python`: a test in Python, named by what its names resolve to;
- `operator`: that the operator of this name exists, as `hasattr` asks;
- `torch-version`: a test of PyTorch's version;
- `flow`: that some code runs, such as a function that nothing is seen to call.
"""


class Fact(Struct, frozen=True, tag=True):
    """Something about a build that the sources do not decide, such as `defined(USE_ROCM)`.

    Facts of one kind and name have one value throughout a build. A name holds no line number.
    """

    kind: FactKind
    name: str
    setting: bool | None = None
    """Its value under the configured `defines`, if they decide it."""


class Not(Struct, frozen=True, tag=True):
    operand: "Formula"


class AllOf(Struct, frozen=True, tag=True):
    operands: "tuple[Formula, ...]"


class AnyOf(Struct, frozen=True, tag=True):
    operands: "tuple[Formula, ...]"


Formula = bool | Fact | Not | AllOf | AnyOf


class Guard(Struct, frozen=True):
    """One enclosing branch. The formula of an `else` arm includes that the earlier arms failed."""

    text: str
    """As a user would name it: `#ifndef USE_ROCM`, `#else of #if A`, `if is_cuda()`."""
    formula: Formula
    location: Location


Condition = tuple[Guard, ...]
"""Guards that must all hold, outermost first. Empty means always."""


class Literals(Struct, frozen=True):
    """The facts that a formula fixes outright, which settle most questions without a search."""

    true: frozenset[str]
    false: frozenset[str]
    are_all: bool
    """The formula asks for nothing else."""

    def contradict(self, other: "Literals") -> bool:
        return not (self.true.isdisjoint(other.false) and self.false.isdisjoint(other.true))


def literals_of(condition: Condition) -> Literals:
    return _literals(_conjunction(condition))


def can_hold(*conditions: Condition) -> bool:
    """Whether some build, configured or not, makes all of these true."""
    return _satisfiable(_conjunction(*conditions), use_settings=False)


def can_hold_as_configured(*conditions: Condition) -> bool:
    """Whether all of these can be true under the configured `defines`."""
    return _satisfiable(_conjunction(*conditions), use_settings=True)


def can_hold_given(values: dict[str, bool], condition: Condition) -> bool:
    """Whether the condition can be true when the facts of these names have these values."""
    return _satisfiable(_simplified(_conjunction(condition), values), use_settings=False)


def facts_in(condition: Condition) -> Iterator[Fact]:
    for guard in condition:
        yield from facts_of(guard.formula)


def implies(premise: Condition, conclusion: Condition) -> bool:
    """Whether `conclusion` holds in every configured build in which `premise` does."""
    counterexample = AllOf((_conjunction(premise), Not(_conjunction(conclusion))))
    return not _satisfiable(counterexample, use_settings=can_hold_as_configured(premise))


def _conjunction(*conditions: Condition) -> Formula:
    return AllOf(tuple(guard.formula for condition in conditions for guard in condition))


@lru_cache(maxsize=4096)
def _satisfiable(formula: Formula, *, use_settings: bool) -> bool:
    settings = {f.name: f.setting for f in facts_of(formula) if use_settings and f.setting is not None}
    pending = [_simplified(formula, settings)]
    for _ in range(MAX_SPLITS):
        if not pending:
            return False
        case = pending.pop()
        if case is True:
            return True
        if case is False or (fixed := _literals(case)).contradict(fixed):
            continue
        if fixed.true or fixed.false:
            values = dict.fromkeys(fixed.true, True) | dict.fromkeys(fixed.false, False)
            pending.append(fixed.are_all or _simplified(case, values))
        else:
            name = next(facts_of(case)).name
            pending += (_simplified(case, {name: value}) for value in (False, True))
    return True


def _literals(formula: Formula) -> Literals:
    true, false, are_all = set(), set(), True
    pending = [formula]
    while pending:
        match pending.pop():
            case Fact(_, name):
                true.add(name)
            case Not(Fact(_, name)):
                false.add(name)
            case AllOf(operands):
                pending += operands
            case other:
                are_all &= other is True
    return Literals(frozenset(true), frozenset(false), are_all)


def facts_of(formula: Formula) -> Iterator[Fact]:
    match formula:
        case Fact():
            yield formula
        case Not(operand):
            yield from facts_of(operand)
        case AllOf(operands) | AnyOf(operands):
            for operand in operands:
                yield from facts_of(operand)


def _simplified(formula: Formula, values: dict[str, bool]) -> Formula:
    match formula:
        case Fact(_, name):
            return values.get(name, formula)
        case Not(operand):
            inner = _simplified(operand, values)
            return not inner if isinstance(inner, bool) else Not(inner)
        case AllOf(operands) | AnyOf(operands):
            decisive = isinstance(formula, AnyOf)
            parts = [_simplified(operand, values) for operand in operands]
            if any(part is decisive for part in parts):
                return decisive
            undecided = tuple(part for part in parts if not isinstance(part, bool))
            return type(formula)(undecided) if undecided else not decisive
    return formula
