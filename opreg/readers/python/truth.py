"""Tests as formulas. What the sources do not decide becomes a fact, named after the test."""

import ast
import operator
from collections.abc import Callable
from functools import lru_cache

from opreg.model.conditions import Fact, Formula, Guard, all_of, any_of, formula_of, is_larger, negation
from opreg.readers.python.api_names import API
from opreg.readers.python.imports import Name
from opreg.readers.python.machine import Machine
from opreg.readers.python.values import CONSTANTS, Deferred, Either, Rest, Scope, Unknown, Value

_LARGEST_FORMULA = 24
_OPPOSITES: dict[type, type] = {ast.IsNot: ast.Is, ast.NotEq: ast.Eq, ast.NotIn: ast.In}
_ORDERS: dict[type, Callable[[Value, Value], Value]] = {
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
    return Guard(f"{keyword} {_spelled(node)}", formula, scope.outline.location(node))


def test(machine: Machine, node: ast.expr, scope: Scope) -> Formula:
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            return negation(test(machine, inner, scope))
        case ast.BoolOp(op=op, values=operands):
            decisive, parts = isinstance(op, ast.Or), []
            for inner in operands:
                parts.append(test(machine, inner, scope))
                if parts[-1] is decisive:
                    break
            return (any_of if decisive else all_of)(parts)
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            return _comparison(machine, left, op, right, scope)
    return truth(machine, _operand_value(machine, node, scope), node, scope)


def truth(machine: Machine, value: Value, node: ast.expr, scope: Scope) -> Formula:
    return _decided(machine, value, _is_true, lambda: _fact(machine, node, scope))


def as_value(formula: Formula) -> Value:
    if is_larger(formula, _LARGEST_FORMULA):
        return Unknown()
    return formula if isinstance(formula, bool) else Unknown(formula=formula)


def _operand_value(machine: Machine, node: ast.expr, scope: Scope) -> Value:
    return operand(machine, machine.evaluate(node, scope), node, scope)


def operand(machine: Machine, value: Value, node: ast.expr, scope: Scope) -> Value:
    """A wrapper's own variables are worked out. Calls and imported flags are left as facts of the build."""
    root = node
    while isinstance(root, ast.Attribute | ast.Subscript):
        root = root.value
    function = scope.function
    registers = function and machine.registering.get(function.node, True)
    if scope.in_wrapper and registers and isinstance(root, ast.Name) and _local(root.id, scope) is not None:
        imported_here = root.id in scope.outline.imports and isinstance(value, Name)
        if not imported_here:
            forced = machine.force(value)
            # A caller that passes something it imported does not mean None.
            is_passed = isinstance(value, Name) and _is_vague(forced) and not isinstance(forced, Either)
            return _Given() if is_passed else forced
    return value


def _comparison(machine: Machine, left: ast.expr, op: ast.cmpop, right: ast.expr, scope: Scope) -> Formula:
    kind = _OPPOSITES.get(type(op), type(op))
    first, second = _operand_value(machine, left, scope), _operand_value(machine, right, scope)

    def fact() -> Formula:
        return _fact(machine, _compared(left, kind, right), scope)

    def with_first(a: Value) -> Formula:
        return _decided(machine, second, lambda b: _compare(machine, kind, a, b), fact)

    formula = _decided(machine, first, with_first, fact)
    return formula if kind is type(op) else negation(formula)


@lru_cache(1024)
def _compared(left: ast.expr, kind: Callable[[], ast.cmpop], right: ast.expr) -> ast.expr:
    return ast.Compare(left, [kind()], [right])


def _decided(
    machine: Machine, value: Value, decide: Callable[[Value], Formula | None], fact: Callable[[], Formula]
) -> Formula:
    if not isinstance(value, Either):
        return fact() if (formula := decide(value)) is None else formula
    cases = [(when, _decided(machine, v, decide, fact)) for when, v in machine.alternatives(value)]
    if cases and all(formula == cases[0][1] for _, formula in cases):
        return cases[0][1]
    formula = any_of(all_of([formula_of(when), formula]) for when, formula in cases)
    return fact() if is_larger(formula, _LARGEST_FORMULA) else formula


def _is_true(value: Value) -> Formula | None:
    if isinstance(value, Unknown):
        return value.formula
    if isinstance(value, Name) and value.last == "TYPE_CHECKING":
        return False
    if _is_vague(value):
        return None
    if isinstance(value, tuple | list | dict) and value and all(isinstance(v, Rest | Either) for v in value):
        return None
    return bool(value)


def _is_vague(value: Value) -> bool:
    if isinstance(value, Name):
        return value.dotted not in API and not value.dotted.startswith((*_CERTAIN_NAMES, "builtins."))
    return isinstance(value, Unknown | Deferred | Either)


def _compare(machine: Machine, kind: type, a: Value, b: Value) -> bool | None:
    if isinstance(a, _Given) and b is None:
        return False
    if _is_vague(a) or _is_vague(b):
        return None
    if kind is ast.In:
        return _contains(machine, b, a)
    if kind in _ORDERS:
        return (
            bool(_ORDERS[kind](a, b)) if isinstance(a, int | float) and isinstance(b, int | float) else None
        )
    return _equal(a, b)


def _equal(a: Value, b: Value) -> bool | None:
    if _is_vague(a) or _is_vague(b):
        return None
    if isinstance(a, Name) and isinstance(b, Name):
        return a.last == b.last
    if isinstance(a, CONSTANTS) or isinstance(b, CONSTANTS):
        return bool(a == b)
    return True if a is b else None


def _contains(machine: Machine, container: Value, item: Value) -> bool | None:
    if isinstance(container, str):
        return item in container if isinstance(item, str) else None
    if not isinstance(container, tuple | list | dict):
        return None
    machine.step(len(container) // 16)
    answers = {_equal(item, member) for member in container}
    if (
        isinstance(container, dict)
        and isinstance(item, CONSTANTS)
        and isinstance(container.get(item), Either)
    ):
        return None
    return True if True in answers else None if None in answers else False


def _local(name: str, scope: Scope) -> Scope | None:
    while scope.parent and name not in scope.variables:
        scope = scope.parent
    return scope if scope.parent else None


def _fact(machine: Machine, node: ast.expr, scope: Scope) -> Fact:
    """One text means different things where its variables differ, so the name says what they are."""
    details = {}
    for name in (n.id for n in ast.walk(node) if isinstance(n, ast.Name)):
        machine.step()
        if not (owner := _local(name, scope) or (scope if name in scope.variables else None)):
            continue
        value = machine.narrow(owner.variables[name])
        if isinstance(value, CONSTANTS):
            details[name] = f"{name}={value!r}"
        elif owner.parent and not (isinstance(value, Name) and name in scope.outline.imports):
            function = owner.function and not owner.in_wrapper and owner.function.node
            where = owner.outline.location(function) if function else machine.location
            details[name] = f"{name} of {where}"
    text = _spelled(node)
    return Fact("python", f"{text} [{', '.join(details.values())}]" if details else text)
