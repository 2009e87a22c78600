"""Tests as formulas. What the sources do not decide becomes an atom, named after the test."""

import ast
import operator
from collections.abc import Callable
from functools import lru_cache

from opreg.index.python.imports import ImportedName
from opreg.index.python.nodes import dotted_name
from opreg.model.conditions import Formula, Guard, all_of, any_of, formula_of, is_larger, negation
from opreg.readers.python.api_names import API
from opreg.readers.python.core.atoms import atom_for, owner_of
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.types import are_same_type, canonical_type, is_known_type
from opreg.readers.python.core.values import CONSTANTS, Deferred, Either, Generic, Rest, Scope, Unknown, Value

_LARGEST_FORMULA = 24
_MOST_TEXTS = 6
_PURE_QUESTIONS = ("callable", "get_args", "get_origin", "isinstance", "len", "type")
_OPPOSITES: dict[type, type] = {ast.IsNot: ast.Is, ast.NotEq: ast.Eq, ast.NotIn: ast.In}
_ORDERS: dict[type, Callable[[float, float], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_CERTAIN_NAMES = ("torch.Tag.", "torch._C.Tag.", "torch.DispatchKey.", "torch._C.DispatchKey.", "torch.ops.")

# A wrapper's tests come up again at each of its callers.
_spelled = lru_cache(1024)(ast.unparse)


class _Given(Unknown):
    """Unknown, but not None."""


def guard(keyword: str, node: ast.expr, formula: Formula, scope: Scope) -> Guard:
    return Guard(f"{keyword} {_spelled(node)}", formula, scope.module.location(node))


def truth(interpreter: Interpreter, value: Value, node: ast.expr, scope: Scope) -> Formula:
    return _decided(interpreter, value, _is_true, lambda: atom_for(interpreter, node, scope))


def as_value(formula: Formula) -> Value:
    if is_larger(formula, _LARGEST_FORMULA):
        return Unknown()
    return formula if isinstance(formula, bool) else Unknown(formula=formula)


def operand(interpreter: Interpreter, value: Value, node: ast.expr, scope: Scope) -> Value:
    """A wrapper's own variables are worked out. Calls and imported flags are left as atoms."""
    root = node
    while isinstance(root, ast.Attribute | ast.Subscript) or (isinstance(root, ast.Call) and _is_pure(root)):
        root = root.args[0] if isinstance(root, ast.Call) else root.value
    if (
        scope.in_wrapper
        and scope.evaluates_tests
        and isinstance(root, ast.Name)
        and owner_of(root.id, scope) is not None
    ):
        imported_here = (
            isinstance(value, ImportedName) and interpreter.provider.symbol(scope.module, root.id).imports
        )
        if not imported_here:
            forced = interpreter.force(value)
            # A caller that passes something it imported does not mean None.
            is_passed = (
                isinstance(value, ImportedName) and _is_vague(forced) and not isinstance(forced, Either)
            )
            return _Given() if is_passed else forced
    return value


def _is_pure(call: ast.Call) -> bool:
    """It only says something of its first argument."""
    return bool(call.args) and (dotted_name(call.func) or [""])[-1] in _PURE_QUESTIONS


def comparison(
    interpreter: Interpreter, node: ast.Compare, first: Value, second: Value, scope: Scope
) -> Formula:
    left, (op,), (right,) = node.left, node.ops, node.comparators
    kind = _OPPOSITES.get(type(op), type(op))

    def atom() -> Formula:
        texts = _texts_in(right) if kind is ast.In else []
        tests = [ast.Compare(left, [ast.Eq()], [text]) for text in texts]
        return any_of(
            atom_for(interpreter, ast.copy_location(each, node), scope)
            for each in tests or [ast.Compare(left, [kind()], [right])]
        )

    def with_first(a: Value) -> Formula:
        return _decided(interpreter, second, lambda b: _compare(interpreter, kind, a, b), atom)

    formula = _decided(interpreter, first, with_first, atom)
    return formula if kind is type(op) else negation(formula)


def _texts_in(node: ast.expr) -> list[ast.expr]:
    """The items of a short literal that holds only strings."""
    items = node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else []
    are_texts = all(isinstance(each, ast.Constant) and isinstance(each.value, str) for each in items)
    return items if are_texts and len(items) <= _MOST_TEXTS else []


def _decided(
    interpreter: Interpreter,
    value: Value,
    decide: Callable[[Value], Formula | None],
    atom: Callable[[], Formula],
) -> Formula:
    if not isinstance(value, Either):
        return atom() if (formula := decide(value)) is None else formula
    cases = [(when, _decided(interpreter, v, decide, atom)) for when, v in interpreter.alternatives(value)]
    if cases and all(formula == cases[0][1] for _, formula in cases):
        return cases[0][1]
    formula = any_of(all_of([formula_of(when), formula]) for when, formula in cases)
    return atom() if is_larger(formula, _LARGEST_FORMULA) else formula


def _is_true(value: Value) -> Formula | None:
    if isinstance(value, Unknown):
        return value.formula
    if isinstance(value, ImportedName) and value.last == "TYPE_CHECKING":
        return False
    if _is_vague(value):
        return None
    if isinstance(value, tuple | list | dict) and value and all(isinstance(v, Rest | Either) for v in value):
        return None
    return bool(value)


def _is_vague(value: Value) -> bool:
    if isinstance(value, ImportedName):
        return (
            value.dotted not in API
            and not value.dotted.startswith(_CERTAIN_NAMES)
            and not is_known_type(value)
        )
    return isinstance(value, Unknown | Deferred | Either)


def _compare(interpreter: Interpreter, kind: type, a: Value, b: Value) -> bool | None:
    if isinstance(a, _Given) and b is None:
        return False
    if kind is ast.In:
        return None if _is_vague(a) or _is_vague(b) else _contains(interpreter, b, a)
    if kind in _ORDERS:
        return (
            bool(_ORDERS[kind](a, b)) if isinstance(a, int | float) and isinstance(b, int | float) else None
        )
    return _equal(interpreter, a, b)


def _equal(interpreter: Interpreter, a: Value, b: Value) -> bool | None:
    if _is_type(a) or _is_type(b):
        a, b = interpreter.force(a), interpreter.force(b)
        types = canonical_type(interpreter, a), canonical_type(interpreter, b)
        if a is not None and b is not None and None not in types:
            return are_same_type(*types)
        # A subscripted type is never a plain one, whatever it holds.
        if isinstance(a, Generic) != isinstance(b, Generic) and _is_type(a) and _is_type(b):
            return False
    if _is_vague(a) or _is_vague(b):
        return None
    if isinstance(a, ImportedName) and isinstance(b, ImportedName):
        return a.last == b.last
    if isinstance(a, CONSTANTS) or isinstance(b, CONSTANTS):
        return bool(a == b)
    return True if a is b else None


def _is_type(value: Value) -> bool:
    return isinstance(value, Generic) or (isinstance(value, ImportedName) and is_known_type(value))


def _contains(interpreter: Interpreter, container: Value, item: Value) -> bool | None:
    if isinstance(container, str):
        return item in container if isinstance(item, str) else None
    if not isinstance(container, tuple | list | dict):
        return None
    interpreter.step(len(container) // 16)
    answers = {_equal(interpreter, item, member) for member in container}
    if (
        isinstance(container, dict)
        and isinstance(item, CONSTANTS)
        and isinstance(container.get(item), Either)
    ):
        return None
    return True if True in answers else None if None in answers else False
