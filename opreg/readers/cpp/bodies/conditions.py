"""Values that are not known but can be recognized, so that two tests of one condition agree."""

from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, cast

from msgspec import Struct

from opreg.readers.cpp.arithmetic import computed


class Symbol(Struct, frozen=True, eq=False):
    operator: str = ""
    operands: "tuple[Symbol, ...]" = ()
    """Kept for `!` and `&&` only."""
    is_static: bool = False
    """It is fixed at compile time, so perhaps no call can take a branch on it."""
    varies: bool = False
    """It stands for a variable whose assignments are not followed."""


Premise = tuple[Symbol, bool]
"""A test, and how it came out on the way to a statement."""
Premises = Mapping[Symbol, bool]
Scalar = int | Symbol

OTHER = Symbol()
"""Any value. Two uses of it need not be equal, so nothing is ever learned about it."""
STATIC = Symbol(is_static=True)
"""The same, for a value that is fixed at compile time."""


class _Test(NamedTuple):
    """A comparison of one value with a number."""

    subject: Symbol
    number: int
    signs: tuple[int, ...]
    """Those of the value minus the number, where it holds."""

    def holds_at(self, point: float) -> bool:
        return (point > self.number) - (point < self.number) in self.signs


class Symbols:
    """Gives one symbol for equal expressions."""

    def __init__(self, spend: Callable[[], None]) -> None:
        self._known: dict[Hashable, Symbol] = {}
        self._spend = spend
        self._tests: dict[Symbol, _Test] = {}

    def named(self, *key: Hashable, is_static: bool = False) -> Symbol:
        """The symbol of the expression that `key` describes, such as an operator and its operands."""
        if OTHER in key or STATIC in key:
            return STATIC if is_static else OTHER
        if key not in self._known:
            self._known[key] = Symbol(is_static=is_static)
        return self._known[key]

    def field(self, whole: Symbol, name: Hashable) -> Symbol:
        return self.named(".", whole, name, is_static=whole.is_static)

    def negation(self, value: Scalar) -> Scalar:
        if isinstance(value, int):
            return int(not value)
        if value is OTHER or value is STATIC:
            return value
        return value.operands[0] if value.operator == "!" else self._logical("!", value)

    def binary(self, operator: str, left: Scalar, right: Scalar) -> Scalar:
        match operator:
            case "&&":
                return self._conjunction(left, right)
            case "||":
                return self.negation(self._conjunction(self.negation(left), self.negation(right)))
            case "!=" | ">=":
                return self.negation(self.binary("==" if operator == "!=" else "<", left, right))
            case ">" | "<=":
                return self.binary("<" if operator == ">" else ">=", right, left)
        if isinstance(left, int) and isinstance(right, int):
            return _folded(operator, left, right)
        if operator == "==" and 0 in (left, right):
            return self.negation(right if left == 0 else left)
        is_static = all(isinstance(each, int) or each.is_static for each in (left, right))
        result = self.named(operator, left, right, is_static=is_static)
        subject, number, sign = (left, right, -1) if isinstance(right, int) else (right, left, 1)
        is_plain = isinstance(number, int) and result is not OTHER and result is not STATIC
        if is_plain and operator in ("==", "<") and isinstance(subject, Symbol) and not subject.varies:
            self._tests[result] = _Test(subject, cast(int, number), (sign * (operator == "<"),))
            self._tests.setdefault(subject, _Test(subject, 0, (-1, 1)))
        return result

    def _compared(self, test: _Test, premises: Premises) -> bool | None:
        """Decides a comparison by the others that hold for the same value, which may be a fraction."""
        tests = ((self._tests[each], premises[each]) for each in self._tests.keys() & premises.keys())
        known = [(other, truth) for other, truth in tests if other.subject is test.subject]
        if not known:
            return None
        self._spend()
        numbers = (test.number, *(other.number for other, _ in known))
        points = (number + step for number in numbers for step in (-0.5, 0, 0.5))
        truths = {test.holds_at(p) for p in points if all(o.holds_at(p) is truth for o, truth in known)}
        return truths.pop() if len(truths) == 1 else None

    def decided(self, value: Symbol, premises: Premises) -> bool | None:
        if value in premises:
            return premises[value]
        if not value.operator:
            return self._compared(self._tests[value], premises) if value in self._tests else None
        self._spend()
        truths = [self.decided(operand, premises) for operand in value.operands]
        if value.operator == "!":
            return None if truths[0] is None else not truths[0]
        return False if False in truths else None if None in truths else True

    def premises(self, value: Symbol, truth: bool) -> dict[Symbol, bool]:
        """What follows if the value is true, or false."""
        self._spend()
        if value.operator == "!":
            return self.premises(value.operands[0], not truth)
        if value.operator and truth:
            return self.premises(value.operands[0], True) | self.premises(value.operands[1], True)
        return {value: truth}

    def _conjunction(self, left: Scalar, right: Scalar) -> Scalar:
        if isinstance(left, int):
            return right if left else 0
        if isinstance(right, int):
            return left if right else 0
        return self._logical("&&", distinct(left), distinct(right))

    def _logical(self, operator: str, *operands: Symbol) -> Symbol:
        key = operator, *operands
        if key not in self._known:
            self._known[key] = Symbol(operator, operands, any(each.is_static for each in operands))
        return self._known[key]


def _folded(operator: str, left: int, right: int) -> Scalar:
    """A result that depends on the width or the sign of the operands' types is not known."""
    is_shift = operator in ("<<", ">>")
    if (is_shift and not 0 <= right < 64) or (operator in ("/", "%") and min(left, right) < 0):
        return STATIC
    result = computed(operator, left, right)
    return STATIC if result is None or result.bit_length() > 64 else result


def distinct(symbol: Symbol) -> Symbol:
    """One that stands for a single value, so that a premise can be about it."""
    return Symbol(is_static=symbol.is_static) if symbol is OTHER or symbol is STATIC else symbol
