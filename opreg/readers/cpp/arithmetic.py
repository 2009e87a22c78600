"""The expressions of `#if`: parsing, printing and evaluating them."""

import operator
import re
from collections.abc import Callable

from msgspec import Struct

from opreg.readers.cpp.tokens import NotUnderstoodError, Tokens, closing, spell, text_at

MAX_EXPRESSION_TOKENS = 400

BINARY_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"]
"""The binary operators, from the one that binds least."""
_PRECEDENCE = {symbol: level for level, symbols in enumerate(BINARY_LEVELS, 1) for symbol in symbols.split()}
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}
_BINARY: dict[str, Callable[[int, int], int]] = {
    "||": lambda a, b: bool(a or b),
    "&&": lambda a, b: bool(a and b),
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "<<": lambda a, b: a << (b & 63),
    ">>": lambda a, b: a >> (b & 63),
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: _quotient(a, b),
    "%": lambda a, b: a - b * _quotient(a, b),
}
SPELLED_OUT = {"and": "&&", "or": "||", "not": "!"}
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[0-7]{0,22}|[1-9][0-9]{0,19})[uUlL]*")


class Operation(Struct, frozen=True):
    symbol: str
    """An operator, `?` or `defined`."""
    operands: "tuple[Expression, ...]"


Expression = int | str | Operation
"""Text is a name, or a call such as `__has_include(<a.h>)`."""


def parse(tokens: Tokens) -> Expression:
    if len(tokens) > MAX_EXPRESSION_TOKENS:
        raise NotUnderstoodError(f"an `#if` has more than {MAX_EXPRESSION_TOKENS} tokens")
    parser = _Parser(tokens)
    expression = parser.conditional()
    parser.expect("")
    return expression


def integer(text: str) -> int | None:
    if text in ("true", "false"):
        return int(text == "true")
    match = _INTEGER.fullmatch(text.replace("'", ""))
    if match is None:
        return None
    return int(match[1], 8 if match[1].isdigit() and match[1][0] == "0" else 0)


def evaluate(expression: Expression, value_of: Callable[[str], int | None]) -> int | None:
    """Its value, if `value_of` knows every name in it."""
    if not isinstance(expression, Operation):
        return value_of(expression) if isinstance(expression, str) else expression
    if expression.symbol == "defined":
        return None
    values = [evaluate(operand, value_of) for operand in expression.operands]
    match values:
        case [int(only)]:
            return int(_UNARY[expression.symbol](only))
        case [int(left), int(right)]:
            return computed(expression.symbol, left, right)
        case [int(test), if_true, if_false]:
            return if_true if test else if_false
    return None


def computed(symbol: str, left: int, right: int) -> int | None:
    """None for a division by zero."""
    return int(_BINARY[symbol](left, right)) if right or symbol not in "/%" else None


def printed(expression: Expression, *, nested: bool = False) -> str:
    if not isinstance(expression, Operation):
        return str(expression)
    parts = [printed(operand, nested=True) for operand in expression.operands]
    if len(parts) == 1:
        return f"defined({parts[0]})" if expression.symbol == "defined" else expression.symbol + parts[0]
    text = f"{parts[0]} {expression.symbol} {' : '.join(parts[1:])}"
    return f"({text})" if nested else text


def _quotient(a: int, b: int) -> int:
    """C rounds toward zero."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


class _Parser:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._index = 0

    def _peek(self) -> str:
        text = text_at(self._tokens, self._index)
        if text in ("<", ">") and text_at(self._tokens, self._index + 1) == text:
            return text * 2
        return SPELLED_OUT.get(text, text)

    def _take(self) -> str:
        text = self._peek()
        self._index += 2 if text in ("<<", ">>") else 1
        return text

    def expect(self, text: str) -> None:
        if self._take() != text:
            raise NotUnderstoodError("an `#if` is malformed")

    def conditional(self) -> Expression:
        test = self._binary(1)
        if self._peek() != "?":
            return test
        self._take()
        if_true = self.conditional()
        self.expect(":")
        return Operation("?", (test, if_true, self.conditional()))

    def _binary(self, level: int) -> Expression:
        left = self._unary()
        while _PRECEDENCE.get(self._peek(), 0) >= level:
            symbol = self._take()
            left = Operation(symbol, (left, self._binary(_PRECEDENCE[symbol] + 1)))
        return left

    def _unary(self) -> Expression:
        start, text = self._index, self._take()
        if text in _UNARY or text == "defined":
            return Operation(text, (self._unary(),))
        if text == "(":
            inner = self.conditional()
            self.expect(")")
            return inner
        if (number := integer(text)) is not None:
            return number
        if not text.isidentifier():
            raise NotUnderstoodError("an `#if` is malformed")
        if self._peek() == "(":
            self._index = closing(self._tokens, self._index) + 1
        return spell(self._tokens[start : self._index])
