"""Reading both arms of a branch: the guards that hold, and values that depend on them."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec import Struct

from opreg.diagnostics import Location, OpregError, Origin
from opreg.index.python.imports import ImportedName
from opreg.index.python.module import PythonModule
from opreg.index.python.nodes import Positioned
from opreg.model.conditions import Condition, Guard, contradict, else_of
from opreg.readers.python.core.values import Either, Scope, Value, unknown

MAX_STEPS = 150_000
"""The steps that one file may take. Each of its characters allows one more, up to three times this in all."""
MAX_OPTIONS = 12
"""A variable with more possible values than this is unknown."""


class OutOfStepsError(OpregError):
    pass


class Position(NamedTuple):
    module: PythonModule
    node: Positioned

    @property
    def location(self) -> Location:
        return self.module.location(self.node)


class Branches:
    """Where a reading stands, under which guards, and how much work it has left."""

    def __init__(self, module: PythonModule) -> None:
        self.guards: Condition = ()
        self.user_statement = Position(
            module, ast.Pass(lineno=1, col_offset=0, end_lineno=1, end_col_offset=0)
        )
        """Where a registration is located: at its own call, or at that of the outermost wrapper."""
        self.current_call = self.user_statement
        """The call being made, which may lie inside a wrapper."""
        self.steps = 0
        self._step_limit = MAX_STEPS

    def allow_steps(self, count: int) -> None:
        self._step_limit += min(count, 2 * MAX_STEPS)

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > self._step_limit:
            raise OutOfStepsError(f"reading it takes more than {self._step_limit:,} steps")

    def at(self, node: Positioned, scope: Scope) -> None:
        self.current_call = Position(scope.module, node)
        if not scope.in_wrapper:
            self.user_statement = self.current_call

    @property
    def location(self) -> Location:
        return self.user_statement.location

    @property
    def origin(self) -> Origin:
        is_direct = self.current_call == self.user_statement
        return Origin(self.location, None if is_direct else self.current_call.location)

    @contextmanager
    def keeping_location(self) -> Iterator[None]:
        """For expressions that are written elsewhere, such as annotations: the statement stays the same."""
        before = self.user_statement, self.current_call
        try:
            yield
        finally:
            self.user_statement, self.current_call = before

    def under(self, *guards: Guard) -> "_Under":
        """A context in which these guards hold too."""
        return _Under(self, self.guards, self.guards + self.residual(guards) if guards else self.guards)

    def residual(self, condition: Condition) -> Condition:
        """The guards of `condition` that are not in force already."""
        if condition == self.guards[: len(condition)]:
            return ()
        self.step((len(condition) + len(self.guards)) // 8)
        held = {guard.formula for guard in self.guards}
        return tuple([guard for guard in condition if guard.formula not in held])

    def possible(self, *conditions: Condition) -> bool:
        self.step(sum(map(len, conditions)) // 2)
        return not contradict(*conditions)

    def narrow(self, value: Value) -> Value:
        """Drops the options that the current guards rule out."""
        if not isinstance(value, Either):
            return value
        options = self._open_options(value)
        if not options:
            return unknown(value)
        first = options[0][1]
        if all(_same(option, first) for _, option in options):
            return self.narrow(first)
        return Either(tuple(options))

    def _open_options(self, value: Either) -> list[tuple[Condition, Value]]:
        options: list[tuple[Condition, Value]] = []
        passed_over: Condition = ()
        for written, option in value.options:
            self.step()
            condition = self.residual(written)
            if not (condition or options) or self.possible(self.guards, passed_over, condition):
                options.append((condition, option))
                if not condition:
                    break
                passed_over += (else_of(condition),)
        return options

    def alternatives(self, value: Either) -> list[tuple[Condition, Value]]:
        """The options that can hold now, oldest first, with conditions that exclude one another."""
        options, exclusive = self._open_options(value), []
        for index, (condition, option) in enumerate(options):
            earlier = (other for other, _ in options[:index] if self.possible(condition, other))
            exclusive.append(((*condition, *map(else_of, earlier)), option))
        return exclusive[::-1]

    def only_here(self, value: Value) -> Value:
        """A value that exists only under the current guards."""
        return Either(((self.guards, value),)) if self.guards else value

    def overlay(self, new: Value, old: Value) -> Value:
        """The value of something that held `old`, once `new` is stored in it under the current guards."""
        options = old.options if isinstance(old, Either) else (((), old),)
        return either([(self.guards, new), *(option for option in options if option[0] != self.guards)])

    def each(self, value: Value, action: Callable[[Value], Value]) -> Value:
        """Applies `action` to each option of a value, under that option's condition."""
        if not isinstance(value, Either):
            return action(value)
        results, statement, call = [], self.user_statement, self.current_call
        for condition, option in self.alternatives(value):
            self.step()
            self.user_statement, self.current_call = statement, call
            with self.under(*condition):
                results.append((condition, self.each(option, action)))
        return self.narrow(either(results[::-1]))


class _Under(Struct, gc=False):
    """Every block is run in one, so it is a class: a generator is slower to enter."""

    branches: Branches
    outer: Condition
    inner: Condition

    def __enter__(self) -> None:
        self.branches.guards = self.inner

    def __exit__(self, *_: object) -> None:
        self.branches.guards = self.outer


def either(options: Sequence[tuple[Condition, Value]]) -> Value:
    if len(options) > MAX_OPTIONS:
        return unknown(*(value for _, value in options))
    return Either(tuple(options))


def _same(a: Value, b: Value) -> bool:
    return a is b or (isinstance(a, str | ImportedName) and a == b)
