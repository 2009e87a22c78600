"""Runs statements. One that names nothing tracked only declares variables, which are computed if read."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from opreg.readers.cpp.bodies.conditions import Premises, Symbol
from opreg.readers.cpp.bodies.expressions import with_identity
from opreg.readers.cpp.bodies.known import CHECKS, FAILURES
from opreg.readers.cpp.bodies.repeats import GOES_ON, Repeats
from opreg.readers.cpp.bodies.state import Checkpoint, Outcome, Way
from opreg.readers.cpp.bodies.syntax import statements as syntax
from opreg.readers.cpp.bodies.syntax.brackets import Braces, Span
from opreg.readers.cpp.bodies.syntax.nodes import Name, Variable
from opreg.readers.cpp.bodies.values import (
    UNKNOWN,
    Cell,
    Memory,
    Overloads,
    Place,
    Record,
    Scope,
    Value,
    is_tracked,
    mapped,
)
from opreg.readers.cpp.tokens import Token, quoted
from opreg.readers.cpp.translation_unit import UNREAD_INCLUDE

OnReturn = Callable[[Value, Token], None]

_JUMPS = frozenset({"return", "break", "continue", "goto", UNREAD_INCLUDE})


class Exits(Struct):
    """Collects the jumps to one point."""

    start: Checkpoint
    outcomes: list[Outcome] = []
    on_return: OnReturn | None = None


class Statements(Repeats):
    def __init__(self, optional: frozenset[int]) -> None:
        super().__init__(optional)
        self._exits: dict[str, Exits] = {}

    def run_body(self, body: Braces, scope: Scope, on_return: OnReturn | None = None) -> Value | None:
        """The result, or None if the function always fails."""
        outer, premises, assumptions, jumps = self._exits, self.premises, self.assumptions, self.jumps
        self._exits = {"return": Exits(self.checkpoint(), on_return=on_return)}
        result = self._until("return", partial(self._block, body, scope), self._exits["return"])
        self._exits, self.premises, self.assumptions, self.jumps = outer, premises, assumptions, jumps
        return result

    def _until(self, jump: str, run: Callable[[], Value | None], exits: Exits | None = None) -> Value | None:
        """Runs code that `jump`, such as `break`, leaves, and goes on from its end or from any such jump."""
        outer, premises = self._exits, self.premises
        exits = exits or Exits(self.checkpoint())
        self._exits = {**outer, jump: exits}
        result = run()
        self._exits = outer
        if not exits.outcomes:
            return result
        if result is not None:
            exits.outcomes.append(self.outcome(exits.start))
        self.undo(exits.start)
        return self.merge(exits.outcomes, premises)

    def _block(self, braces: Braces, scope: Scope) -> Value | None:
        return self._sequence(scope.site.unit.code.statements(braces), scope)

    def _sequence(self, statements: Sequence[syntax.Statement], scope: Scope) -> Value | None:
        for statement in statements:
            if self._statement(statement, scope) is None:
                return None
        return GOES_ON

    def _statement(self, statement: syntax.Statement | None, scope: Scope) -> Value | None:
        self.spend()
        if statement is None:
            return GOES_ON
        written, code = statement.written, scope.site.unit.code
        if isinstance(statement, syntax.Simple):
            if not written or not _is_active(written, scope) or code.declared(written) is not None:
                return self._simple(written, scope)
            return self.repeated(written, scope, partial(self._simple, written, scope))
        if isinstance(statement, syntax.Arms):
            return self._arms(statement, scope)
        is_idle = not code.among(written, scope.tracked)
        if is_idle and (isinstance(statement, syntax.Loop) or not code.among(written, _JUMPS)):
            return GOES_ON
        run = partial(self._compound, statement, scope)
        return run() if is_idle else self.repeated(written, scope, run)

    def without_jumps(self, run: Callable[[], object]) -> None:
        exits, self._exits = self._exits, {jump: Exits(self.checkpoint()) for jump in self._exits}
        run()
        self._exits = exits

    def _compound(self, statement: syntax.Statement, scope: Scope) -> Value | None:
        match statement:
            case syntax.Block():
                return self._block(statement.braces, scope.inner())
            case syntax.If():
                inner = scope.inner()
                ways: list[Way] = [
                    ({}, partial(self._statement, each, inner))
                    for each in (statement.if_true, statement.if_false)
                ]
                test = self._head(statement.head, inner)
                return self.choose(test, statement.head, ways, is_static=statement.is_constexpr)
            case syntax.Loop():
                return self._loop(statement, scope.inner())
            case syntax.Switch():
                return self._until("break", partial(self._switch, statement, scope.inner()))
        return GOES_ON

    def _simple(self, written: Span, scope: Scope) -> Value | None:
        if not written:
            return GOES_ON
        code, first = scope.site.unit.code, written.run.texts[written.start]
        if first in _JUMPS:
            return self._jump(first, written, scope)
        if first in FAILURES:
            return None
        if first == "namespace" and written.run.texts[written.start + 2] == "=":
            self.alias_namespace(written.texts[1], tuple(filter(str.isidentifier, written.texts[3:])))
        if first in CHECKS:
            return self._check(written, scope)
        is_active = _is_active(written, scope)
        variables = code.declared(written)
        if variables is None and is_active:
            self.operand(code.expression(written), scope)
        for variable in variables or ():
            if self.is_flag(variable, scope):
                scope.define(variable.name, self.initial(variable, scope))
                scope.tracked.add(variable.name)
            elif is_active:
                self.declare(variable, scope)
            else:
                cell = Cell(variable.name, scope.tracked, UNKNOWN, partial(self.postponed, variable, scope))
                cell.is_pointer = variable.type.pointers > 0 and not variable.type.array
                scope.variables[variable.name] = Place(cell)
        return GOES_ON

    def _jump(self, word: str, written: Span, scope: Scope) -> Value | None:
        if word == UNREAD_INCLUDE:
            self._unread_include(written.tokens[0], scope)
        if word not in self._exits:
            return GOES_ON
        exits, value = self._exits[word], GOES_ON
        if word == "return" and (rest := scope.site.unit.code.after_first(written)):
            value = self.evaluate(scope.site.unit.code.expression(rest), scope)
            if exits.on_return:
                exits.on_return(value, written.tokens[0])
        exits.outcomes.append(self.outcome(exits.start, value))
        self.jumps += 1
        return None

    def _unread_include(self, token: Token, scope: Scope | None) -> None:
        """Generated code may use any variable, and often picks a kernel."""
        while scope:
            for place in scope.variables.values():
                value = () if place.cell.compute else self.read(place)
                self.escape(value, token, "this file was not found, and its code may use it")
                if any(isinstance(option, Overloads) for option in value):
                    self.store(place, (*value, *UNKNOWN))
            scope = scope.parent

    def _check(self, written: Span, scope: Scope) -> Value | None:
        """What `TORCH_CHECK` demands holds from there on. A long test of no argument is passed over."""
        run, code = written.run, scope.site.unit.code
        test = code.first_argument(written) if run.texts[written.start + 1] == "(" else None
        if not test or (test.end - test.start > 3 and not _is_active(test, scope)):
            return GOES_ON
        truth = self.truth(self.evaluate(code.expression(test), scope))
        if isinstance(truth, Symbol):
            self.premises = {**self.premises, **self.symbols.premises(truth, True)}
        return GOES_ON if truth else None

    def _head(self, head: Span, scope: Scope) -> Value:
        """Of `if` or `switch`, which may declare variables."""
        code = scope.site.unit.code
        *before, test = code.parts(head, ";") or [head]
        for each in before:
            self._simple(each, scope)
        variables = code.declared(test) if "=" in test.texts else None
        if variables and variables[0].initializer:
            self.declare(variables[0], scope)
            return self.read(scope.variables[variables[0].name])
        return self.evaluate(code.expression(test), scope)

    def _loop(self, loop: syntax.Loop, scope: Scope) -> Value | None:
        code = scope.site.unit.code
        parts = code.parts(loop.head, ";")
        ranged = code.declared(loop.head) if len(parts) == 1 and ":" in loop.head.texts else None
        if ranged and ranged[0].initializer:
            items = self.evaluate(code.expression(ranged[0].initializer), scope)
            return self._for_each(loop, ranged[0], items, scope)
        entered: Value = (1,)
        if len(parts) == 3:
            start, *parts = parts
            self._simple(start, scope)
            entered = self._is_entered(start, parts[0], scope)
        active = [code.expression(each) for each in parts if each and _is_active(each, scope)]

        def once() -> Value | None:
            for each in active:
                self.operand(each, scope)
            return self._until("continue", partial(self._statement, loop.body, scope))

        truth = self.truth(entered)
        given = {} if isinstance(truth, bool) else self.symbols.premises(truth, True)
        return self._repeat(once, given) if truth else GOES_ON

    def _is_entered(self, start: Span, test: Span, scope: Scope) -> Value:
        """`for (int i = 0; i < n; ...)` runs if `0 < n`. Any other loop is taken to run."""
        texts = test.texts
        if (
            len(texts) != 3
            or texts[1] != "<"
            or start.texts[-3:] != [texts[0], "=", "0"]
            or self.ignores_constants
        ):
            return (1,)
        limit = self.evaluate(Name(test.tokens[2], (texts[2],)), scope) if texts[2].isidentifier() else (1,)
        return (self.symbols.binary("<", 0, self.scalar(limit)),)

    def _repeat(self, once: Callable[[], Value | None], given: Premises) -> Value | None:
        """A second round sees what the first has assigned."""
        for _ in range(2):
            start, premises = self.checkpoint(), self.premises
            self.branch([(given, partial(self._until, "break", once)), ({}, lambda: GOES_ON)])
            self.premises = premises
            if all(_summary(old) == _summary(cell.value) for cell, old in self.changes(start)):
                break
        return GOES_ON

    def _for_each(self, loop: syntax.Loop, variable: Variable, items: Value, scope: Scope) -> Value | None:
        def once(item: Value) -> Value | None:
            self.bind(variable, item, scope, scope)
            return self._until("continue", partial(self._statement, loop.body, scope))

        values = [value for each in items if isinstance(each, Record) for value in each.fields.values()]
        in_list = mapped(items, lambda m: replace(m, kind="tensor") if m.kind == "list" else UNKNOWN[0])
        for item in [value for value in values if is_tracked(value)] or [in_list if not values else UNKNOWN]:
            self._repeat(partial(once, item), {})
        return GOES_ON

    def _switch(self, switch: syntax.Switch, scope: Scope) -> Value | None:
        code, subject = scope.site.unit.code, self.scalar(with_identity(self._head(switch.head, scope)))
        body = switch.body
        statements = code.statements(body.braces) if isinstance(body, syntax.Block) else [body]
        ways: list[Way] = []
        default: Way = ({}, lambda: GOES_ON)
        for position, label in enumerate(statements):
            if not isinstance(label, syntax.Label):
                continue
            self.spend(len(statements) // 16)
            run = partial(self._sequence, statements[position + 1 :], scope.inner())
            if label.value is None:
                default = ({}, run)
                continue
            wanted = self.scalar(self.evaluate(code.expression(label.value), scope))
            truth = self.truth((self.symbols.binary("==", subject, wanted),))
            if truth is True:
                return run()
            if truth is not False:
                ways.append((self.symbols.premises(truth, True), run))
        is_static = isinstance(subject, int) or subject.is_static
        assumption = f"The constant {quoted(switch.head.tokens)}, which was not evaluated, selects this case."
        return self.branch([*ways, default], (lambda: assumption) if is_static else None)

    def _arms(self, arms: syntax.Arms, scope: Scope) -> Value | None:
        """What the arms of an `#if` declare stays in scope, so a name that several declare is joined."""
        ways: list[Way] = []
        declared: dict[str, Place] = {}
        serial = self.checkpoint().serial

        def run(braces: Braces) -> Value | None:
            inner = scope.inner()
            result = self._block(braces, inner)
            for name, place in inner.variables.items():
                if name in scope.tracked and not place.path and place.cell.name == name:
                    shared = declared.setdefault(name, Place(Cell(name, scope.tracked, ())))
                    shared.cell.serial = serial
                    self.store(shared, self.read(place))
                else:
                    declared[name] = (
                        Place(Cell(name, scope.tracked, (Symbol(is_static=True),)))
                        if name in declared
                        else place
                    )
            return result

        ways += (({}, partial(run, braces)) for _, braces in arms.arms)
        compiled = [token.segment.arm for token, _ in arms.arms if token.segment.arm]
        if compiled and not compiled[-1].guard.text.startswith("#else"):
            ways.append(({}, lambda: GOES_ON))
        directive = compiled[0].first.guard.text if compiled else "#if"
        result = self.branch(ways, lambda: f"The build takes this side of `{directive}`.")
        scope.variables.update(declared)
        return result


def _is_active(written: Span, scope: Scope) -> bool:
    return scope.site.unit.code.uses(written, scope.tracked)


def _summary(value: Value) -> object:
    """Equal for two values if another round of a loop would do the same with them."""
    return {
        option.identity
        if isinstance(option, Memory)
        else frozenset((name, _hashable(inner)) for name, inner in option.fields.items())
        if isinstance(option, Record)
        else isinstance(option, int) and (option,)
        for option in value
    }


def _hashable(value: Value) -> object:
    return tuple(
        option.identity if isinstance(option, Memory) else isinstance(option, int) for option in value
    )
