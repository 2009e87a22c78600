"""Runs the project's functions and lambdas. A call like an earlier one is answered from its summary."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import zip_longest

from msgspec.structs import replace

from opreg.model.bodies import BaseOperators
from opreg.readers.cpp.bodies import known
from opreg.readers.cpp.bodies.chains import Frame, Step
from opreg.readers.cpp.bodies.conditions import STATIC
from opreg.readers.cpp.bodies.definitions import Function, Site
from opreg.readers.cpp.bodies.effects import Effects
from opreg.readers.cpp.bodies.expressions import Operand
from opreg.readers.cpp.bodies.external import ExternalCalls
from opreg.readers.cpp.bodies.overloads import fitting
from opreg.readers.cpp.bodies.project import Project
from opreg.readers.cpp.bodies.relevance import is_irrelevant, may_affect, may_give_constant_or_code
from opreg.readers.cpp.bodies.state import Way
from opreg.readers.cpp.bodies.statements import OnReturn
from opreg.readers.cpp.bodies.summaries import MAX_VARIANTS, CallKey, Calls, Summary, covers
from opreg.readers.cpp.bodies.syntax.nodes import Lambda, Name, Type, Variable
from opreg.readers.cpp.bodies.values import (
    UNKNOWN,
    ClassType,
    Closure,
    Memory,
    Overloads,
    Place,
    Record,
    Scope,
    Value,
    has_memory,
    integer_of,
    is_tracked,
    loaded,
    mapped,
    widened,
)
from opreg.readers.cpp.tokens import Token

MAX_CALL_DEPTH = 32

_LIKE_ANOTHER = "This call does what one with other constants does."


class Functions(ExternalCalls):
    def __init__(self, optional: frozenset[int], base: BaseOperators, project: Project) -> None:
        super().__init__(optional, base)
        self.project = project
        self._calls: dict[Hashable, Calls] = {}
        self._running: list[Function] = []

    @abstractmethod
    def initialize(self, name: Name, arguments: Sequence[Operand], scope: Scope) -> None: ...

    def call_function(
        self, overloads: Overloads, arguments: Sequence[Operand], token: Token, scope: Scope
    ) -> Value:
        values = [self.value_of(each) for each in arguments]
        word = overloads.functions[0].name.parts[-1] if overloads.functions else ""
        if word.startswith(known.INTRINSICS) and self.stores(Name(token, (word,)), values):
            return UNKNOWN
        functions = fitting(overloads.functions, values, len(overloads.arguments))
        this = self.read(overloads.this) if overloads.this else ()
        is_active = any(map(is_tracked, (this, *values)))
        if is_active and functions and not any(may_affect(f, this, values, self.trusted) for f in functions):
            return UNKNOWN
        if is_active:
            functions = self.project.with_bodies(functions)
        if len(functions) > 1:
            fits = {each: self._is_instance(each, overloads) for each in functions}
            functions = [f for f in functions if fits[f]] or [f for f in functions if fits[f] is None]
        if not is_active and not any(may_give_constant_or_code(each, values) for each in functions):
            return self._unread_result(functions, has_arguments=bool(arguments))
        if not functions or not functions[0].has_body:
            return self._declared_only(functions, arguments, token, scope)
        ways: list[Way] = [
            ({}, partial(self._run_within_budget, each, overloads, arguments, token)) for each in functions
        ]
        if len(ways) == 1:
            return ways[0][1]() or UNKNOWN
        assumption = (
            f"Of the {len(ways)} definitions of `{functions[0].name.parts[-1]}`, the call reaches this one."
        )
        return self.branch(ways, lambda: assumption, are_rivals=True) or UNKNOWN

    def _unread_result(self, functions: Sequence[Function], *, has_arguments: bool) -> Value:
        """What the declarations alone tell of a call that is not followed."""
        if not functions:
            return UNKNOWN
        first = functions[0]
        type = self.class_type(first.result, Scope(first.site)) if len(functions) == 1 else None
        if type and not first.result.pointers:
            return (Record({}, type),)
        return (STATIC,) if "constexpr" in first.specifiers and not has_arguments else UNKNOWN

    def _declared_only(
        self, functions: Sequence[Function], arguments: Sequence[Operand], token: Token, scope: Scope
    ) -> Value:
        if not functions:
            return self.value_of(self.external_call(Name(token, (token.text,)), arguments, scope))
        given = [
            self.converted(self.value_of(argument), parameter.type, Scope(functions[0].site))
            for parameter, argument in zip(functions[0].parameters, arguments, strict=False)
        ]
        name = Name(token, functions[0].name.parts)
        return self.unknown_call(name, [*given, *arguments[len(given) :]], scope)

    def _is_instance(self, function: Function, overloads: Overloads) -> bool | None:
        """Whether the template arguments select this specialization, or pass its `enable_if`."""
        scope = Scope(function.site)
        self.bind_template(function.template, overloads.arguments, scope)
        for type in (function.result, *(each.type for each in function.template)):
            written = type.name and (type.name.arguments or type.name.owner_arguments)
            is_test = type.name and any(part.startswith("enable_if") for part in type.name.parts)
            if is_test and written and integer_of(self.template_arguments(written, scope)[0]) == 0:
                return False
        return self.fit(function.name.arguments, function.site, overloads.arguments)

    def _run_within_budget(
        self, function: Function, overloads: Overloads, arguments: Sequence[Operand], token: Token
    ) -> Value | None:
        run = partial(self.run, function, overloads, arguments, token)
        if function.may_pass_on:
            return run()
        return self.variants.run(function, [self.value_of(each) for each in arguments], token, run)

    def run(
        self,
        function: Function,
        overloads: Overloads,
        arguments: Sequence[Operand],
        token: Token,
        on_return: OnReturn | None = None,
    ) -> Value | None:
        """One definition, unless a call like this one has been followed."""
        values = [self.value_of(each) for each in arguments]
        this = self.read(overloads.this) if overloads.this else ()
        owner: Value = (overloads.owner,) if overloads.owner else ()
        if self._running.count(function) > 1 or self.frame.depth >= MAX_CALL_DEPTH:
            for value in (this, *values) if function not in self._running else ():
                self.escape(value, token, f"calls are nested more than {MAX_CALL_DEPTH} deep")
            return UNKNOWN
        given = [owner, *overloads.arguments, *values]
        key = CallKey(self, [*given, this])
        calls = self._calls.setdefault((function, key.shape, self.is_dry_run), Calls())
        if summary := calls.summaries.get(key.constants):
            self.effects.include(summary.effects, self.assumptions)
            return summary.result
        # A template may be called for hundreds of constants. A dry run without them shows when to stop.
        if (
            len(calls.summaries) >= MAX_VARIANTS
            and not function.may_pass_on
            and any(map(is_tracked, (this, *values)))
        ):
            if calls.widest is None or not covers(calls.widest.constants, key.constants):
                calls.given = list(widened(given, calls.given))
                wide = self._with_constants(calls.given, overloads, arguments)
                calls.possible = self.dry_run(partial(self._enter, function, *wide, token, None))
                calls.widest = CallKey(self, [*calls.given, this])
            if calls.possible <= calls.done.keys():
                self.effects.include(calls.done, (*self.assumptions, _LIKE_ANOTHER))
                return UNKNOWN
        effects, assumptions, start = self.effects, self.assumptions, self.checkpoint()
        self.effects, self.assumptions = Effects(), ()
        try:
            result = self._enter(function, overloads, arguments, token, on_return)
            self.journal[start.changes :] = changes = self.changes(start)
            if not (changes or key.has_closure or any(isinstance(o, Place) for o in result or ())):
                calls.summaries[key.constants] = Summary(self.effects, result)
                calls.done.include(self.effects)
                calls.given = list(widened(calls.given, given)) if calls.given else given
        finally:
            effects.include(self.effects, assumptions)
            self.effects, self.assumptions = effects, assumptions
        return result

    def _with_constants(
        self, given: Sequence[Value], overloads: Overloads, arguments: Sequence[Operand]
    ) -> tuple[Overloads, list[Operand]]:
        """The call with other constants. `given` has the class, the template arguments and the arguments."""
        count = len(overloads.arguments) + 1
        owner = next((each for each in given[0] if isinstance(each, ClassType)), None)
        pairs = zip(arguments, given[count:], strict=True)
        changed = [old if is_tracked(new) else new for old, new in pairs]
        return replace(overloads, arguments=tuple(given[1:count]), owner=owner), changed

    def _enter(
        self,
        function: Function,
        overloads: Overloads,
        arguments: Sequence[Operand],
        token: Token,
        on_return: OnReturn | None,
    ) -> Value | None:
        body = function.body
        if body is None:
            return UNKNOWN
        scope = Scope(
            function.site, self._around(function, overloads), {*function.site.unit.kernel_names}, body
        )
        scope.this = overloads.this
        if overloads.this and (is_tracked(self.read(overloads.this)) or function.is_constructor):
            scope.tracked |= {"this", *self.member_names(overloads.owner)}
        self.bind_template(function.template, () if function.name.arguments else overloads.arguments, scope)
        caller, name = self.frame, function.name.parts[-1]
        self.frame = Frame("" if on_return else name, token, caller, caller.depth + 1)
        if not function.may_pass_on:
            arguments = [
                UNKNOWN if parameter and self._can_drop(each, parameter, function) else each
                for each, parameter in zip_longest(arguments, function.parameters[: len(arguments)])
            ]
        self._running.append(function)
        with self.in_another_function():
            deduced = function.template[len(overloads.arguments) :]
            self._bind_parameters(function.parameters, arguments, scope, deduced)
            for field, written in function.initializers if function.is_constructor else ():
                self.initialize(field, self.operands(scope.site.unit.code.items(written), scope), scope)
            result = self.run_body(body, scope, on_return)
        self._running.pop()
        self.frame = caller
        return result and self.converted(result, function.result, scope)

    def _can_drop(self, argument: Operand, parameter: Variable, function: Function) -> bool:
        if parameter.type.pack or not has_memory(value := self.value_of(argument)):
            return False
        return is_irrelevant(value, parameter, function, self.trusted)

    def _around(self, function: Function, overloads: Overloads) -> Scope | None:
        """The scope of the class that the function is a member of."""
        owners = [overloads.owner] if overloads.owner else []
        owners += [ClassType(tuple(function.owners))] if function.owners else []
        found = ((c, type) for type in owners for c in type.classes if c.site.scope == function.site.scope)
        candidates = list(found)
        inside = [each for each in candidates if function.item in each[0].items]
        return self.class_scope(*(inside or candidates)[0]) if candidates else None

    def _bind_parameters(
        self,
        parameters: Sequence[Variable],
        arguments: Sequence[Operand],
        scope: Scope,
        deduced: Sequence[Variable] = (),
    ) -> None:
        types, frame = scope.inner(), self.frame
        open_names = {each.name_in_template for each in deduced}

        def passed(name: str, memory: Memory) -> Memory:
            message = f"it is passed to `{frame.name}` as `{name}`" if frame.name else f"it becomes `{name}`"
            is_entry = frame.depth == 1
            return (
                memory
                if is_entry or not frame.token
                else replace(memory, step=Step(memory.step, frame, frame.token, message, True))
            )

        for position, parameter in enumerate(parameters):
            name, type = parameter.name, parameter.type
            if type.pack:
                rest = {i: loaded(self.value_of(each)) for i, each in enumerate(arguments[position:])}
                scope.define(name, (Record(dict(rest.items()), is_pack=True),))
                return
            if position >= len(arguments):
                self.bind(
                    parameter,
                    self.initial(parameter, scope) if parameter.initializer else UNKNOWN,
                    scope,
                    types,
                )
                continue
            argument = arguments[position]
            value = self.value_of(argument)
            if has_memory(value) and not (type.reference and _is_rebindable(value, type)):
                argument = mapped(value, partial(passed, name))
            elif (
                type.name
                and type.word in open_names
                and isinstance(record := value[0], Record)
                and record.type
            ):
                scope.define(type.word, (record.type,))
            self.bind(parameter, argument, scope, types)

    def run_lambda(self, node: Lambda, site: Site, arguments: Sequence[Value], on_return: OnReturn) -> None:
        scope = Scope(site, None, {*site.unit.kernel_names}, node.body)
        self.call_closure(Closure(node, scope), arguments, node.token, on_return)

    def call_closure(
        self,
        closure: Closure,
        arguments: Sequence[Operand],
        token: Token,
        on_return: OnReturn | None = None,
        template: Sequence[Value] = (),
    ) -> Value:
        node, caller = closure.node, self.frame
        if caller.depth >= MAX_CALL_DEPTH:
            for each in (*arguments, (closure,)):
                self.escape(self.value_of(each), token, f"calls are nested more than {MAX_CALL_DEPTH} deep")
            return UNKNOWN
        scope = closure.scope.inner()
        self.bind_template(node.template, template, scope)
        self.frame = Frame("", token, caller, caller.depth + 1)
        try:
            self._bind_parameters(node.parameters, arguments, scope)
            result = self.run_body(node.body, scope, on_return) or UNKNOWN
        finally:
            self.frame = caller
        return result if node.returns_reference else loaded(result)


def _is_rebindable(value: Value, type: Type) -> bool:
    """A reference to a pointer or a tensor, through which the caller's variable can be assigned."""
    return not type.const and (bool(type.pointers) or has_memory(value, "tensor"))
