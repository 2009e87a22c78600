"""Evaluates expressions, as far as that tells where an argument's memory goes and which branches can run."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

from opreg.index.python.imports import ImportedName
from opreg.readers.base_effects import GIVE_OTHER_MEMORY
from opreg.readers.python.bodies import pytorch
from opreg.readers.python.bodies.arithmetic import combined, compared
from opreg.readers.python.bodies.containers import element_of, item_of
from opreg.readers.python.bodies.effects import Effects, quoted
from opreg.readers.python.bodies.generators import fate_of
from opreg.readers.python.bodies.paths import (
    ALWAYS,
    either_way,
    mapped,
    narrowed,
    negated,
    one_of,
    outcomes,
)
from opreg.readers.python.bodies.values import (
    Answers,
    Arguments,
    Constant,
    Items,
    Member,
    Memory,
    Routine,
    Scope,
    Table,
    Unknown,
    Value,
)

MAX_STEPS = 200_000
_MAX_UNROLLED = 32


class BudgetError(Exception):
    """Its message is the budget."""


class Expressions(ABC):
    def __init__(self) -> None:
        self.effects = Effects()
        self._steps = 0
        self._computed: dict[tuple[object, ...], Value] = {}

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
                value = combined(node.op, left, right)
                return value if scope.is_triton else self._shared((type(node.op), left, right), value)
            case ast.Call():
                return self._call(node, scope)
            case ast.Attribute():
                owner, name = self.evaluate(node.value, scope), node.attr
                return mapped(owner, lambda each: self._shared((each, ".", name), _attribute(each, name)))
            case ast.Subscript():
                index = self.evaluate(node.slice, scope)
                return mapped(self.evaluate(node.value, scope), lambda each: self._item(each, index))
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
                return combined(ast.Sub() if isinstance(node.op, ast.USub) else node.op, Constant(0), operand)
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
            case ast.ListComp() | ast.SetComp():
                return self._comprehension(node.elt, node.generators, scope)
            case ast.GeneratorExp():
                return self.if_consumed(
                    node, scope, lambda: self._comprehension(node.elt, node.generators, scope)
                )
            case ast.DictComp():
                return self._dictionary_comprehension(node, scope)
        parts = [
            self.evaluate(each, scope) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)
        ]
        if not isinstance(node, ast.Slice | ast.FormattedValue):
            self.effects.escape(Items(tuple(parts)), scope.module.location(node), "used here")
        return Constant(slice) if isinstance(node, ast.Slice) else Unknown()

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise BudgetError(f"{MAX_STEPS:,} steps")

    def if_consumed(self, made: ast.expr, scope: Scope, run: Callable[[], Value]) -> Value:
        """`made` gives a generator or a coroutine, and `run` runs its code."""
        fate, assumptions = fate_of(made, scope.module), self.effects.assumptions
        if fate == "dropped":
            return Unknown()
        if fate == "unknown":
            self.effects.assumptions += (f"{quoted(made)} is run to its end.",)
        result = run()
        self.effects.assumptions = assumptions
        return result

    def branches(self, test: ast.expr, scope: Scope) -> tuple[Answers | None, Answers | None]:
        return self._outcomes(self.evaluate(test, scope), test)

    def _shared(self, key: tuple[object, ...], value: Value) -> Value:
        """Gives the same sizes and flags the same value, so that two tests of one have the same answer."""
        is_plain = isinstance(value, Unknown) and value.kind != "tensor"
        return self._computed.setdefault(key, value) if is_plain else value

    def _item(self, container: Value, index: Value) -> Value:
        item = item_of(container, index)
        if isinstance(container, Memory) and isinstance(item, Unknown):
            return self.effects.copy_of(container)
        return self._shared((container, index), item) if isinstance(container, Unknown) else item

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
            result = self.call_method(first, callee.attr, arguments, node, scope)
            if callee.attr in GIVE_OTHER_MEMORY:
                return self.give_other_memory(callee.value, result, scope)
            return result
        return self.call(first, arguments, node, scope)

    def give_other_memory(self, node: ast.expr, tensor: Value, scope: Scope) -> Value:
        """Gives `tensor` as it is afterwards, and changes the variable if `node` is one."""

        def moved(value: Value) -> Value:
            return value.given_other_memory() if isinstance(value, Memory) else value

        if isinstance(node, ast.Name) and node.id in scope.variables:
            scope.variables[node.id] = mapped(scope.variables[node.id], moved)
        return mapped(tensor, moved)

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
                others.append(element_of(value))
        return placed, others

    def _compared(self, node: ast.Compare, scope: Scope) -> Value:
        left, right, *more = (self.evaluate(each, scope) for each in (node.left, *node.comparators))
        if more:
            return Unknown("data")
        return self._shared((type(node.ops[0]), left, right), compared(node.ops[0], left, right))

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
        return one_of(options, for_test=True)

    def _table(self, node: ast.Dict, scope: Scope) -> Table:
        entries: dict[object, Value] = {}
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key, value = key_node and self.evaluate(key_node, scope), self.evaluate(value_node, scope)
            if key is None and isinstance(value, Table) and value.is_complete:
                entries |= value.entries
            else:
                entries[key.value if isinstance(key, Constant) else Unknown()] = value
        return Table(entries, not any(isinstance(key, Unknown) for key in entries))

    def _comprehension(self, element: ast.expr, loops: Sequence[ast.comprehension], scope: Scope) -> Items:
        """Item by item over a short literal, so that arguments that are treated alike stay apart."""
        inner = Scope(scope.module, {}, scope, scope.is_triton)
        first, is_filtered = self.evaluate(loops[0].iter, scope), any(loop.ifs for loop in loops)
        is_short = isinstance(first, Items) and first.is_complete and len(first.values) <= _MAX_UNROLLED
        values = []
        for item in first.values if isinstance(first, Items) and is_short else [element_of(first)]:
            self.assign(loops[0].target, item, inner)
            for loop in loops[1:]:
                self.assign(loop.target, element_of(self.evaluate(loop.iter, inner)), inner)
            values.append(self._under(either_way("other")[0] if is_filtered else ALWAYS, element, inner))
        return Items(tuple(values), "list", is_short and len(loops) == 1 and not is_filtered)

    def _dictionary_comprehension(self, node: ast.DictComp, scope: Scope) -> Table:
        pairs = self._comprehension(ast.Tuple([node.key, node.value], ast.Load()), node.generators, scope)
        entries: dict[object, Value] = {}
        for pair in pairs.values:
            key, value = item_of(pair, Constant(0)), item_of(pair, Constant(1))
            entries[key.value if isinstance(key, Constant) and pairs.is_complete else Unknown()] = value
        return Table(entries, pairs.is_complete and not any(isinstance(key, Unknown) for key in entries))


def _attribute(owner: Value, name: str) -> Value:
    match owner:
        case ImportedName():
            return owner.child(name)
        case Memory():
            return pytorch.attribute_of(owner, name)
        case Unknown(origin="data") | Constant() | Items():
            return Unknown("data", "int" if name == "shape" else None)
    return Member(owner, name)
