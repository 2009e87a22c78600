"""Which branches a call has taken, and values that depend on them."""

from collections.abc import Callable, Iterable, Sequence

from opreg.readers.python.bodies.values import (
    Answers,
    Choice,
    Class,
    Constant,
    Items,
    Memory,
    Origin,
    Question,
    Routine,
    Test,
    Unknown,
    Value,
    holds_memory,
)

ALWAYS: Answers = frozenset()
MAX_OPTIONS = 12
_MAX_TRIES = 500
_Options = Sequence[tuple[Answers, Value]]


def either_way(origin: Origin) -> tuple[Answers, Answers]:
    """Both answers to a new question."""
    return _answers(Question(Unknown(), "true", origin))


def can_hold(answers: Answers, path: Answers) -> bool:
    for question, answer in answers:
        if (question, not answer) in path:
            return False
        for other, holds in path:
            if other.subject is question.subject and (
                _rules_out(question, answer, other, holds) or _rules_out(other, holds, question, answer)
            ):
                return False
    return True


def _rules_out(question: Question, answer: bool, other: Question, other_answer: bool) -> bool:
    """That a value equals a constant answers every other question about it."""
    if not (answer and isinstance(question.asks, tuple)):
        return False
    constant = question.asks[1]
    return other_answer != (constant == other.asks[1] if isinstance(other.asks, tuple) else bool(constant))


def one_holds(alternatives: Iterable[Answers]) -> Answers:
    """That one of these is true, as a single answer."""
    choice = Choice(tuple((each, Constant(True)) for each in alternatives))
    return _answers(Question(choice, "true", "argument"))[0]


def is_feasible(path: Answers) -> bool:
    """Whether one call can give all these answers, some of which are about `and`s and `or`s of the others.

    It is taken to, if the search is too long.
    """
    pending = [(path, _compound(path))]
    for _ in range(_MAX_TRIES):
        if not pending:
            return False
        known, open_answers = pending.pop()
        if not open_answers:
            break
        (choice, answer), *rest = open_answers
        for answers, option in options_of(choice, known):
            if (learned := outcomes(option, known | answers)[not answer]) is not None:
                pending.append((known | answers | learned, rest + _compound((answers | learned) - known)))
    return True


def _compound(answers: Answers) -> list[tuple[Choice, bool]]:
    return [
        (question.subject, answer) for question, answer in answers if isinstance(question.subject, Choice)
    ]


def options_of(value: Value, path: Answers) -> _Options:
    if not isinstance(value, Choice):
        return [(ALWAYS, value)]
    return [(answers - path, option) for answers, option in value.options if can_hold(answers, path)]


def narrowed(value: Value, path: Answers) -> Value:
    if not isinstance(value, Choice):
        return value
    options = options_of(value, path)
    return value if len(options) == len(value.options) else one_of(options)


def mapped(value: Value, change: Callable[[Value], Value]) -> Value:
    if isinstance(value, Choice):
        return one_of([(answers, change(option)) for answers, option in value.options])
    return change(value)


def one_of(options: _Options, *, for_test: bool = False) -> Value:
    """A choice among the options. Unknown ones become one, unless a test is to learn which it was."""
    if options and all(value is options[0][1] for _, value in options):
        return options[0][1]
    flat = [(outer | inner, each) for outer, value in options for inner, each in options_of(value, outer)]
    values = [value for _, value in flat]
    if len(values) == 1:
        return values[0]
    memories = [each for each in values if isinstance(each, Memory)]
    if len(memories) == len(values) and len({(each.index, each.kind) for each in memories}) == 1:
        return min(memories, key=lambda each: (each.is_doubtful, len(each.assumptions)))
    unknowns = [each for each in values if isinstance(each, Unknown)]
    if len(unknowns) == len(values) and not for_test:
        kinds = {each.kind for each in unknowns}
        copy_of = next((each.copy_of for each in unknowns if each.copy_of), None)
        return Unknown(
            _least_known(each.origin for each in unknowns), kinds.pop() if len(kinds) == 1 else None, copy_of
        )
    if len(flat) > MAX_OPTIONS:
        held = {
            value.index if isinstance(value, Memory) else value: value
            for value in filter(holds_memory, values)
        }
        if not held:
            return Unknown()
        flat = [(either_way("other")[0], value) for value in [*held.values(), Unknown()]]
    return Choice(tuple(flat))


def origin_of(value: Value) -> Origin:
    match value:
        case Unknown():
            return value.origin
        case Test():
            return value.question.origin
        case Constant():
            return "argument"
        case Memory() | Items():
            return "data"
        case Choice(options):
            asked = (question.origin for answers, _ in options for question, _ in answers)
            return _least_known([*asked, *(origin_of(option) for _, option in options)])
    return "other"


def computed_from(*values: Value) -> Unknown:
    """The result of arithmetic or a comparison.

    The caller can sway it if any operand is the caller's: a size can lie on either side of a block size.
    """
    origins = {origin_of(each) for each in values if not isinstance(each, Constant)}
    return Unknown("sharing" if "sharing" in origins else "other" if origins == {"other"} else "data")


def outcomes(value: Value, path: Answers) -> tuple[Answers | None, Answers | None]:
    """What is learned if a value is true, and if it is false. None for what cannot be."""
    match value:
        case Constant():
            return (ALWAYS, None) if value.value else (None, ALWAYS)
        case Items(values, "tuple", True):
            return (ALWAYS, None) if values else (None, ALWAYS)
        case Test(question, answer):
            yes, no = _answers(question)[:: 1 if answer else -1]
        case Choice():
            yes, no = _answers(Question(value, "true", origin_of(value)))
            arms = [
                (answers, outcomes(option, path | answers)) for answers, option in options_of(value, path)
            ]
            if_true, if_false = (
                [answers | learned for answers, both in arms if (learned := both[side]) is not None]
                for side in (0, 1)
            )
            if not (if_true and if_false):
                return (ALWAYS, None) if if_true else (None, ALWAYS)
            yes, no = yes | frozenset.intersection(*if_true), no | frozenset.intersection(*if_false)
        case _:
            yes, no = _answers(Question(value, "true", origin_of(value)))
    return yes if can_hold(yes, path) else None, no if can_hold(no, path) else None


def negated(value: Value) -> Value:
    match value:
        case Constant():
            return Constant(not value.value)
        case Test(question, answer):
            return Test(question, not answer)
        case Choice():
            return mapped(value, negated)
    return Test(Question(value, "true", origin_of(value)), False)


def equals(value: Value, constant: object) -> Value:
    match value:
        case Choice():
            return mapped(value, lambda option: equals(option, constant))
        case Constant():
            return Constant(value.value == constant)
        case Memory(index) if constant is None:
            return Test(is_absent(index)) if value.is_optional else Constant(False)
        case Items() | Routine() | Class() | Test() | Unknown(kind="tensor" | "int") if constant is None:
            return Constant(False)
    if isinstance(constant, bool) or (constant == 0 and isinstance(value, Unknown) and value.kind == "int"):
        return value if constant else negated(value)
    return Test(Question(value, ("equals", constant), origin_of(value)))


def is_absent(index: int) -> Question:
    """Whether an optional argument is None."""
    return Question(index, ("equals", None), "argument")


def _answers(question: Question) -> tuple[Answers, Answers]:
    return frozenset({(question, True)}), frozenset({(question, False)})


def _least_known(origins: Iterable[Origin]) -> Origin:
    found = set(origins)
    if "sharing" in found:
        return "sharing"
    return "other" if "other" in found else "argument" if found == {"argument"} else "data"
