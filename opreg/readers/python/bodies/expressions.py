"""Evaluates expressions, as far as that tells where an argument's memory goes and which branches can run."""

import ast
import builtins
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from opreg.index.python.imports import ImportedName
from opreg.readers.python.bodies import pytorch
from opreg.readers.python.bodies.effects import Effects
from opreg.readers.python.bodies.paths import (
    computed_from,
    either_way,
    equals,
    mapped,
    narrowed,
    negated,
    one_of,
    options_of,
    outcomes,
)
from opreg.readers.python.bodies.values import (
    Answers,
    Arguments,
    Choice,
    Constant,
    Items,
    Member,
    Memory,
    Routine,
    Scope,
    Table,
    Unknown,
    Value,
    holds_memory,
    memories_in,
)

MOST_STEPS = 200_000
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


class BudgetError(Exception):
    """Its message is the budget."""


class Expressions(ABC):
    def __init__(self) -> None:
        self.effects = Effects()
        self._steps = 0

    @abstractmethod
    def call(self, function: Value, arguments: Arguments, node: ast.expr, scope: Scope) -> Value: ...

    @abstractmethod
    def call_method(
        self, owner: Value, name: str, arguments: Arguments, node: ast.expr, scope: Scope
    ) -> Value: ...

    @abstractmethod
    def global_value(self, scope: Scope, name: str) -> Value | None: ...

    @abstractmethod
    def resolved(self, value: Value) -> Value:
        """With an imported name or a postponed call worked out."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None: ...

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        self.count_step()
        match node:
            case ast.Name():
                return narrowed(self._variable(node.id, scope), self.effects.path)
            case ast.Constant():
                return Constant(node.value)
            case ast.BinOp():
                left, right = self.evaluate(node.left, scope), self.evaluate(node.right, scope)
                return self.combined(node.op, left, right)
            case ast.Call():
                return self._call(node, scope)
            case ast.Attribute():
                return mapped(self.evaluate(node.value, scope), lambda each: _attribute(each, node.attr))
            case ast.Subscript():
                index = self.evaluate(node.slice, scope)
                return mapped(self.evaluate(node.value, scope), lambda each: _item(each, index))
            case ast.Tuple() | ast.List():
                placed, others = self._unpacked(node.elts, scope)
                return Items(
                    (*placed, *others), "list" if isinstance(node, ast.List) else "tuple", not others
                )
            case ast.Compare():
                return self._compared(node, scope)
            case ast.UnaryOp():
                operand = self.evaluate(node.operand, scope)
                if isinstance(node.op, ast.Not):
                    return negated(operand)
                return self.combined(
                    ast.Sub() if isinstance(node.op, ast.USub) else node.op, Constant(0), operand
                )
            case ast.BoolOp():
                return self._short_circuit(node.values, isinstance(node.op, ast.And), scope)
            case ast.IfExp():
                arms = zip(self.branches(node.test, scope), (node.body, node.orelse), strict=True)
                return one_of(
                    [(when, self._under(when, arm, scope)) for when, arm in arms if when is not None]
                )
            case ast.Dict():
                return self._table(node, scope)
            case ast.Lambda():
                return Routine(node, scope)
            case ast.NamedExpr():
                self.assign(node.target, value := self.evaluate(node.value, scope), scope)
                return value
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
                return Items((self._comprehension(node.elt, node.generators, scope),), "list", False)
            case ast.DictComp():
                return Table({Unknown(): self._comprehension(node.value, node.generators, scope)}, False)
        parts = [
            self.evaluate(each, scope) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)
        ]
        if not isinstance(node, ast.Slice | ast.FormattedValue):
            self.effects.escape(Items(tuple(parts)), scope.module.location(node), "used here")
        return Constant(slice) if isinstance(node, ast.Slice) else Unknown()

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise BudgetError(f"{MOST_STEPS:,} steps")

    def branches(self, test: ast.expr, scope: Scope) -> tuple[Answers | None, Answers | None]:
        return self._outcomes(self.evaluate(test, scope), test)

    def combined(self, op: ast.AST, left: Value, right: Value) -> Value:
        if isinstance(left, Constant) and isinstance(right, Constant) and type(op) in _FOLDED:
            if all(isinstance(e, int) and abs(e) < _LARGEST_FOLDED for e in (left.value, right.value)):
                return Constant(_FOLDED[type(op)](left.value, right.value))
        elif isinstance(left, Items) and isinstance(right, Items) and isinstance(op, ast.Add):
            self._steps += len(left.values) + len(right.values)
            return Items(left.values + right.values, left.form, left.is_complete and right.is_complete)
        if isinstance(op, ast.Add | ast.Sub):
            pointers = [side for side in (left, right) if any(e.kind == "pointer" for e in memories_in(side))]
            if len(pointers) == 1:
                return pointers[0]
        if containers := [side for side in (left, right) if isinstance(side, Items)]:
            return replace(containers[0], is_complete=False)
        kinds = {_kind_of(left), _kind_of(right)}
        if "tensor" in kinds:
            return Unknown("data", "tensor")
        return Unknown("data", "int") if kinds == {"int"} else computed_from(left, right)

    def element_of(self, iterable: Value) -> Value:
        def element(value: Value) -> Value:
            match value:
                case Memory():
                    return pytorch.indexed(value, Constant(0))
                case Items():
                    return _any_of(value.values)
            return computed_from(value)

        return mapped(iterable, element)

    def _outcomes(self, value: Value, test: ast.expr) -> tuple[Answers | None, Answers | None]:
        if isinstance(test, ast.Name) and isinstance(value, ImportedName):
            value = known if isinstance(known := self.resolved(value), Constant) else value
        both = outcomes(value, self.effects.path)
        for answers in filter(None, both):
            for question, _ in answers:
                self.effects.tests.setdefault(question, test)
        return both

    def _under(self, answers: Answers, node: ast.expr, scope: Scope) -> Value:
        path = self.effects.path
        self.effects.path = path | answers
        value = self.evaluate(node, scope)
        self.effects.path = path
        return value

    def _variable(self, name: str, scope: Scope) -> Value:
        around: Scope | None = scope
        while around:
            if name in around.variables:
                return around.variables[name]
            around = around.parent
        return self.global_value(scope, name) or (
            ImportedName(f"builtins.{name}") if hasattr(builtins, name) else Unknown()
        )

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        callee = node.func
        first = self.evaluate(callee.value if isinstance(callee, ast.Attribute) else callee, scope)
        positional, unplaced = self._unpacked(node.args, scope)
        keywords: dict[str, Value] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, scope)
            if keyword.arg:
                keywords[keyword.arg] = value
            elif isinstance(value, Table) and all(isinstance(key, str) for key in value.entries):
                keywords |= {str(key): each for key, each in value.entries.items()}
                unplaced += [] if value.is_complete else [Unknown()]
            else:
                unplaced.append(value)
        arguments = Arguments(tuple(positional), keywords, tuple(unplaced))
        if isinstance(callee, ast.Attribute):
            return self.call_method(first, callee.attr, arguments, node, scope)
        return self.call(first, arguments, node, scope)

    def _unpacked(self, nodes: Iterable[ast.expr], scope: Scope) -> tuple[list[Value], list[Value]]:
        """The values whose positions are known, and the others."""
        placed: list[Value] = []
        others: list[Value] = []
        for node in nodes:
            value = self.evaluate(node.value if isinstance(node, ast.Starred) else node, scope)
            if not isinstance(node, ast.Starred):
                (others or placed).append(value)
            elif isinstance(value, Items) and value.is_complete:
                self._steps += len(value.values)
                (others or placed).extend(value.values)
            else:
                others.append(self.element_of(value))
        return placed, others

    def _compared(self, node: ast.Compare, scope: Scope) -> Value:
        left, right, *more = (self.evaluate(each, scope) for each in (node.left, *node.comparators))
        op = node.ops[0]
        if more:
            return Unknown("data")
        result: Value
        if isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq) and isinstance(right, Constant):
            if _kind_of(left) == "tensor" and right.value is not None:
                return Unknown("data", "tensor")
            result = equals(left, right.value)
        elif isinstance(op, ast.In | ast.NotIn) and isinstance(left, Constant) and _are_constants(right):
            result = Constant(isinstance(right, Items) and left in right.values)
        elif isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn):
            return Unknown()
        elif isinstance(left, Constant) and isinstance(right, Constant):
            return self.combined(op, left, right)
        else:
            is_elementwise = "tensor" in (_kind_of(left), _kind_of(right))
            return Unknown("data", "tensor") if is_elementwise else computed_from(left, right)
        return negated(result) if isinstance(op, ast.IsNot | ast.NotEq | ast.NotIn) else result

    def _short_circuit(self, nodes: Sequence[ast.expr], is_and: bool, scope: Scope) -> Value:
        options: list[tuple[Answers, Value]] = []
        path = self.effects.path
        for node in nodes:
            value, so_far = self.evaluate(node, scope), self.effects.path - path
            if node is nodes[-1]:
                options.append((so_far, value))
                break
            goes_on, ends = self._outcomes(value, node)[:: 1 if is_and else -1]
            if ends is not None:
                options.append((so_far | ends, value))
            if goes_on is None:
                break
            self.effects.path |= goes_on
        self.effects.path = path
        return one_of(options)

    def _table(self, node: ast.Dict, scope: Scope) -> Table:
        entries: dict[object, Value] = {}
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key, value = key_node and self.evaluate(key_node, scope), self.evaluate(value_node, scope)
            if key is None and isinstance(value, Table) and value.is_complete:
                entries |= value.entries
            else:
                entries[key.value if isinstance(key, Constant) else Unknown()] = value
        return Table(entries, not any(isinstance(key, Unknown) for key in entries))

    def _comprehension(self, element: ast.expr, loops: Sequence[ast.comprehension], scope: Scope) -> Value:
        inner = Scope(scope.module, {}, scope, scope.is_triton)
        for loop in loops:
            self.assign(loop.target, self.element_of(self.evaluate(loop.iter, inner)), inner)
        is_filtered = any(loop.ifs for loop in loops)
        return (
            self._under(either_way("other")[0], element, inner)
            if is_filtered
            else self.evaluate(element, inner)
        )


def _attribute(owner: Value, name: str) -> Value:
    match owner:
        case ImportedName():
            return owner.child(name)
        case Memory():
            return pytorch.attribute_of(owner, name)
        case Unknown(origin="data") | Constant() | Items():
            return Unknown("data")
    return Member(owner, name)


def _item(container: Value, index: Value) -> Value:
    match container:
        case Memory():
            return container if container.kind == "pointer" else pytorch.indexed(container, index)
        case Items(values):
            if index == Constant(slice):
                return Items((*filter(holds_memory, values), Unknown()), container.form, False)
            if container.is_complete and isinstance(index, Constant) and isinstance(index.value, int):
                return values[index.value] if -len(values) <= index.value < len(values) else Unknown()
            return _any_of(values)
        case Table(entries):
            if isinstance(index, Constant) and index.value in entries:
                return entries[index.value]
            return _any_of([*entries.values()])
        case Unknown(origin="data"):
            return Unknown("data", container.kind)
        case Unknown():
            return Unknown(container.origin)
    # Indexing a Triton kernel by its grid gives what launches it.
    return Member(container, "__getitem__")


def _any_of(values: Sequence[Value]) -> Value:
    return one_of([(either_way("other")[0], each) for each in values])


def _are_constants(value: Value) -> bool:
    return (
        isinstance(value, Items) and value.is_complete and all(isinstance(e, Constant) for e in value.values)
    )


def _kind_of(value: Value) -> str | None:
    if isinstance(value, Choice):
        kinds = {_kind_of(option) for _, option in options_of(value, frozenset())}
        return kinds.pop() if len(kinds) == 1 else None
    if isinstance(value, Constant):
        return "int" if isinstance(value.value, int) else None
    return value.kind if isinstance(value, Memory | Unknown) else None
