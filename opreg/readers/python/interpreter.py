"""Joins the parts of the interpreter, and runs functions that the file itself never calls."""

import ast

from msgspec import Struct

from opreg.readers.python import attributes, calls, expressions
from opreg.readers.python.imports import Name
from opreg.readers.python.machine import Machine, OutOfStepsError
from opreg.readers.python.namespaces import Namespaces
from opreg.readers.python.outline import Outline
from opreg.readers.python.reach import MAX_IMPORT_HOPS, Project
from opreg.readers.python.statements import Body, define_class
from opreg.readers.python.values import (
    Arguments,
    Class,
    Closure,
    Deferred,
    Either,
    FunctionNode,
    Instance,
    Partial,
    Scope,
    Unknown,
    Value,
)


class Trial(Struct, frozen=True):
    """What running a function without a caller showed."""

    is_wrapper: bool
    entered: frozenset[FunctionNode] = frozenset()


class Interpreter(Machine):
    def __init__(
        self,
        outline: Outline,
        project: Project,
        hops: int = MAX_IMPORT_HOPS,
        *,
        on_trial: bool = False,
    ) -> None:
        super().__init__(outline, project, hops)
        self.namespaces = Namespaces(self)
        self._on_trial = on_trial
        self._tried: set[FunctionNode] = set()

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        return expressions.evaluate(self, node, scope)

    def execute(self, body: list[ast.stmt], scope: Scope) -> Value:
        return Body(self, scope).run(body)

    def call(self, function: Value, arguments: Arguments) -> Value:
        return calls.call(self, function, arguments)

    def attribute(self, value: Value, name: str) -> Value:
        return attributes.attribute(self, value, name)

    def lookup(self, name: str, scope: Scope) -> Value:
        return self.namespaces.lookup(name, scope)

    def assign(self, name: str, value: Value, scope: Scope) -> None:
        self.namespaces.assign(name, value, scope)

    def resolve(self, name: Name) -> Value:
        return self.namespaces.resolve(name)

    def is_wrapper(self, function: Closure) -> bool:
        return self._on_trial or self.trial(function).is_wrapper

    def exports_wrapper(self, outline: Outline, dotted: str, hops: int) -> bool:
        machine = Interpreter(outline, self.project, hops, on_trial=True)
        try:
            first, *others = dotted.split(".")
            value = machine.lookup(first, Scope(outline))
            for name in others:
                value = machine.attribute(value, name)
            return machine.registers_for_caller(value)
        except (OutOfStepsError, RecursionError):
            return True

    def registers_for_caller(self, value: Value) -> bool:
        match value:
            case Closure() if not calls.is_nested(value):
                return calls.may_register(self, value) and self.trial(value).is_wrapper
            case Class(scope=scope) | Instance(of=Class(scope=scope)):
                members = [*scope.variables.values(), *(scope.of_class.bases if scope.of_class else ())]
                return any(
                    self.registers_for_caller(m) for m in members if isinstance(m, Closure | Name | Class)
                )
            case Partial(function=inner) | Deferred(decorates=inner):
                return self.registers_for_caller(inner)
            case Either(options=options):
                return any(self.registers_for_caller(option) for _, option in options)
        return calls.may_register(self, value)

    def trial(self, function: Closure) -> Trial:
        """Runs a top-level function or a method in an interpreter of its own, with unknown arguments."""
        node, outline = function.node, function.scope.outline
        takes_arguments = any(isinstance(part, ast.arg) for part in ast.iter_child_nodes(node.args))
        # A function without parameters can still return a decorator.
        if not takes_arguments and outline.code.count("def ", *outline.extent(node)) < 2:
            return Trial(False)

        def run() -> tuple[Trial, int]:
            machine = Interpreter(outline, self.project, self.hops, on_trial=True)
            return machine._try_out(function), machine.cost

        key = ("python trial", outline.path, node.lineno, node.col_offset, self.hops, self.project.relays)
        trial, cost = self.provider.shared(key, run)
        if node not in self._tried:
            self._tried.add(node)
            self.step(cost)
        return trial

    def _try_out(self, original: Closure) -> Trial:
        self.at_import = False
        scope = Scope(self.outline)
        try:
            if original.scope.of_class:
                with self.aside():
                    scope = define_class(self, original.scope.of_class.node, scope).scope
            self.run_uncalled(
                Closure(original.node, scope, getattr(original.node, "name", ""), original.binding)
            )
            for function, _, _ in self.uncalled:
                if isinstance(function, Closure) and self.awaits_call(function):
                    self.run_uncalled(function)
        except (OutOfStepsError, RecursionError):
            return Trial(False)
        return Trial(self.findings.needs_arguments, frozenset(self.entered - {original.node}))

    def awaits_call(self, function: Closure) -> bool:
        return function.node not in self.entered and calls.may_register(self, function)

    def run_uncalled(
        self, function: Closure, *, as_wrapper: bool = False, with_defaults: bool = False
    ) -> None:
        rest = Unknown(from_parameter=True)
        arguments = Arguments([], rest=None if with_defaults else rest)
        if (owner := function.scope.of_class) and function.binding != "staticmethod":
            receiver: Value = owner
            if getattr(function.node, "name", None) == "__init__":
                receiver = Instance(owner, self.guards, from_parameter=True)
            elif function.binding != "classmethod":
                with self.aside():
                    receiver = calls.instantiate(self, owner, arguments)
            arguments = Arguments([receiver], rest=arguments.rest)
        calls.enter(self, function, arguments, as_wrapper=as_wrapper)
