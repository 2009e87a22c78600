"""Arithmetic, comparisons and tests of types, as far as they move a pointer or decide a branch."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from opreg.index.python.imports import ImportedName
from opreg.readers.python.bodies.containers import joined
from opreg.readers.python.bodies.paths import ALWAYS, computed_from, equals, mapped, negated, options_of
from opreg.readers.python.bodies.values import Constant, Items, Memory, Unknown, Value, memories_in

_LARGEST_FOLDED = 2**32
_FOLDED: dict[type[ast.AST], Callable[[Any, Any], object]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_BUILT_IN_TYPES = {"bool", "int", "float", "str", "tuple", "list", "dict"}


def combined(op: ast.AST, left: Value, right: Value) -> Value:
    if isinstance(left, Constant) and isinstance(right, Constant) and type(op) in _FOLDED:
        if all(isinstance(e, int) and abs(e) < _LARGEST_FOLDED for e in (left.value, right.value)):
            return Constant(_FOLDED[type(op)](left.value, right.value))
    elif isinstance(left, Items) and isinstance(right, Items) and isinstance(op, ast.Add):
        return joined(left, right)
    if containers := [side for side in (left, right) if isinstance(side, Items)]:
        return replace(containers[0], is_complete=False)
    if isinstance(op, ast.Add | ast.Sub):
        pointers = [side for side in (left, right) if any(e.kind == "pointer" for e in memories_in(side))]
        if len(pointers) == 1:
            return pointers[0]
    kinds = {kind_of(left), kind_of(right)}
    if "list" in kinds:
        return replace(Items((left, right), "list"), is_complete=False)
    if "tensor" in kinds:
        return Unknown("data", "tensor")
    return Unknown("data", "int") if kinds == {"int"} else computed_from(left, right)


def compared(op: ast.cmpop, left: Value, right: Value) -> Value:
    kinds = kind_of(left), kind_of(right)
    result: Value
    if isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq) and isinstance(right, Constant):
        if kinds[0] == "tensor" and right.value is not None:
            return Unknown("data", "tensor")
        result = equals(left, right.value)
    elif isinstance(op, ast.Is | ast.IsNot):
        result = mapped(left, lambda one: mapped(right, lambda other: _is_same(one, other)))
    elif isinstance(op, ast.In | ast.NotIn):
        is_known = isinstance(right, Items) and right.is_complete
        values = right.values if isinstance(right, Items) else ()
        if not (is_known and all(isinstance(each, Constant) for each in (left, *values))):
            return computed_from(left, right)
        result = Constant(left in values)
    elif isinstance(left, Constant) and isinstance(right, Constant):
        return combined(op, left, right)
    elif "pointer" in kinds:
        return Unknown("sharing")
    else:
        return Unknown("data", "tensor") if "tensor" in kinds else computed_from(left, right)
    return negated(result) if isinstance(op, ast.IsNot | ast.NotEq | ast.NotIn) else result


def is_instance(value: Value, classes: Value) -> Value:
    """Known only for `Tensor` and the built-in types. A subclass of `Tensor` may be the fake one."""
    names = [
        each.dotted if isinstance(each, ImportedName) else ""
        for each in (classes.values if isinstance(classes, Items) else [classes])
    ]
    plain = {name.removeprefix("builtins.") for name in names}

    def test(each: Value) -> Value:
        if isinstance(each, Memory) and each.kind == "tensor" and "torch.Tensor" in plain:
            return negated(equals(each, None))
        if not plain <= {*_BUILT_IN_TYPES, "torch.Tensor"}:
            return Unknown()
        if kind_of(each) == "tensor":
            return Constant("torch.Tensor" in plain)
        if isinstance(each, Constant):
            return Constant(any(base.__name__ in plain for base in type(each.value).__mro__))
        return Constant(each.form in plain) if isinstance(each, Items) else Unknown()

    return mapped(value, test)


def kind_of(value: Value) -> str | None:
    kinds: set[str | None] = set()
    for _, each in options_of(value, ALWAYS):
        is_int = isinstance(each, Constant) and isinstance(each.value, int)
        kinds.add(each.kind if isinstance(each, Memory | Unknown) else "int" if is_int else None)
    return kinds.pop() if len(kinds) == 1 else None


def _is_same(one: Value, other: Value) -> Value:
    if not (isinstance(one, Memory) or isinstance(other, Memory)):
        return computed_from(one, other)
    if isinstance(one, Memory) and isinstance(other, Memory):
        is_same = one is other or (one.index == other.index and not (one.is_view or other.is_view))
        return Constant(True) if is_same else Unknown("sharing")
    return Constant(False) if kind_of(one) == kind_of(other) == "tensor" else Unknown("sharing")
