"""Quick operations on the formulas of guards."""

from functools import lru_cache

from opreg.model.conditions import AllOf, AnyOf, Condition, Fact, Formula, Guard, Not

_Known = tuple[set[Formula], list[list[Formula]]]
"""The formulas that hold, and groups of formulas that cannot all hold."""


def negated(formula: Formula) -> Formula:
    if isinstance(formula, bool):
        return not formula
    return formula.operand if isinstance(formula, Not) else Not(formula)


def conjunction(condition: Condition) -> Formula:
    return condition[0].formula if len(condition) == 1 else AllOf(tuple(g.formula for g in condition))


def negation(condition: Condition) -> Guard:
    """The guard of the code that runs when `condition` does not hold."""
    last = condition[-1]
    text = last.text.removeprefix("else of ")
    return Guard(
        text if text != last.text else f"else of {text}", negated(conjunction(condition)), last.location
    )


def contradict(held: Condition, *others: Condition) -> bool:
    """Whether guards plainly exclude one another. It is asked at every branch, so it does not search."""
    known = _consequences_of(tuple([guard.formula for guard in held]))
    return not known or not _consequences([guard.formula for other in others for guard in other], *known)


@lru_cache(maxsize=256)
def _consequences_of(formulas: tuple[Formula, ...]) -> _Known | None:
    return _consequences(list(formulas), {True}, [])


def _consequences(pending: list[Formula], held: set[Formula], choices: list[list[Formula]]) -> _Known | None:
    held = set(held)
    while pending:
        if negated(formula := pending.pop()) in held:
            return None
        held.add(formula)
        match formula:
            case Fact() | Not(Fact()):
                pass
            case AllOf(operands):
                pending += operands
            case Not(AnyOf(operands)):
                pending += map(negated, operands)
            case AnyOf(operands):
                choices = [*choices, list(map(negated, operands))]
            case Not(AllOf(operands)):
                choices = [*choices, list(operands)]
        if not pending:
            choices = [[case for case in cases if case not in held] for cases in choices]
            pending += (negated(cases[0]) if cases else False for cases in choices if len(cases) < 2)
            choices = [cases for cases in choices if len(cases) > 1]
    return held, choices


def is_larger(formula: Formula, limit: int) -> bool:
    pending = [formula]
    while pending and limit > 0:
        limit -= 1
        match pending.pop():
            case Not(operand):
                pending.append(operand)
            case AllOf(operands) | AnyOf(operands):
                pending += operands
    return bool(pending)
