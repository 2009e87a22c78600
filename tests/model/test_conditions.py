import itertools
import random

from opreg.diagnostics import Location
from opreg.model.conditions import (
    AllOf,
    AnyOf,
    Atom,
    Comparison,
    Guard,
    Not,
    all_of,
    any_of,
    can_hold,
    contradict,
    implies,
)

FLAGS = [Atom("macro", "a"), Atom("macro", "b"), Atom("python", "a")]
COMPARISONS = [
    Atom("macro", f"V {operator} {bound}", comparison=Comparison("V", operator, bound))
    for operator in ("==", ">=")
    for bound in (1, 2, 3)
]
BUILDS = [
    {*flags, *(atom for atom in COMPARISONS if eval(atom.name, {"V": value}))}
    for value in range(5)
    for count in range(len(FLAGS) + 1)
    for flags in itertools.combinations(FLAGS, count)
]


def random_formula(rng, depth):
    kind = rng.choice([Atom, Atom, Not, AllOf, AllOf, AnyOf, bool] if depth else [Atom])
    if kind is Atom:
        return rng.choice(rng.choice([FLAGS, COMPARISONS]))
    if kind is bool:
        return rng.random() < 0.5
    if kind is Not:
        return Not(random_formula(rng, depth - 1))
    return kind(tuple(random_formula(rng, depth - 1) for _ in range(rng.randrange(4))))


def holds(formula, true):
    match formula:
        case Atom():
            return formula in true
        case Not(operand):
            return not holds(operand, true)
        case AllOf(operands) | AnyOf(operands):
            return (all if isinstance(formula, AllOf) else any)(holds(each, true) for each in operands)
    return formula


def builds_of(formula):
    return {number for number, true in enumerate(BUILDS) if holds(formula, true)}


def test_the_solver_and_the_constructors_agree_with_truth_tables(fuzz_rounds):
    rng = random.Random(0)
    for _ in range(fuzz_rounds(1000)):
        formulas = [random_formula(rng, 3), random_formula(rng, 3)]
        first, second = ((Guard("", each, Location("")),) for each in formulas)
        ours, theirs = map(builds_of, formulas)
        assert can_hold(first, second) == bool(ours & theirs)
        assert implies(first, second) == (ours <= theirs)
        assert not (contradict(first, second) and ours & theirs)
        assert builds_of(all_of(formulas)) == ours & theirs
        assert builds_of(any_of(formulas)) == ours | theirs
