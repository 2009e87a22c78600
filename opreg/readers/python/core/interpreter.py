"""The state of one reading: its variables, the calls under way, and what it has found."""

import ast
import builtins
import math
import typing
from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from opreg.diagnostics import Location
from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import FunctionNode
from opreg.model.conditions import Atom, Condition
from opreg.model.declarations import ALL_SUPPLIES, NotRead, Supply
from opreg.model.exports import Reference
from opreg.readers.python.api_names import API
from opreg.readers.python.core.branches import MAX_OPTIONS, Branches, Position
from opreg.readers.python.core.collected import Collected
from opreg.readers.python.core.registering import RegisteringCode
from opreg.readers.python.core.values import (
    CONSTANTS,
    Closure,
    CustomOp,
    Deferred,
    Either,
    Instance,
    Native,
    Scope,
    Unknown,
    Value,
    from_parameter,
    leave_open,
    unknown,
)
from opreg.source.text import UnreadableFileError

UNBOUND = Unknown()
_NUMBERS = {"math.inf": math.inf, "torch.inf": math.inf, "math.pi": math.pi, "math.e": math.e}

Execute = Callable[["Interpreter", Sequence[ast.stmt], Scope], Value]
"""Runs statements, and gives what they return."""


class Uncalled(NamedTuple):
    """A function that nothing in its file may call, or an object that stands in for one."""

    value: Closure | Instance
    guards: Condition
    statement: Position | None
    """For one that a wrapper made, the call of that wrapper."""


class Globals:
    """The variables of one module. A top-level statement is run when one of its names is looked up."""

    def __init__(self, module: PythonModule) -> None:
        self.position = len(module.statements)
        """The statement that the import has reached."""
        self.overrides: dict[str, Value] = {}
        """What functions have assigned."""
        self.scopes: dict[int, Scope] = {}
        """By index, the scope of each statement that has been run, with what it assigned."""
        self.versions: dict[str, list[int]] = {}
        """For each name, the indexes of the statements that have assigned it."""
        self.binders_run: dict[str, int] = {}
        self.left_open: set[str] = set()


class Interpreter(Branches):
    """Variables and their values. Working one out can run code, so it is handed `execute` for that."""

    def __init__(self, registering: RegisteringCode, execute: Execute) -> None:
        super().__init__(registering.module)
        self.module = registering.module
        self.provider = registering.provider
        self.registering = registering
        self.collected = Collected()
        self.wrappers: set[FunctionNode] | None = None
        """The module's functions whose registrations depend on their arguments. None takes all for such."""
        self.computed_key: str | None = None
        """The setting `computed-key`."""
        self.natives: dict[str, Native] = {}
        """Models of further functions by their dotted names, as a reader of build scripts needs."""
        self.tests: dict[Atom, ast.expr] = {}
        """How each atom was first written."""
        self.latches = Counter[str]()
        """How often each test has been made by which a function registers only once."""
        self.is_eager = False
        """It runs all code as it comes, since in a build script any call may change a list of files."""
        self.at_import = True
        self.handlers: dict[str, Location] = {}
        """By the exception that a refusal raises, the innermost handler that would catch it and go on."""
        self.tested_api: set[str] = set()
        """The functions of `torch.library` whose existence the code has asked for."""
        self.stack: list[Closure] = []
        self.entered: set[FunctionNode] = set()
        self.called_wrappers: set[Reference] = set()
        """The other modules' wrappers that have been called."""
        self.uncalled: list[Uncalled] = []
        self.placeholders: set[str] = set()
        """The namespaces that stand in for one which only the build knows."""
        self.custom_ops: dict[str, CustomOp] = {}
        self._execute = execute
        self._globals: dict[PythonModule, Globals] = {}
        self._resolving: set[tuple[str, str]] = set()
        self._absent: set[tuple[str, str]] = set()
        """The globals that the current look-up did not find. Star imports can lead to one in many ways."""

    def execute(self, body: Sequence[ast.stmt], scope: Scope) -> Value:
        return self._execute(self, body, scope)

    def evaluate_elsewhere(self, node: ast.expr, scope: Scope) -> Value:
        """An expression that is no part of the current statement, such as an annotation or a default."""
        with self.keeping_location():
            return self.execute([ast.Return(node)], scope)

    def not_read(
        self,
        reason: str,
        *causes: Value,
        namespace: str | None = None,
        operator: str | None = None,
        help: str | None = None,
        supplies: tuple[Supply, ...] = ALL_SUPPLIES,
        pattern: str | None = None,
    ) -> Unknown:
        """Reports the current statement, and gives the value that stands for its result."""
        self.depends_on(*causes)
        namespace, operator = namespace and str(namespace), operator and str(operator)
        self.collected.add_not_read(
            NotRead(self.location, reason, namespace, operator, help, supplies, pattern)
        )
        prefix = f"{namespace}::" if namespace else ""
        return Unknown(from_parameter(causes, 3), prefix=prefix, reported=True, is_operator=bool(operator))

    def depends_on(self, *values: Value) -> None:
        self.collected.needs_arguments |= any(map(from_parameter, values))

    @contextmanager
    def discarding_registrations(self, *, keep_guards: bool = False) -> Iterator[None]:
        """For code that is run only for its value: another reading reports what it registers."""
        before = self.collected, self.guards, self.uncalled, self.entered, self.handlers
        self.collected, self.uncalled, self.entered, self.handlers = Collected(), [], set(), {}
        self.guards = self.guards if keep_guards else ()
        statement, call = self.user_statement, self.current_call
        try:
            yield
        finally:
            self.collected, self.guards, self.uncalled, self.entered, self.handlers = before
            self.user_statement, self.current_call = statement, call

    def force(self, value: Value) -> Value:
        """Works out a deferred value or an imported name."""
        for _ in range(MAX_OPTIONS):
            if isinstance(value, Deferred):
                if compute := value.compute:
                    value.compute, value.value = None, unknown(value)
                    with self.discarding_registrations():
                        value.value = compute()
                value = self.narrow(value.value)
            elif not isinstance(value, ImportedName) or (resolved := self.resolve(value)) is value:
                return value
            else:
                value = self.narrow(resolved)
        return unknown(value)

    def each_forced(self, values: Sequence[Value], action: Callable[..., Value]) -> Value:
        """Applies `action` to each combination of options, with all values worked out."""
        forced = [self.force(self.narrow(value)) for value in values]
        for index, value in enumerate(forced):
            if isinstance(value, Either):
                before, after = forced[:index], forced[index + 1 :]
                return self.each(value, lambda v: self.each_forced([*before, v, *after], action))  # noqa: B023
        return action(*forced)

    def globals_of(self, module: PythonModule) -> Globals:
        if module not in self._globals:
            self._globals[module] = Globals(module)
        return self._globals[module]

    def run_statement(self, module: PythonModule, index: int) -> Scope:
        """Runs a top-level statement, once."""
        variables = self.globals_of(module)
        if index not in variables.scopes:
            scope = variables.scopes[index] = Scope(module, position=index)
            self.execute([module.statements[index]], scope)
            for name in scope.variables:
                insort(variables.versions.setdefault(name, []), index)
        return variables.scopes[index]

    def lookup(self, name: str, scope: Scope) -> Value:
        value = self._stored(name, scope)
        if value is not UNBOUND:
            return self.narrow(value)
        return ImportedName(f"builtins.{name}") if name[0] != "_" and hasattr(builtins, name) else Unknown()

    def assign(self, name: str, value: Value, scope: Scope) -> None:
        owner = scope.outer_names.get(name, scope)
        if self.guards != (owner.guards if owner else ()):
            old = owner.variables.get(name, UNBOUND) if owner and owner.parent else self._stored(name, scope)
            value = self.only_here(value) if old is UNBOUND else self.overlay(value, old)
        overrides = self.globals_of(scope.module).overrides
        if owner and not owner.parent:
            overrides.pop(name, None)
        (owner.variables if owner else overrides)[name] = value

    def resolve(self, name: ImportedName) -> Value:
        """What an imported name stands for in the project, or the name itself."""
        if name.dotted in _NUMBERS:
            return _NUMBERS[name.dotted]
        if not (located := self.provider.locate(name)):
            return name
        first, *others = located.attributes
        key = located.path, first
        if not self._resolving:
            self._absent.clear()
        if key in self._resolving or key in self._absent:
            return name
        self._resolving.add(key)
        try:
            module = self.provider.module(located.path)
            value = self._global(module, first, None)
        except UnreadableFileError:
            return name
        finally:
            self._resolving.remove(key)
        if value is UNBOUND:
            self._absent.add(key)
            return name
        if not others:
            return value
        node: ast.expr = ast.Name(first)
        for attribute in others:
            node = ast.Attribute(node, attribute)
        scope = Scope(module, Scope(module), variables={first: value}, in_wrapper=True)
        return self.evaluate_elsewhere(ast.fix_missing_locations(node), scope)

    def _stored(self, name: str, scope: Scope) -> Value:
        current = scope
        while current.parent:
            if name in current.variables:
                return current.variables[name]
            current = current.parent
        return self._global(scope.module, name, scope.position)

    def _global(self, module: PythonModule, name: str, position: int | None) -> Value:
        """As the statement at `position` sees it, or else as it is now."""
        variables, symbol = self.globals_of(module), self.provider.symbol(module, name)
        if name in variables.overrides:
            return variables.overrides[name]
        value = self._assigned(
            module, name, symbol.statements, variables.position if position is None else position
        )
        if value is UNBOUND:
            return UNBOUND if symbol.statements else self._star_imported(name, symbol.imports)
        if (
            isinstance(value, CONSTANTS)
            and symbol.is_rebound
            and not (self.at_import and module is self.module)
        ):
            return Unknown()
        if isinstance(value, list | dict) and symbol.grows and name not in variables.left_open:
            variables.left_open.add(name)
            leave_open(value)
        return value

    def _assigned(self, module: PythonModule, name: str, binders: Sequence[int], position: int) -> Value:
        variables = self.globals_of(module)
        scopes = variables.scopes
        if position in scopes and name in scopes[position].variables:
            return scopes[position].variables[name]
        while (done := variables.binders_run.get(name, 0)) < len(binders) and binders[done] < position:
            variables.binders_run[name] = done + 1
            with self.discarding_registrations():
                self.run_statement(module, binders[done])
        versions = variables.versions.get(name, [])
        count = bisect_right(versions, position)
        return scopes[versions[count - 1]].variables[name] if count else UNBOUND

    def _star_imported(self, name: str, candidates: Sequence[ImportedName]) -> Value:
        for candidate in reversed(candidates):
            if candidate.dotted in API or (candidate.dotted == f"typing.{name}" and name in typing.__all__):
                return candidate
            if candidate.dotted in self.natives or self.resolve(candidate) is not candidate:
                return candidate
        return UNBOUND
