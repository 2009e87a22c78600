"""Quick operations on the formulas of guards."""

from opreg.conditions import AllOf, AnyOf, Condition, Formula, Guard, Not


def negated(formula: Formula) -> Formula:
    if isinstance(formula, bool):
        return not formula
    return formula.operand if isinstance(formula, Not) else Not(formula)


def conjunction(condition: Condition) -> Formula:
    return condition[0].formula if len(condition) == 1 else AllOf(tuple(g.formula for g in condition))


def negation(condition: Condition) -> Guard:
    """The guard of the code that runs when `condition` does not hold."""
    last = condition[-1]
    return Guard(f"else of {last.text}", negated(conjunction(condition)), last.location)


def contradict(*conditions: Condition) -> bool:
    """Whether guards plainly exclude one another. It is asked at every branch, so it does not search."""
    pending = [guard.formula for condition in conditions for guard in condition]
    held: set[Formula] = {True}
    choices: list[list[Formula]] = []
    while pending:
        if negated(formula := pending.pop()) in held:
            return True
        held.add(formula)
        match formula:
            case AllOf(operands):
                pending += operands
            case Not(AnyOf(operands)):
                pending += map(negated, operands)
            case AnyOf(operands):
                choices.append(list(operands))
            case Not(AllOf(operands)):
                choices.append(list(map(negated, operands)))
        if not pending:
            choices = [[case for case in cases if negated(case) not in held] for cases in choices]
            pending += (cases[0] if cases else False for cases in choices if len(cases) < 2)
            choices = [cases for cases in choices if len(cases) > 1]
    return False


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
