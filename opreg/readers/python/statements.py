"""Runs statements. Both arms of an undecided branch are run, each under its guard."""

import ast
from collections.abc import Iterable

from msgspec import Struct

from opreg.model.conditions import Condition, Fact, Formula, Guard, any_of, else_of, is_larger, negation
from opreg.readers.python import operations, truth
from opreg.readers.python.api_names import API
from opreg.readers.python.decorators import decorate
from opreg.readers.python.expressions import bind_target, define_function
from opreg.readers.python.imports import imported_module
from opreg.readers.python.machine import Machine, either
from opreg.readers.python.values import Class, Rest, Scope, Unknown, Value, unknown

_LARGEST_EXIT = 32


class _Exit(Struct):
    """A `return`, `break` or `continue`, and when it is taken."""

    kind: type
    guards: Condition
    value: Value = None


class Body:
    """One run of a function's or a module's statements."""

    def __init__(self, machine: Machine, scope: Scope) -> None:
        self._machine = machine
        self._scope = scope
        self._exits: list[_Exit] = []

    def run(self, statements: list[ast.stmt]) -> Value:
        """What the statements return."""
        falls_through = self._block(statements)
        if falls_through and not self._exits:
            return None
        options = [(self._machine.residual(taken.guards), taken.value) for taken in self._exits]
        if falls_through:
            return self._machine.narrow(either([*options, ((), None)]))
        return self._machine.narrow(either(options[::-1]))

    def _block(self, statements: Iterable[ast.stmt], *guards: Guard) -> bool:
        """Whether its end can be reached."""
        with self._machine.under(*guards):
            for statement in statements:
                count = len(self._exits)
                if not self._statement(statement) or not self._goes_on(count):
                    return False
        return True

    def _goes_on(self, count: int) -> bool:
        """Adds the guards of the code that follows the latest exits, if any code does."""
        machine = self._machine
        for taken in self._exits[count:]:
            if not (condition := machine.residual(taken.guards)):
                return False
            guard = else_of(condition)
            if is_larger(guard.formula, _LARGEST_EXIT):
                guard = Guard(
                    guard.text, Fact("flow", f"the code after {guard.location} runs"), guard.location
                )
            machine.guards += (guard,)
        return len(self._exits) == count or machine.possible(machine.guards)

    def _statement(self, node: ast.stmt) -> bool:
        machine, scope = self._machine, self._scope
        machine.step()
        match node:
            case ast.Expr(value=expression):
                machine.evaluate(expression, scope)
            case ast.Assign(targets=targets, value=expression):
                value = machine.evaluate(expression, scope)
                for target in targets:
                    bind_target(machine, target, value, scope)
            case ast.AnnAssign(target=target, value=ast.expr() as expression):
                bind_target(machine, target, machine.evaluate(expression, scope), scope)
            case ast.AugAssign(target=target, op=op, value=expression):
                bind_target(
                    machine, target, machine.evaluate(ast.BinOp(target, op, expression), scope), scope
                )
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                machine.assign(
                    node.name, decorate(machine, define_function(machine, node, scope), node, scope), scope
                )
            case ast.ClassDef():
                machine.assign(node.name, define_class(machine, node, scope), scope)
            case ast.If():
                return self._if(node)
            case ast.For() | ast.AsyncFor():
                self._loop(node, operations.items(machine, machine.evaluate(node.iter, scope)))
            case ast.While():
                self._loop(node, [Rest()])
            case ast.Try() | ast.TryStar():
                return self._try(node)
            case ast.With() | ast.AsyncWith():
                return self._with(node)
            case ast.Match():
                self._match(node)
            case ast.Return(value=result):
                value = machine.evaluate(result, scope) if result else None
                self._exits.append(_Exit(ast.Return, machine.guards, value))
            case ast.Break() | ast.Continue():
                self._exits.append(_Exit(type(node), machine.guards))
            case ast.Raise():
                # The code after a check that raises needs no guard: without it, nothing is registered at all.
                return False
            case ast.Global(names=names) if scope.parent:
                scope.outer_names.update(dict.fromkeys(names))
            case ast.Nonlocal(names=names):
                scope.outer_names.update({name: _enclosing(name, scope) for name in names})
        return True

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        path = self._scope.outline.path
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                name = imported_module(path, node.module or "", node.level).child(alias.name)
            else:
                name = imported_module(path, alias.name if alias.asname else alias.name.partition(".")[0])
            self._machine.assign(alias.asname or alias.name.partition(".")[0], name, self._scope)

    def _if(self, node: ast.If) -> bool:
        formula = truth.test(self._machine, node.test, self._scope)
        if isinstance(formula, bool):
            return self._block(node.body if formula else node.orelse)
        holds = truth.guard("if", node.test, formula, self._scope)
        return self._arms([(holds, node.body), (else_of((holds,)), node.orelse)])

    def _arms(self, arms: list[tuple[Guard, list[ast.stmt]]]) -> bool:
        machine = self._machine
        feasible = [(g, body) for g, body in arms if not body or machine.possible(machine.guards, (g,))]
        ends = [self._block(body, guard) for guard, body in feasible]
        return any(ends)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, items: list[Value]) -> None:
        machine, first = self._machine, len(self._exits)

        def iterate(item: Value) -> None:
            guards = []
            if isinstance(item, Rest):
                guards, item = [self._own_guard("loop", node)], unknown(item)
            with machine.under(*guards):
                if not isinstance(node, ast.While):
                    bind_target(machine, node.target, item, self._scope)
                self._block(node.body)

        with machine.under():
            for item in items:
                count = len(self._exits)
                machine.each(item, iterate)
                self._exits[count:] = [
                    taken for taken in self._exits[count:] if taken.kind is not ast.Continue
                ]
                if not self._goes_on(count):
                    break
            else:
                self._block(node.orelse)
        self._exits[first:] = [taken for taken in self._exits[first:] if taken.kind is not ast.Break]

    def _own_guard(self, kind: str, node: ast.stmt) -> Guard:
        location = self._scope.outline.location(node)
        caller = f" for {self._machine.location}" if self._scope.in_wrapper else ""
        return Guard(
            f"the {kind} at {location}", Fact("flow", f"the {kind} at {location} runs{caller}"), location
        )

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        body = node.body + node.orelse
        handlers = [h for h in node.handlers if not isinstance(h.body[0], ast.Raise)]
        if not handlers or all(map(_imports_pytorch_api, node.body)):
            return self._block(body) & self._block(node.finalbody)
        succeeds = self._own_guard("try", node)
        if isinstance(node.body[0], ast.Import | ast.ImportFrom):
            succeeds = Guard(
                f"try: {ast.unparse(node.body[0])}",
                Fact("flow", ast.unparse(node.body[0])),
                succeeds.location,
            )
        arms, earlier = [(succeeds, body)], [succeeds.formula]
        for handler in handlers:
            text = f"except {ast.unparse(handler.type)}" if handler.type else "except"
            location = self._scope.outline.location(handler.body[0])
            others: list[Formula] = (
                [] if handler is handlers[-1] else [negation(Fact("flow", f"{text} at {location}"))]
            )
            fails = negation(any_of((*earlier, *others)))
            arms.append((Guard(text, fails, location), handler.body))
            earlier += map(negation, others)
        return self._arms(arms) & self._block(node.finalbody)

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        for item in node.items:
            value = self._machine.evaluate(item.context_expr, self._scope)
            if item.optional_vars:
                entered = value if isinstance(value, Unknown) and value.reported else unknown(value)
                bind_target(self._machine, item.optional_vars, entered, self._scope)
        if any("suppress(" in ast.unparse(item.context_expr) for item in node.items):
            self._block(node.body, self._own_guard("try", node))
            return True
        return self._block(node.body)

    def _match(self, node: ast.Match) -> None:
        """Read as a chain of `if` statements."""
        chain: list[ast.stmt] = []
        for case in reversed(node.cases):
            test: ast.expr = ast.Name(f"{ast.unparse(node.subject)} matches {ast.unparse(case.pattern)}")
            if isinstance(case.pattern, ast.MatchValue):
                test = ast.Compare(node.subject, [ast.Eq()], [case.pattern.value])
            elif isinstance(case.pattern, ast.MatchAs) and not case.pattern.pattern:
                test = ast.Constant(True)
            if case.guard:
                test = ast.BoolOp(ast.And(), [test, case.guard])
            for captured in ast.walk(case.pattern):
                if name := getattr(captured, "name", None):
                    self._machine.assign(name, Unknown(), self._scope)
            chain = [ast.If(ast.copy_location(test, case.pattern), case.body, chain)]
        self._block(chain)


def define_class(machine: Machine, node: ast.ClassDef, outer: Scope) -> Class:
    scope = Scope(outer.outline, outer, machine.guards, outer.position, in_wrapper=outer.in_wrapper)
    scope.of_class = Class(node, scope, [machine.evaluate(base, outer) for base in node.bases])
    machine.execute(node.body, scope)
    # A class decorator may register, but it is taken to give the class back.
    decorate(machine, scope.of_class, node, outer)
    return scope.of_class


def _enclosing(name: str, scope: Scope) -> Scope:
    outer = scope.parent
    while outer and name not in outer.variables:
        outer = outer.parent
    return outer or scope


def _imports_pytorch_api(node: ast.stmt) -> bool:
    """A version shim's first choice, which the bundled PyTorch versions have."""
    match node:
        case ast.ImportFrom(module=module, names=names):
            return all(f"{module}.{alias.name}" in API for alias in names)
        case ast.Import(names=names):
            return all(alias.name in ("torch", "torch.library") for alias in names)
        case ast.Assign(value=ast.Attribute() as value):
            return ast.unparse(value) in API
    return False
