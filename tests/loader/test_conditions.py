import itertools
import random

from opreg.diagnostics import Location
from opreg.model.conditions import AllOf, AnyOf, Fact, Guard, Not, can_hold, literals_of

NAMES = "abcd"


def random_formula(rng, depth):
    kind = rng.choice([Fact, Fact, Not, AllOf, AllOf, AnyOf, bool] if depth else [Fact])
    if kind is Fact:
        return Fact("macro", rng.choice(NAMES))
    if kind is bool:
        return rng.random() < 0.5
    if kind is Not:
        return Not(random_formula(rng, depth - 1))
    return kind(tuple(random_formula(rng, depth - 1) for _ in range(rng.randrange(4))))


def holds(formula, true):
    match formula:
        case Fact(_, name):
            return name in true
        case Not(operand):
            return not holds(operand, true)
        case AllOf(operands) | AnyOf(operands):
            return (all if isinstance(formula, AllOf) else any)(holds(each, true) for each in operands)
    return formula


def test_the_short_cuts_agree_with_truth_tables(fuzz_rounds):
    rng = random.Random(0)
    builds = [each for count in range(5) for each in itertools.combinations(NAMES, count)]
    for _ in range(fuzz_rounds(1000)):
        formulas = [random_formula(rng, 3), random_formula(rng, 3)]
        first, second = ((Guard("", each, Location("")),) for each in formulas)
        expected = any(all(holds(each, true) for each in formulas) for true in builds)
        assert can_hold(first, second) == expected
        ours, theirs = literals_of(first), literals_of(second)
        if ours.contradict(theirs):
            assert not expected
        elif ours.are_all and theirs.are_all and can_hold(first) and can_hold(second):
            assert expected
