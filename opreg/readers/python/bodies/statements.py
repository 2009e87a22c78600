"""Runs a function's statements, each branch that can be taken, and joins what the branches leave."""

import ast
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from opreg.index.python.nodes import FunctionNode, bindings
from opreg.model.bodies import BaseOperators
from opreg.readers.python.bodies.arithmetic import combined, kind_of
from opreg.readers.python.bodies.containers import element_of
from opreg.readers.python.bodies.decorators import routine
from opreg.readers.python.bodies.expressions import Expressions
from opreg.readers.python.bodies.generators import runs_later
from opreg.readers.python.bodies.paths import ALWAYS, either_way, mapped, one_holds, one_of, options_of
from opreg.readers.python.bodies.pytorch import PyTorch
from opreg.readers.python.bodies.values import (
    NONE,
    Answers,
    Class,
    Constant,
    Items,
    Memory,
    Scope,
    Table,
    Unknown,
    Value,
    holds_memory,
)

_MAX_UNROLLED = 8


class Exit(NamedTuple):
    path: Answers
    value: Value
    node: ast.stmt | ast.expr


class _State(NamedTuple):
    path: Answers
    variables: dict[str, Value]


class Statements(Expressions):
    def __init__(self, operators: BaseOperators) -> None:
        super().__init__()
        self.pytorch = PyTorch(self.effects, operators)
        self._exits: list[Exit] = []
        self._loop_ends: list[_State] = []
        self._running: list[Scope] = []

    def run(self, function: FunctionNode, scope: Scope) -> list[Exit]:
        """Each way in which the function returns."""
        if isinstance(function, ast.Lambda):
            value = self.evaluate(function.body, scope)
            return [Exit(self.effects.path, value, function.body)]
        outer, self._exits = self._exits, []
        self._running.append(scope)
        if self._block(function.body, scope):
            self._exits.append(Exit(self.effects.path, NONE, function))
        self._running.pop()
        exits, self._exits = self._exits, outer
        if _is_stub(function) or runs_later(function, scope.module):
            return [each._replace(value=Unknown()) for each in exits]
        return exits

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        match target:
            case ast.Name():
                scope.variables[target.id] = value
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                count = 0 if any(isinstance(each, ast.Starred) for each in targets) else len(targets)
                for position, each in enumerate(targets):
                    self.assign(each, self._part(value, position, count), scope)
            case ast.Starred():
                self.assign(target.value, Items((value,), "list", False), scope)
            case ast.Subscript():
                self._store_item(target, value, scope)
            case ast.Attribute():
                where, owner = scope.module.location(target), self.evaluate(target.value, scope)
                self.effects.escape(value, where, "stored in an attribute")
                if target.attr == "data":
                    self.effects.escape(owner, where, "given other memory")
                    self.give_other_memory(target.value, owner, scope)

    def _part(self, whole: Value, position: int, count: int) -> Value:
        def part(value: Value) -> Value:
            is_placed = isinstance(value, Items) and value.is_complete and len(value.values) == count > 0
            return value.values[position] if is_placed and isinstance(value, Items) else element_of(value)

        return mapped(whole, part)

    def _store_item(self, target: ast.Subscript, value: Value, scope: Scope) -> None:
        container, index = self.evaluate(target.value, scope), self.evaluate(target.slice, scope)
        where = scope.module.location(target)
        is_table = all(isinstance(each, Table) for _, each in options_of(container, ALWAYS))
        if is_table and isinstance(target.value, ast.Name) and isinstance(index, Constant):
            entry: dict[object, Value] = {index.value: value}
            self._forget_other_names(target.value, container, scope)
            scope.variables[target.value.id] = mapped(
                container,
                lambda each: replace(each, entries=each.entries | entry) if isinstance(each, Table) else each,
            )
        elif holds_memory(tensors := _only_tensors(container)):
            self.effects.note_restoring(container, value)
            self.effects.write(tensors, where)
        elif not (isinstance(container, Unknown) and container.kind == "tensor"):
            self.effects.escape(value, where, "stored in a container")
            self.forget_contents(target.value, container, scope)

    def forget_contents(self, node: ast.expr, container: Value, scope: Scope) -> None:
        """After a change to a list or a dictionary that is not followed."""
        if isinstance(node, ast.Name) and any(
            isinstance(v, Items | Table) or kind_of(v) == "list" for _, v in options_of(container, ALWAYS)
        ):
            self.effects.escape(container, scope.module.location(node), "held by a container that changes")
            self._forget_other_names(node, container, scope)
            scope.variables[node.id] = Unknown()

    def _forget_other_names(self, node: ast.Name, container: Value, scope: Scope) -> None:
        """A change shows through every variable that holds the container, also in the callers."""
        changed = _identities(container)
        for running in self._running if changed else ():
            for name, value in running.variables.items():
                if (running is not scope or name != node.id) and not changed.isdisjoint(_identities(value)):
                    self.effects.escape(
                        value, scope.module.location(node), "held by a container that changes"
                    )
                    running.variables[name] = Unknown()

    def _block(self, statements: Iterable[ast.stmt], scope: Scope) -> bool:
        """Whether its end can be reached."""
        return all(self._statement(each, scope) for each in statements)

    def _statement(self, node: ast.stmt, scope: Scope) -> bool:
        self.count_step()
        match node:
            case ast.Assign():
                value = self.evaluate(node.value, scope)
                for target in node.targets:
                    self.assign(target, value, scope)
            case ast.Expr():
                self.evaluate(node.value, scope)
            case ast.If():
                arms = zip(self.branches(node.test, scope), (node.body, node.orelse), strict=True)
                return self._arms([(when, arm) for when, arm in arms if when is not None], scope)
            case ast.AnnAssign(value=ast.expr() as assigned):
                self.assign(node.target, self.evaluate(assigned, scope), scope)
            case ast.AugAssign():
                self._augment(node, scope)
            case ast.Return():
                value = self.evaluate(node.value, scope) if node.value else NONE
                self._exits.append(Exit(self.effects.path, value, node))
                return False
            case ast.Delete():
                for holder in (each.value for each in node.targets if isinstance(each, ast.Subscript)):
                    self.forget_contents(holder, self.evaluate(holder, scope), scope)
            case ast.Raise():
                return False
            case ast.Assert():
                return self._assert(node, scope)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node, scope)
            case ast.Break() | ast.Continue():
                self._loop_ends.append(_State(self.effects.path, dict(scope.variables)))
                return False
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    self.evaluate(item.context_expr, scope)
                    if item.optional_vars:
                        self.assign(item.optional_vars, Unknown(), scope)
                return self._block(node.body, scope)
            case ast.Try() | ast.TryStar():
                handlers = [(either_way("other")[0], each.body) for each in node.handlers]
                goes_on = self._arms([(ALWAYS, node.body + node.orelse), *handlers], scope)
                return self._block(node.finalbody, scope) and goes_on
            case ast.Match():
                subject = self.evaluate(node.subject, scope)
                self.effects.escape(subject, scope.module.location(node), "matched")
                cases = _open_cases(node, subject)
                if len(cases) == 1:
                    return self._block(cases[0], scope)
                return self._arms([(either_way("other")[0], each) for each in cases], scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                scope.variables[node.name] = routine(node, scope)
                rebound = (
                    name for each in node.body if isinstance(each, ast.Nonlocal) for name in each.names
                )
                self._assume_kept(rebound, scope, "A local function leaves `{}` as it is.")
            case ast.ClassDef():
                scope.variables[node.name] = Class(node, scope)
            case ast.Import() | ast.ImportFrom():
                scope.variables.update(scope.module.bound_by(node))
        return True

    def _assert(self, node: ast.Assert, scope: Scope) -> bool:
        holds, _ = self.branches(node.test, scope)
        # That the code's own assertions can hold needs no saying.
        self.effects.path |= {each for each in holds or () if each[0].origin != "other"}
        return holds is not None

    def _augment(self, node: ast.AugAssign, scope: Scope) -> None:
        old, operand = self.evaluate(node.target, scope), self.evaluate(node.value, scope)
        if isinstance(node.target, ast.Subscript):
            self.effects.write(_only_tensors(old), scope.module.location(node))
            self._store_item(node.target, Unknown("data"), scope)
        elif holds_memory(tensors := _only_tensors(old)):
            self.effects.write(tensors, scope.module.location(node))
        else:
            self.assign(node.target, combined(node.op, old, operand), scope)

    def _arms(self, arms: Sequence[tuple[Answers, Sequence[ast.stmt]]], scope: Scope) -> bool:
        path, variables, ends = self.effects.path, scope.variables, []
        for answers, body in arms:
            self.effects.path, scope.variables = path | answers, dict(variables)
            if self._block(body, scope):
                ends.append(_State(self.effects.path, scope.variables))
        self._join(ends or [_State(path, variables)], scope)
        # An arm that leaves under a further test narrows what can hold below.
        entered = [path | answers for answers, _ in arms]
        if len(ends) > 1 and any(each.path not in entered for each in ends):
            self.effects.path |= one_holds([each.path - self.effects.path for each in ends])
        return bool(ends)

    def _join(self, states: Sequence[_State], scope: Scope) -> None:
        common = frozenset.intersection(*(each.path for each in states))
        joined = dict(states[0].variables)
        for name in {
            name: None
            for each in states[1:]
            for name, v in each.variables.items()
            if joined.get(name) is not v
        }:
            bound = (each for each in states if name in each.variables)
            joined[name] = one_of(
                [(each.path - common or either_way("data")[0], each.variables[name]) for each in bound]
            )
        self.effects.path, scope.variables = common, joined

    def _assume_kept(self, names: Iterable[str], scope: Scope, assumption: str) -> None:
        """Code that is not followed may rebind these variables, so their values are only assumed."""
        for name in names:
            if name in scope.variables:
                scope.variables[name] = mapped(scope.variables[name], partial(_kept, assumption.format(name)))

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, scope: Scope) -> bool:
        """The body runs once for each item of a short literal. Else once, for all rounds."""
        iterable = None if isinstance(node, ast.While) else self.evaluate(node.iter, scope)
        is_short = (
            isinstance(iterable, Items) and iterable.is_complete and len(iterable.values) <= _MAX_UNROLLED
        )
        if isinstance(iterable, Items) and is_short:
            rounds = iterable.values
        else:
            rounds = (element_of(iterable) if iterable else NONE,)
            # `x += 1` leaves a tensor the same one.
            rebound = {
                name: None
                for name, statement in bindings(node.body)
                if not (
                    isinstance(statement, ast.AugAssign) and holds_memory(scope.variables.get(name, NONE))
                )
            }
            self._assume_kept(rebound, scope, "`{}` is still the argument in that round of the loop.")
        outer = self._loop_ends
        for value in rounds:
            before = _State(self.effects.path, dict(scope.variables))
            self._loop_ends = [] if is_short else [before]
            if isinstance(node, ast.While):
                enters = self.branches(node.test, scope)[0]
            else:
                enters = ALWAYS
                self.assign(node.target, value, scope)
            if enters is not None and self._arms([(enters, node.body)], scope):
                self._loop_ends.append(_State(self.effects.path, scope.variables))
            self._join(self._loop_ends or [before], scope)
        self._loop_ends = outer
        return (
            self._arms([(ALWAYS, node.orelse), (either_way("data")[0], [])], scope) if node.orelse else True
        )


def _identities(value: Value) -> set[object]:
    return {each.identity for _, each in options_of(value, ALWAYS) if isinstance(each, Items | Table)}


def _open_cases(node: ast.Match, subject: Value) -> list[list[ast.stmt]]:
    """The bodies that can run. An empty one stands for no match."""
    bodies = []
    for case in node.cases:
        match case.pattern, subject:
            case ast.MatchValue(ast.Constant(wanted)), Constant(value=given):
                if wanted != given:
                    continue
                is_sure = True
            case pattern, _:
                is_sure = isinstance(pattern, ast.MatchAs) and not (pattern.pattern or pattern.name)
        bodies.append(case.body)
        if is_sure and not case.guard:
            return bodies
    return [*bodies, []]


def _kept(assumption: str, value: Value) -> Value:
    if isinstance(value, Memory) and value.kind == "tensor":
        return value.assuming(assumption)
    return Unknown("data") if isinstance(value, Constant) else value


def _is_stub(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Its body is `...`, so it is there for its signature, and something else will take its place."""
    last = function.body[-1]
    is_dots = isinstance(last, ast.Expr) and isinstance(last.value, ast.Constant) and last.value.value is ...
    return is_dots and len(function.body) <= 2


def _only_tensors(value: Value) -> Value:
    """Changing a list's item or a pointer changes no tensor."""
    return mapped(
        value, lambda v: v if isinstance(v, Memory) and v.kind in ("tensor", "array") else Unknown()
    )
