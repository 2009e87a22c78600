"""Runs statements. Both arms of an undecided branch are run, each under its guard."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache

from msgspec import Struct

from opreg.index.python.imports import ImportedName
from opreg.index.python.nodes import catches, dotted_name
from opreg.model.conditions import (
    Atom,
    AtomKind,
    Condition,
    Formula,
    Guard,
    any_of,
    else_of,
    is_larger,
    negation,
)
from opreg.readers.python.api_names import API
from opreg.readers.python.core import operations, truth
from opreg.readers.python.core.atoms import defined_at, digest_of
from opreg.readers.python.core.branches import either
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.latches import with_latch
from opreg.readers.python.core.values import Class, LibraryObject, Rest, Scope, Unknown, Value, unknown
from opreg.readers.python.decorators import decorate
from opreg.readers.python.expressions import IN_A_LOOP, bind_target, define_function, evaluate, test
from opreg.readers.python.pytorch import libraries, questions
from opreg.readers.python.pytorch.lifetime import destroy, frees_namespace, is_only_reference

_LARGEST_EXIT = 32
_STEPS_OF_A_HELPERS_LOOP = 10_000


class _Exit(Struct):
    """A `return`, `break` or `continue`, and when it is taken."""

    kind: type
    guards: Condition
    value: Value = None


def execute(interpreter: Interpreter, statements: Sequence[ast.stmt], scope: Scope) -> Value:
    """Runs statements, and gives what they return."""
    return _Body(interpreter, scope).run(statements)


class _Body:
    """One run of a function's or a module's statements."""

    def __init__(self, interpreter: Interpreter, scope: Scope) -> None:
        self._interpreter = interpreter
        self._scope = scope
        self._exits: list[_Exit] = []

    def run(self, statements: Sequence[ast.stmt]) -> Value:
        """What the statements return."""
        falls_through = self._block(statements)
        if falls_through and not self._exits:
            return None
        options = [(self._interpreter.residual(taken.guards), taken.value) for taken in self._exits]
        if falls_through:
            return self._interpreter.narrow(either([*options, ((), None)]))
        return self._interpreter.narrow(either(options[::-1]))

    def _block(self, statements: Iterable[ast.stmt], *guards: Guard) -> bool:
        """Whether its end can be reached."""
        with self._interpreter.under(*guards):
            for statement in statements:
                count = len(self._exits)
                if not self._statement(statement) or (len(self._exits) > count and not self._goes_on(count)):
                    return False
        return True

    def _goes_on(self, count: int) -> bool:
        """Adds the guards of the code that follows the latest exits, if any code does."""
        interpreter = self._interpreter
        for taken in self._exits[count:]:
            if not (condition := interpreter.residual(taken.guards)):
                return False
            guard = else_of(condition)
            if is_larger(guard.formula, _LARGEST_EXIT):
                guard = Guard(guard.text, Atom("flow", f"not {digest_of(guard.formula)}"), guard.location)
            interpreter.guards += (guard,)
        return len(self._exits) == count or interpreter.possible(interpreter.guards)

    def _statement(self, node: ast.stmt) -> bool:
        interpreter, scope = self._interpreter, self._scope
        interpreter.step()
        match node:
            case ast.Expr(value=expression):
                evaluate(interpreter, expression, scope)
            case ast.Assign(targets=targets, value=expression):
                value = evaluate(interpreter, expression, scope)
                for target in targets:
                    is_cleared = value is None and isinstance(expression, ast.Constant)
                    may_end = is_cleared or isinstance(value, LibraryObject)
                    if may_end and self._is_marked(node) and (is_cleared or self._replaces(target, value)):
                        self._delete(target)
                    bind_target(interpreter, target, value, scope)
            case ast.AnnAssign(target=target, value=ast.expr() as expression):
                bind_target(interpreter, target, evaluate(interpreter, expression, scope), scope)
            case ast.AugAssign(target=target, op=ast.Add(), value=expression) if (
                interpreter.is_eager and isinstance(items := evaluate(interpreter, target, scope), list)
            ):
                more = operations.items(interpreter, evaluate(interpreter, expression, scope))
                items += map(interpreter.only_here, more)
            case ast.AugAssign(target=target, op=op, value=expression):
                bind_target(
                    interpreter,
                    target,
                    evaluate(interpreter, ast.BinOp(target, op, expression), scope),
                    scope,
                )
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                interpreter.assign(
                    node.name,
                    decorate(interpreter, define_function(interpreter, node, scope), node, scope),
                    scope,
                )
            case ast.ClassDef():
                interpreter.assign(node.name, define_class(interpreter, node, scope), scope)
            case ast.If():
                return self._if(node)
            case ast.For() | ast.AsyncFor():
                self._loop(node, operations.items(interpreter, evaluate(interpreter, node.iter, scope)))
            case ast.While():
                evaluate(interpreter, node.test, scope)
                self._loop(node, [Rest()])
            case ast.Try() | ast.TryStar():
                return self._try(node)
            case ast.With() | ast.AsyncWith():
                return self._with(node)
            case ast.Match():
                self._match(node)
            case ast.Return(value=result):
                value = evaluate(interpreter, result, scope) if result else None
                self._exits.append(_Exit(ast.Return, interpreter.guards, value))
            case ast.Break() | ast.Continue():
                self._exits.append(_Exit(type(node), interpreter.guards))
            case ast.Assert(test=expression) if self._is_marked(node):
                evaluate(interpreter, expression, scope)
            case ast.Delete(targets=targets):
                for target in targets:
                    self._delete(target)
            case ast.Raise():
                if node.exc and self._is_marked(node):
                    evaluate(interpreter, node.exc, scope)
                # The code after a check that raises needs no guard: without it, nothing is registered at all.
                return False
            case ast.Global(names=names) if scope.parent:
                scope.outer_names.update(dict.fromkeys(names))
            case ast.Nonlocal(names=names):
                scope.outer_names.update({name: _enclosing(name, scope) for name in names})
        return True

    def _is_marked(self, node: ast.stmt) -> bool:
        interpreter = self._interpreter
        return self._scope.module is interpreter.module and interpreter.registering.covers(node)

    def _replaces(self, target: ast.expr, library: Value) -> bool:
        scope = self._scope
        if not isinstance(target, ast.Name) or (scope.parent and target.id not in scope.variables):
            return False
        return frees_namespace(library, self._interpreter.lookup(target.id, scope))

    def _delete(self, target: ast.expr) -> None:
        if isinstance(target, ast.Name):
            value = self._interpreter.lookup(target.id, self._scope)
            if isinstance(value, LibraryObject) and is_only_reference(target.id, self._scope):
                destroy(self._interpreter, value)
            self._interpreter.assign(target.id, Unknown(), self._scope)
        elif isinstance(target, ast.Subscript) and self._interpreter.is_eager:
            pop = ast.Call(ast.copy_location(ast.Attribute(target.value, "pop"), target), [target.slice], [])
            evaluate(self._interpreter, ast.copy_location(pop, target), self._scope)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        self._interpreter.collected.imports.setdefault(node, []).append(self._interpreter.guards)
        for alias, name in self._scope.module.bound_by(node):
            self._interpreter.assign(alias, libraries.imported(self._interpreter, name), self._scope)

    def _if(self, node: ast.If) -> bool:
        formula = test(self._interpreter, node.test, self._scope)
        if isinstance(formula, bool):
            return self._block(node.body if formula else node.orelse)
        formula = with_latch(self._interpreter, node, formula, self._scope)
        holds = truth.guard("if", node.test, formula, self._scope)
        return self._arms([(holds, node.body), (else_of((holds,)), node.orelse)])

    def _arms(self, arms: list[tuple[Guard, list[ast.stmt]]]) -> bool:
        interpreter = self._interpreter
        feasible = [
            (g, body) for g, body in arms if not body or interpreter.possible(interpreter.guards, (g,))
        ]
        ends = [self._block(body, guard) for guard, body in feasible]
        return any(ends)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, items: list[Value]) -> None:
        interpreter, first = self._interpreter, len(self._exits)

        def iterate(item: Value) -> None:
            guards = []
            if isinstance(item, Rest):
                guards, item = [self._own_guard(IN_A_LOOP, node)], unknown(item)
            with interpreter.under(*guards):
                if not isinstance(node, ast.While):
                    bind_target(interpreter, node.target, item, self._scope)
                self._block(node.body)

        with interpreter.under():
            for item in self._within_budget(items):
                count = len(self._exits)
                interpreter.each(item, iterate)
                self._exits[count:] = [
                    taken for taken in self._exits[count:] if taken.kind is not ast.Continue
                ]
                if not self._goes_on(count):
                    break
            else:
                self._block(node.orelse)
        self._exits[first:] = [taken for taken in self._exits[first:] if taken.kind is not ast.Break]

    def _within_budget(self, items: list[Value]) -> Iterator[Value]:
        """A function that is run only for its result must not use up the file's steps."""
        is_helper, start = self._scope.function and not self._scope.evaluates_tests, self._interpreter.steps
        for item in items:
            if is_helper and self._interpreter.steps - start > _STEPS_OF_A_HELPERS_LOOP:
                yield Rest()
                return
            yield item

    def _own_guard(self, text: str, node: ast.stmt | ast.excepthandler, kind: AtomKind = "flow") -> Guard:
        """That this very statement runs, or raises. In a wrapper it is another for each caller."""
        module, (calling_module, caller) = self._scope.module, self._interpreter.user_statement
        name = module.identity(node) + (
            f" for {calling_module.identity(caller)}" if self._scope.in_wrapper else ""
        )
        return Guard(text, Atom(kind, name), module.location(node))

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        handlers = [h for h in node.handlers if not isinstance(h.body[-1], ast.Raise)]
        catching = {
            name: handler
            for handler in reversed(node.handlers)
            for name in _refusals_caught_by([handler.type] if handler.type else None)
        }
        shimmed = [_pytorch_api_in(each) for each in node.body] if handlers else []
        if None not in shimmed:
            self._interpreter.tested_api.update(name for names in shimmed for name in names or ())
            return self._block(node.body + node.orelse) & self._block(node.finalbody)
        own = self._own_guard("in a `try`", node, "raises")
        succeeds = Guard(own.text, negation(own.formula), own.location)
        if (
            all(isinstance(each, ast.Import | ast.ImportFrom) for each in node.body)
            or "RuntimeError" not in catching
        ):
            succeeds = self._import_guard(node.body[0]) or succeeds
        if (answer := self._asked_by_trying(node, "RuntimeError" in catching)) is not None:
            succeeds = Guard(own.text, answer, own.location)
        ends, earlier = [], [succeeds.formula]
        if self._interpreter.possible(self._interpreter.guards, (succeeds,)):
            with self._interpreter.under(succeeds):
                count = len(self._exits)
                with self._catching({name: each for name, each in catching.items() if each in handlers}):
                    reaches_end = self._block(node.body)
                ends.append(reaches_end and self._goes_on(count) and self._block(node.orelse))
        arms = []
        for handler in handlers:
            text = f"except {ast.unparse(handler.type)}" if handler.type else "except"
            others = [] if handler is handlers[-1] else [negation(self._own_guard(text, handler).formula)]
            fails = negation(any_of((*earlier, *others)))
            arms.append((Guard(text, fails, self._scope.module.location(handler)), handler.body))
            earlier += map(negation, others)
        return any([*ends, self._arms(arms)]) & self._block(node.finalbody)

    def _asked_by_trying(self, node: ast.Try | ast.TryStar, catches_refusals: bool) -> Formula | None:
        """When the body succeeds, if it starts with a question that PyTorch answers by raising."""
        first, *others = node.body
        asked = first.value if isinstance(first, ast.Expr | ast.Assign | ast.Return) else None
        if catches_refusals and not all(
            isinstance(getattr(each, "value", None), ast.Constant) for each in others
        ):
            return None
        parsers = (each for each in ast.walk(first) if questions.is_named_as_a_parser(each))
        asked = next(parsers, asked) if asked else None
        head, given = (asked.func, asked.args) if isinstance(asked, ast.Call) else (asked, [])
        if head is None or dotted_name(head) is None:
            return None
        with self._interpreter.discarding_registrations(keep_guards=True):
            name = evaluate(self._interpreter, head, self._scope)
            if not (isinstance(name, ImportedName) and questions.can_raise_for_an_answer(name)):
                return None
            arguments = [evaluate(self._interpreter, each, self._scope) for each in given]
            return questions.success_of(self._interpreter, name, arguments)

    def _import_guard(self, node: ast.stmt) -> Guard | None:
        """Whether a module can be imported is one atom, wherever it is tried."""
        if not isinstance(node, ast.Import | ast.ImportFrom):
            return None
        module = self._scope.module
        name = (
            module.imported(node.names[0].name)
            if isinstance(node, ast.Import)
            else next(module.bound_by(node))[1]
        )
        atom = negation(Atom("raises", f"import {defined_at(name, self._interpreter.provider)}"))
        return Guard(f"try: {ast.unparse(node)}", atom, module.location(node))

    @contextmanager
    def _catching(self, handlers: Mapping[str, ast.excepthandler | ast.expr]) -> Iterator[None]:
        before, module = self._interpreter.handlers, self._scope.module
        self._interpreter.handlers = before | {name: module.location(each) for name, each in handlers.items()}
        try:
            yield
        finally:
            self._interpreter.handlers = before

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        suppressing, scoped = None, []
        for item in node.items:
            value = evaluate(self._interpreter, item.context_expr, self._scope)
            scoped += [value] if isinstance(value, LibraryObject) and value.is_scoped else []
            if item.optional_vars:
                is_itself = isinstance(value, LibraryObject) or (
                    isinstance(value, Unknown) and value.reported
                )
                entered = value if is_itself else unknown(value)
                bind_target(self._interpreter, item.optional_vars, entered, self._scope)
            if self._scope.module.suppressed_by(item.context_expr) is not None:
                suppressing = item.context_expr
        if suppressing is None:
            goes_on = self._block(node.body)
            for library in scoped:
                destroy(self._interpreter, library)
            return goes_on
        caught = _refusals_caught_by(self._scope.module.suppressed_by(suppressing))
        with self._catching(dict.fromkeys(caught, suppressing)):
            self._block(node.body, self._own_guard("in a `with suppress`", node))
        return True

    def _match(self, node: ast.Match) -> None:
        chain, captured = _as_ifs(node)
        for name in captured:
            self._interpreter.assign(name, Unknown(), self._scope)
        self._block(chain)


@lru_cache(64)
def _as_ifs(node: ast.Match) -> tuple[list[ast.stmt], list[str]]:
    """A `match` as a chain of `if` statements, and the names that its patterns capture."""
    chain: list[ast.stmt] = []
    captured: list[str] = []
    for case in reversed(node.cases):
        matches: ast.expr = ast.Name(f"{ast.unparse(node.subject)} matches {ast.unparse(case.pattern)}")
        if isinstance(case.pattern, ast.MatchValue):
            matches = ast.Compare(node.subject, [ast.Eq()], [case.pattern.value])
        elif isinstance(case.pattern, ast.MatchAs) and not case.pattern.pattern:
            matches = ast.Constant(True)
        if case.guard:
            ast.copy_location(matches, case.pattern)
            matches = ast.BoolOp(ast.And(), [matches, case.guard])
        captured += (name for each in ast.walk(case.pattern) if (name := getattr(each, "name", None)))
        chain = [ast.If(ast.copy_location(matches, case.pattern), case.body, chain)]
    return chain, captured


def define_class(interpreter: Interpreter, node: ast.ClassDef, outer: Scope) -> Class:
    scope = Scope(outer.module, outer, interpreter.guards, outer.position, in_wrapper=outer.in_wrapper)
    scope.of_class = Class(node, scope, [evaluate(interpreter, base, outer) for base in node.bases])
    for keyword in node.keywords:
        evaluate(interpreter, keyword.value, outer)
    execute(interpreter, node.body, scope)
    # A class decorator may register, but it is taken to give the class back.
    decorate(interpreter, scope.of_class, node, outer)
    return scope.of_class


def _enclosing(name: str, scope: Scope) -> Scope:
    outer = scope.parent
    while outer and name not in outer.variables:
        outer = outer.parent
    return outer or scope


def _pytorch_api_in(node: ast.stmt) -> list[str] | None:
    """The functions of `torch.library` that a version shim asks for first. None for another statement."""
    match node:
        case ast.ImportFrom(module=module, names=names) if all(f"{module}.{n.name}" in API for n in names):
            return [alias.name for alias in names]
        case ast.Import(names=names) if all(alias.name in ("torch", "torch.library") for alias in names):
            return []
        case ast.Assign(value=ast.Attribute() as value) if ast.unparse(value) in API:
            return [value.attr]
    return None


def _refusals_caught_by(types: Sequence[ast.expr] | None) -> list[str]:
    return [
        name for name in ("RuntimeError", "ValueError", "TypeError", "AttributeError") if catches(types, name)
    ]
