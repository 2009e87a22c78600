"""The state of one reading: the guards that hold, the statement being read, and the work that is left."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from opreg.diagnostics import Location, OpregError, Origin
from opreg.model.conditions import Condition, Guard, contradict, else_of
from opreg.model.declarations import Effect, NotRead
from opreg.readers.python.findings import Findings
from opreg.readers.python.imports import Name
from opreg.readers.python.outline import Outline, Positioned
from opreg.readers.python.reach import Project, Reach
from opreg.readers.python.values import (
    Arguments,
    Closure,
    CustomOp,
    Deferred,
    Either,
    FunctionNode,
    Scope,
    Unknown,
    Value,
    from_parameter,
    unknown,
)

MAX_STEPS = 150_000
"""How much work one file may take, besides one step for each of its characters, up to twice as many again."""
MAX_OPTIONS = 12
"""A variable with more possible values than this is unknown."""

Place = tuple[Outline, Positioned]


class OutOfStepsError(OpregError):
    pass


class Machine(ABC):
    def __init__(self, outline: Outline, project: Project, hops: int) -> None:
        self.hops = hops
        self.outline = outline
        self.project = project
        self.provider = project.provider
        self.findings = Findings()
        self.guards: Condition = ()
        self.site: Place = (outline, ast.Pass(lineno=1, col_offset=0, end_lineno=1, end_col_offset=0))
        """The user's statement."""
        self.place: Place = self.site
        """The call being made, which may lie inside a wrapper."""
        self.at_import = True
        self.stack: list[Closure] = []
        self.entered: set[FunctionNode] = set()
        self.uncalled: list[tuple[Value, Condition, Place | None]] = []
        """Functions that may register and may never be called here, with their guards and their statement."""
        self.custom_ops: dict[str, CustomOp] = {}
        self.effects: dict[tuple[FunctionNode, int], tuple[Effect, ...]] = {}
        self.registering: dict[FunctionNode, bool] = {}
        self._steps_left = MAX_STEPS
        self._reaches: dict[Outline, Reach] = {}

    @abstractmethod
    def evaluate(self, node: ast.expr, scope: Scope) -> Value: ...

    @abstractmethod
    def execute(self, body: list[ast.stmt], scope: Scope) -> Value:
        """Runs statements, and gives what they return."""

    @abstractmethod
    def call(self, function: Value, arguments: Arguments) -> Value: ...

    @abstractmethod
    def attribute(self, value: Value, name: str) -> Value: ...

    @abstractmethod
    def lookup(self, name: str, scope: Scope) -> Value: ...

    @abstractmethod
    def assign(self, name: str, value: Value, scope: Scope) -> None: ...

    @abstractmethod
    def resolve(self, name: Name) -> Value:
        """What an imported name stands for in the project, or the name itself."""

    @abstractmethod
    def is_wrapper(self, function: Closure) -> bool:
        """Whether what a top-level function or a method registers depends on its arguments."""

    @abstractmethod
    def exports_wrapper(self, outline: Outline, dotted: str, hops: int) -> bool: ...

    @property
    def cost(self) -> int:
        return MAX_STEPS - self._steps_left + sum(reach.cost for reach in self._reaches.values())

    def allow_steps(self, count: int) -> None:
        self._steps_left += min(count, 2 * MAX_STEPS)

    def step(self, count: int = 1) -> None:
        self._steps_left -= count
        if self._steps_left < 0:
            raise OutOfStepsError(f"reading it takes more than {MAX_STEPS:,} steps")

    def reach(self, outline: Outline) -> Reach:
        if outline not in self._reaches:
            self._reaches[outline] = Reach(outline, self.project, self.exports_wrapper, self.hops)
        return self._reaches[outline]

    def at(self, node: Positioned, scope: Scope) -> None:
        self.place = (scope.outline, node)
        if not scope.in_wrapper:
            self.site = self.place

    @property
    def location(self) -> Location:
        return self.site[0].location(self.site[1])

    @property
    def origin(self) -> Origin:
        return Origin(
            self.location, None if self.place == self.site else self.place[0].location(self.place[1])
        )

    def not_read(
        self,
        reason: str,
        *causes: Value,
        namespace: str | None = None,
        operator: str | None = None,
        help: str | None = None,
    ) -> Unknown:
        """Reports the current statement, and gives the value that stands for its result."""
        self.depends_on(*causes)
        self.findings.add_not_read(NotRead(self.location, reason, namespace, operator, help))
        prefix = f"{namespace}::" if namespace else ""
        return Unknown(from_parameter(causes, 3), prefix=prefix, reported=True, is_operator=bool(operator))

    def depends_on(self, *values: Value) -> None:
        self.findings.needs_arguments |= any(map(from_parameter, values))

    @contextmanager
    def under(self, *guards: Guard) -> Iterator[None]:
        before = self.guards
        self.guards += self.residual(guards)
        try:
            yield
        finally:
            self.guards = before

    @contextmanager
    def staying(self) -> Iterator[None]:
        """For expressions that are written elsewhere, such as annotations: the statement stays the same."""
        before = self.site, self.place
        try:
            yield
        finally:
            self.site, self.place = before

    @contextmanager
    def aside(self, *, keep_guards: bool = False) -> Iterator[None]:
        """For code that is run only for its value: another reading reports what it registers."""
        before = self.findings, self.guards, self.site, self.place, self.uncalled, self.entered
        self.findings, self.uncalled, self.entered = Findings(), [], set()
        self.guards = self.guards if keep_guards else ()
        try:
            yield
        finally:
            self.findings, self.guards, self.site, self.place, self.uncalled, self.entered = before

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

    def force(self, value: Value) -> Value:
        """Works out a deferred value or an imported name."""
        for _ in range(MAX_OPTIONS):
            if isinstance(value, Deferred):
                if compute := value.compute:
                    value.compute, value.value = None, unknown(value)
                    with self.aside():
                        value.value = compute()
                value = self.narrow(value.value)
            elif not isinstance(value, Name) or (resolved := self.resolve(value)) is value:
                return value
            else:
                value = self.narrow(resolved)
        return unknown(value)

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
        results, site, place = [], self.site, self.place
        for condition, option in self.alternatives(value):
            self.step()
            self.site, self.place = site, place
            with self.under(*condition):
                results.append((condition, self.each(option, action)))
        return self.narrow(either(results[::-1]))

    def each_forced(self, values: Sequence[Value], action: Callable[..., Value]) -> Value:
        """Applies `action` to each combination of options, with all values worked out."""
        forced = [self.force(self.narrow(value)) for value in values]
        for index, value in enumerate(forced):
            if isinstance(value, Either):
                before, after = forced[:index], forced[index + 1 :]
                return self.each(value, lambda v: self.each_forced([*before, v, *after], action))  # noqa: B023
        return action(*forced)


def either(options: Sequence[tuple[Condition, Value]]) -> Value:
    if len(options) > MAX_OPTIONS:
        return unknown(*(value for _, value in options))
    return Either(tuple(options))


def _same(a: Value, b: Value) -> bool:
    return a is b or (isinstance(a, str | Name) and a == b)
