"""Turns the test of an `#if` into a formula over atoms."""

import re
from collections.abc import Callable, Mapping
from typing import Literal

from msgspec.structs import replace

from opreg.model.conditions import (
    Atom,
    Comparison,
    Condition,
    Formula,
    all_of,
    any_of,
    is_larger,
    negation,
)
from opreg.readers.cpp.arithmetic import Expression, Operation, evaluate, integer, parse, printed
from opreg.readers.cpp.arms import Arm, chain, within
from opreg.readers.cpp.branches import cases
from opreg.readers.cpp.macros import Expansion, Macro, MacroHistory, definitions_before, macro_at
from opreg.readers.cpp.scanning import Directive
from opreg.readers.cpp.tokens import NotUnderstoodError, Segment, Token, Tokens, spell, tokenize

MAX_FORMULA_SIZE = 200
"""Atoms and operators. A test that has more, through the macros that it names, is one atom of its own."""

_VERSION_MACRO = re.compile(r"TORCH\w*_VERSION")
"""PyTorch's own, such as TORCH_VERSION_MINOR, and those that builds define after their pattern."""
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}


class IfTests:
    """Evaluates the tests of one translation unit."""

    def __init__(
        self, history: MacroHistory, defines: Mapping[str, str | None], spend: Callable[[int], None]
    ) -> None:
        self._history = history
        self._defines = defines
        self._spend = spend

    def test(self, before: Segment, directive: Directive, parent: Arm | None) -> Formula:
        """`before` is the code in front of the directive."""
        if directive.name == "else":
            return True
        self._spend(directive.end - directive.operand)
        tokens = tokenize(before, directive.operand, directive.end)
        is_expression = directive.name in ("if", "elif")
        try:
            if is_expression:
                formula = self._expression(tokens, parent, before.clock)
            else:
                formula = self._defined(spell(tokens[:1]), parent, before.clock)
        except NotUnderstoodError:
            formula = _macro_atom(spell(tokens))
        if is_larger(formula, MAX_FORMULA_SIZE):
            formula = _macro_atom(spell(tokens) if is_expression else f"defined({spell(tokens)})")
        return negation(formula) if directive.name.endswith("ndef") else formula

    def _expression(self, tokens: Tokens, parent: Arm | None, clock: int) -> Formula:
        def expanded(given: Condition) -> list[Token]:
            def lookup(token: Token) -> Macro | None:
                # The build's own macros stay names, so that an atom is the same in every target.
                own = any(d.clock >= 0 for d in definitions_before(self._history, token.text, clock))
                return macro_at(self._history, token.text, clock, given) if own else None

            return Expansion(self._history, lookup, self._spend).of(tokens)

        outer = within((), parent)
        return any_of(
            all_of(
                [*(guard.formula for guard in case[len(outer) :]), self._truth(parse(form), parent, clock)]
            )
            for case, form in cases(outer, expanded)
        )

    def _defined(self, name: str, parent: Arm | None, clock: int) -> Formula:
        formula: Formula = self._defined_by_build(name)
        for definition in reversed(list(definitions_before(self._history, name, clock))):
            if definition.clock >= 0:
                self._spend(1)
                runs = all_of(arm.formula for arm in chain(definition.arm) if arm not in chain(parent))
                formula = any_of([runs, formula]) if definition.macro else all_of([negation(runs), formula])
        return formula

    def _defined_by_build(self, name: str) -> Atom:
        return _macro_atom(
            f"defined({name})", self._defines[name] is not None if name in self._defines else None
        )

    def _truth(self, expression: Expression, parent: Arm | None, clock: int) -> Formula:
        match expression:
            case Operation("defined", (str(name),)):
                return self._defined(name, parent, clock)
            case Operation("!", (operand,)):
                return negation(self._truth(operand, parent, clock))
            case Operation("&&" | "||" as symbol, operands):
                join = all_of if symbol == "&&" else any_of
                return join(self._truth(operand, parent, clock) for operand in operands)
            case str(name) if name.isidentifier():
                return all_of([self._defined(name, parent, clock), self._atom(name)])
            case Operation(symbol, (left, right)) if symbol in _MIRRORED:
                return self._comparison(symbol, _constant_folded(left), _constant_folded(right))
        return self._atom(expression)

    def _comparison(self, symbol: str, left: Expression, right: Expression) -> Formula:
        """Every comparison becomes `>=` or `==`, or the negation of one."""
        if isinstance(left, int) and not isinstance(right, int):
            symbol, left, right = _MIRRORED[symbol], right, left
        if symbol in (">", "<="):
            if isinstance(right, int):
                symbol, right = ">=" if symbol == ">" else "<", right + 1
            else:
                symbol, left, right = _MIRRORED[symbol], right, left
        plain: Literal["==", ">="] = "==" if symbol in ("==", "!=") else ">="
        atom = self._atom(Operation(plain, (left, right)))
        if isinstance(atom, Atom) and isinstance(right, int):
            atom = replace(atom, comparison=Comparison(printed(left), plain, right))
        return atom if symbol == plain else negation(atom)

    def _atom(self, expression: Expression) -> Atom | bool:
        if isinstance(constant := _constant_folded(expression), int):
            return bool(constant)
        setting = evaluate(expression, self._configured_value)
        return _macro_atom(printed(expression), None if setting is None else bool(setting))

    def _configured_value(self, name: str) -> int | None:
        if name not in self._defines:
            return None
        value = self._defines[name]
        return 0 if value is None else integer(value.strip("() "))


def _macro_atom(test: str, setting: bool | None = None) -> Atom:
    return Atom("torch-version" if _VERSION_MACRO.search(test) else "macro", test, setting)


def _constant_folded(expression: Expression) -> Expression:
    constant = evaluate(expression, lambda name: None)
    return expression if constant is None else constant
