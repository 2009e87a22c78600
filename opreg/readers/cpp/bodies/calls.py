"""Follows calls into the project's functions, lambdas, constructors and kernels."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import zip_longest

from msgspec.structs import replace

from opreg.model.bodies import BaseOperators
from opreg.readers.cpp.bodies import known
from opreg.readers.cpp.bodies.chains import Frame, Step
from opreg.readers.cpp.bodies.conditions import STATIC, Symbol
from opreg.readers.cpp.bodies.definitions import Function, Site
from opreg.readers.cpp.bodies.effects import Effects
from opreg.readers.cpp.bodies.expressions import Operand
from opreg.readers.cpp.bodies.library import Library
from opreg.readers.cpp.bodies.overloads import fitting
from opreg.readers.cpp.bodies.project import Project
from opreg.readers.cpp.bodies.signatures import MAX_VARIANTS, Calls, Signature, Summary, covers
from opreg.readers.cpp.bodies.state import Way
from opreg.readers.cpp.bodies.statements import OnReturn
from opreg.readers.cpp.bodies.syntax.nodes import Call, Lambda, Member, Name, Type, Variable, root_of
from opreg.readers.cpp.bodies.values import (
    UNKNOWN,
    Cell,
    ClassType,
    Closure,
    Field,
    Memory,
    Overloads,
    Place,
    Record,
    Scope,
    Value,
    integer_of,
    is_tracked,
    loaded,
    mapped,
    widened,
)
from opreg.readers.cpp.tokens import Token

MAX_CALL_DEPTH = 32
MAX_GUESSES = 24
"""Kernels or methods that a call through an unknown pointer or object may reach."""

_LIKE_ANOTHER = "This call does what one with other constants does."


class Interpreter(Library):
    def __init__(self, optional: frozenset[int], base: BaseOperators, project: Project) -> None:
        super().__init__(optional, base)
        self._project = project
        self._calls: dict[Hashable, Calls] = {}
        self._running: list[Function] = []

    def call(self, node: Call, scope: Scope) -> Operand:
        changes = len(self.journal)
        result = self._call(node, scope)
        if len(self.journal) > changes:
            # A variable here may be another name for one that has now been given an argument.
            for root in filter(None, map(root_of, (node.callee, *node.arguments))):
                found = self.lookup(Name(node.token, (root,)), scope) if root not in scope.tracked else None
                if isinstance(found, Place) and not found.cell.compute and is_tracked(self.read(found)):
                    scope.tracked.add(root)
        return result

    def _call(self, node: Call, scope: Scope) -> Operand:
        written = node.callee
        if isinstance(written, Member):
            receiver = self.operand(written.base, scope)
            receiver = self.pointee(receiver) if written.arrow else receiver
            arguments = self.operands(node.arguments, scope)
            if not node.is_launch:
                return self.call_method(receiver, written.name, arguments, scope)
            callee: Operand | None = self.field_of(self.value_of(receiver), written.name.parts[-1])
        else:
            callee = (
                self.lookup(written, scope) if isinstance(written, Name) else self.operand(written, scope)
            )
            arguments = self.operands(node.arguments, scope)
        if self.is_blurred:
            arguments = [
                (STATIC,) if integer_of(self.value_of(each)) is not None else each for each in arguments
            ]
        value = UNKNOWN if callee is None else self.value_of(callee)
        if node.is_launch and not all(isinstance(option, Overloads) or option == 0 for option in value):
            return self.launch_unknown(value, arguments, node.token, scope)
        if isinstance(written, Name) and all(isinstance(option, Symbol) for option in value):
            return self._unresolved(written, arguments, scope, is_declared=callee is not None)
        return self.invoke(callee or UNKNOWN, arguments, node.token, scope)

    def _unresolved(
        self, name: Name, arguments: Sequence[Operand], scope: Scope, *, is_declared: bool
    ) -> Operand:
        if name.parts[-1] == "apply" and len(name.parts) > 1:
            # `torch::autograd::Function` calls `forward` with a context.
            forward = self.lookup(replace(name, parts=(*name.parts[:-1], "forward")), scope)
            if forward and isinstance(self.value_of(forward)[0], Overloads):
                return self.invoke(forward, [UNKNOWN, *arguments], name.token, scope)
        if not is_declared or not self._leads_to_memory(arguments):
            return self.outside_call(name, arguments, scope)
        if len(name.parts) > 1 and (result := self._by_name(name, None, arguments, scope)):
            return result
        return self.unknown_call(name, arguments, scope)

    def invoke(self, callee: Operand, arguments: Sequence[Operand], token: Token, scope: Scope) -> Value:
        options = [option for option in self.value_of(callee) if option != 0]
        if len(options) > 1:
            ways: list[Way] = [
                ({}, partial(self.invoke, (each,), arguments, token, scope)) for each in options
            ]
            return self.branch(ways) or UNKNOWN
        match options:
            case [Overloads() as overloads]:
                return self._overloads(overloads, arguments, token, scope)
            case [Closure() as closure]:
                return self._closure(closure, arguments, token)
            case [ClassType() as type]:
                return self._instantiate(type, arguments, token, scope)
            case [Record(type=ClassType())]:
                return self.value_of(self.call_method(callee, Name(token, ("operator",)), arguments, scope))
            case [Memory(kind="tile") as tile]:
                is_slice = any(self.value_of(each) == (self.symbols.named(("_",)),) for each in arguments)
                return (tile if is_slice else replace(tile, kind="element"),)
        return self.unknown_call(Name(token, (token.text,)), arguments, scope)

    def call_method(
        self, receiver: Operand, name: Name, arguments: Sequence[Operand], scope: Scope
    ) -> Operand:
        value = self.value_of(receiver)
        for record in value:
            if isinstance(record, Record):
                this = receiver if isinstance(receiver, Place) else Place(Cell("", set(), value))
                found = record.type and self.member(record.type, name, scope, this)
                if found := found or record.fields.get(name.parts[-1]):
                    return self.invoke(found, arguments, name.token, scope)
        result = self.outside_method(receiver, name, arguments, scope)
        if result is not None:
            return result
        word = name.parts[-1]
        if self._leads_to_memory(arguments) and (guessed := self._by_name(name, receiver, arguments, scope)):
            return guessed
        if word in known.TILES or word in ("store", "Store", "memcpy", "memset", "fill"):
            return self.outside_call(name, arguments, scope)
        if known.HARMLESS.fullmatch(word) or word.endswith("input"):
            return UNKNOWN
        self.escape(value, name.token, f"its method `{word}` was not read")
        return self.unknown_call(name, arguments, scope)

    def _by_name(
        self, name: Name, receiver: Operand | None, arguments: Sequence[Operand], scope: Scope
    ) -> Value | None:
        """The class is not known, so each method of that name is tried."""
        word, values = name.parts[-1], [self.value_of(each) for each in arguments]
        methods = fitting([each for each in scope.site.unit.functions(word) if each.is_member], values, 0)
        methods = [each for each in methods if each.has_body]
        if not 0 < len(methods) <= MAX_GUESSES:
            return None
        if receiver:
            self.escape(self.value_of(receiver), name.token, f"its method `{word}` was not read")
        guess = Overloads(tuple(methods), self.template_arguments(name.arguments, scope))
        with self.assuming(f"`{word}` is one of the project's methods of that name."):
            return self._overloads(guess, arguments, name.token, scope)

    def launch_unknown(
        self, callee: Value, arguments: Sequence[Operand], token: Token, scope: Scope
    ) -> Value:
        """A kernel that is picked at run time is one that is never launched by name."""
        known_ones = tuple(option for option in callee if isinstance(option, Overloads))
        if known_ones:
            self.invoke(known_ones, arguments, token, scope)
        for each in arguments:
            self.escape(
                loaded(self.value_of(each)), token, "it is passed to a kernel that was not identified"
            )
        values = [self.value_of(each) for each in arguments]
        kernels = fitting(scope.site.unit.indirect_kernels, values, 0, is_strict=True)
        if 0 < len(kernels) <= MAX_GUESSES and self._leads_to_memory(arguments):
            with self.assuming("The kernel that is launched is one of those that take such arguments."):
                self._overloads(Overloads(tuple(kernels)), arguments, token, scope)
        return UNKNOWN

    def _leads_to_memory(self, arguments: Sequence[Operand]) -> bool:
        return any(any(self.reachable(self.value_of(each))) for each in arguments)

    def _overloads(
        self, overloads: Overloads, arguments: Sequence[Operand], token: Token, scope: Scope
    ) -> Value:
        values = [self.value_of(each) for each in arguments]
        functions = fitting(overloads.functions, values, len(overloads.arguments))
        this = self.read(overloads.this) if overloads.this else ()
        is_active = any(map(is_tracked, (this, *values)))
        if is_active and functions and self._only_reads(functions, (this, *values)):
            return UNKNOWN
        if is_active:
            functions = self._project.with_bodies(functions)
        if len(functions) > 1:
            fits = {each: self._is_instance(each, overloads) for each in functions}
            functions = [f for f in functions if fits[f]] or [f for f in functions if fits[f] is None]
        if not is_active and not any(_gives_something(each, values) for each in functions):
            type = (
                self.class_type(functions[0].result, Scope(functions[0].site))
                if len(functions) == 1
                else None
            )
            is_static = bool(functions) and "constexpr" in functions[0].specifiers and not arguments
            return (
                (Record({}, type),)
                if type and not functions[0].result.pointers
                else (STATIC,)
                if is_static
                else UNKNOWN
            )
        if not functions or not functions[0].has_body:
            return self._declared_only(functions, arguments, token, scope)
        ways: list[Way] = [({}, partial(self.run, each, overloads, arguments, token)) for each in functions]
        if len(ways) == 1:
            return ways[0][1]() or UNKNOWN
        doubt = (
            f"Of the {len(ways)} definitions of `{functions[0].name.parts[-1]}`, the call reaches this one."
        )
        return self.branch(ways, lambda: doubt, are_rivals=True) or UNKNOWN

    def _only_reads(self, functions: Sequence[Function], values: Sequence[Value]) -> bool:
        """Whether all that they get is const, they do not cast that away, and they cannot hand it back."""
        if any(each.may_pass_on or each.may_drop_const for each in functions):
            return False
        pairs = ((p.type, v) for each in functions for p, v in zip(each.parameters, values[1:], strict=False))
        if any(each.parameters[-1].type.pack for each in functions if each.parameters) or is_tracked(
            values[0]
        ):
            return False
        return all(self._is_read_only(value, type) for type, value in pairs)

    def _is_read_only(self, value: Value, type: Type) -> bool:
        for option in value:
            if isinstance(option, Memory):
                is_const = option.const or (type.const and type.pointers < 2)
                is_copied = option.kind == "element" and not type.reference and not type.pointers
                if not (is_copied or (is_const and option.kind in ("pointer", "element"))):
                    return False
            elif is_tracked((option,)):
                return False
        return True

    def _declared_only(
        self, functions: Sequence[Function], arguments: Sequence[Operand], token: Token, scope: Scope
    ) -> Value:
        if not functions:
            return self.value_of(self.outside_call(Name(token, (token.text,)), arguments, scope))
        given = [
            self.converted(self.value_of(argument), parameter.type, Scope(functions[0].site))
            for parameter, argument in zip(functions[0].parameters, arguments, strict=False)
        ]
        return self.unknown_call(
            Name(token, functions[0].name.parts), [*given, *arguments[len(given) :]], scope
        )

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
        signature = Signature(self, [*given, this])
        calls = self._calls.setdefault((function, signature.shape, self.is_probing), Calls())
        if summary := calls.summaries.get(signature.constants):
            self.effects.include(summary.effects, self.doubts)
            return summary.result
        if (
            len(calls.summaries) >= MAX_VARIANTS
            and not function.may_pass_on
            and any(map(is_tracked, (this, *values)))
        ):
            if calls.widest is None or not covers(calls.widest.constants, signature.constants):
                calls.given = list(widened(given, calls.given))
                wide = self._with(calls.given, overloads, arguments)
                calls.possible = self.probe(partial(self._enter, function, *wide, token, None))
                calls.widest = Signature(self, [*calls.given, this])
            if calls.possible <= calls.done.keys():
                self.effects.include(calls.done, (*self.doubts, _LIKE_ANOTHER))
                return UNKNOWN
        effects, doubts, mark = self.effects, self.doubts, self.mark()
        self.effects, self.doubts = Effects(), ()
        try:
            result = self._enter(function, overloads, arguments, token, on_return)
            self.journal[mark.changes :] = changes = self.changes(mark)
            if not (changes or signature.has_closure or any(isinstance(o, Place) for o in result or ())):
                calls.summaries[signature.constants] = Summary(self.effects, result)
                calls.done.include(self.effects)
                calls.given = list(widened(calls.given, given)) if calls.given else given
        finally:
            effects.include(self.effects, doubts)
            self.effects, self.doubts = effects, doubts
        return result

    def _with(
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
        if not (function.may_drop_const or function.may_pass_on):
            pairs = zip_longest(arguments, function.parameters[: len(arguments)])
            arguments = [
                UNKNOWN if p and not p.type.pack and self._is_const(self.value_of(each), p.type) else each
                for each, p in pairs
            ]
        self._running.append(function)
        with self.in_another_function():
            deduced = function.template[len(overloads.arguments) :]
            self._bind_parameters(function.parameters, arguments, scope, deduced)
            for field, written in function.initializers if function.is_constructor else ():
                self._initialize(field, self.operands(scope.site.unit.code.items(written), scope), scope)
            result = self.run_body(body, scope, on_return)
        self._running.pop()
        self.frame = caller
        return result and self.converted(result, function.result, scope)

    def _is_const(self, value: Value, type: Type) -> bool:
        return any(isinstance(option, Memory) for option in value) and self._is_read_only(value, type)

    def _around(self, function: Function, overloads: Overloads) -> Scope | None:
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
        open_names = {each.name or each.token.text for each in deduced}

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
            if any(isinstance(option, Memory) for option in value) and not (
                type.reference and _is_rebindable(value, type)
            ):
                argument = mapped(value, partial(passed, name))
            elif (
                type.name
                and type.name.parts[-1] in open_names
                and isinstance(record := value[0], Record)
                and record.type
            ):
                scope.define(type.name.parts[-1], (record.type,))
            self.bind(parameter, argument, scope, types)

    def run_lambda(self, node: Lambda, site: Site, arguments: Sequence[Value], on_return: OnReturn) -> None:
        scope = Scope(site, None, {*site.unit.kernel_names}, node.body)
        self._closure(Closure(node, scope), arguments, node.token, on_return)

    def _closure(
        self, closure: Closure, arguments: Sequence[Operand], token: Token, on_return: OnReturn | None = None
    ) -> Value:
        node, caller = closure.node, self.frame
        if caller.depth >= MAX_CALL_DEPTH:
            for each in (*arguments, *(p for p in closure.scope.variables.values())):
                self.escape(self.value_of(each), token, f"calls are nested more than {MAX_CALL_DEPTH} deep")
            return UNKNOWN
        scope = closure.scope.inner()
        self.bind_template(node.template, (), scope)
        self.frame = Frame("", token, caller, caller.depth + 1)
        try:
            self._bind_parameters(node.parameters, arguments, scope)
            result = self.run_body(node.body, scope, on_return) or UNKNOWN
        finally:
            self.frame = caller
        return result if node.returns_reference else loaded(result)

    def construct(self, name: Name, arguments: Sequence[Operand], scope: Scope) -> Value:
        if type := self.class_type(Type(name), scope):
            return self._instantiate(type, arguments, name.token, scope)
        if not arguments:
            return (0,) if name.parts[-1] == "optional" else UNKNOWN
        values = [self.value_of(each) for each in arguments]
        if len(arguments) == 1 and name.parts[-1] != "atomic_ref":
            is_same = name.parts[-1] == "auto" or self.lookup(name, scope) is not None
            if not is_tracked(loaded(values[0])):
                return loaded(values[0]) if is_same else UNKNOWN
            if name.parts[-1] == "auto" or (
                is_same and any(_is_tensor_or_object(each) for each in values[0])
            ):
                return values[0]
        return self.value_of(self.outside_call(name, arguments, scope))

    def from_braces(self, type: ClassType, braces: Record, token: Token) -> Value:
        if not braces.items:
            return (Record(braces.fields, type),)
        return self._instantiate(type, braces.items, token, Scope(type.classes[0].site))

    def _instantiate(
        self, type: ClassType, arguments: Sequence[Operand], token: Token, scope: Scope
    ) -> Value:
        values = [self.value_of(each) for each in arguments]
        if len(values) == 1 and any(
            isinstance(o, Record) and o.type and o.type.classes == type.classes for o in values[0]
        ):
            return values[0]
        constructors = tuple(f for each in type.classes for f in each.methods(each.name.parts[-1]))
        if constructors and not any(map(is_tracked, values)):
            return (Record({}, type),)
        if constructors:
            this = Place(Cell("", set(), (Record({}, type),)))
            mark = len(self.journal)
            self._overloads(Overloads(constructors, (), type, this), arguments, token, scope)
            self.journal[mark:] = [each for each in self.journal[mark:] if each[0] is not this.cell]
            return this.cell.value
        definition = type.classes[0]
        if definition.bases or len(values) > len(definition.fields):
            for value in values:
                self.escape(loaded(value), token, "it is in an object whose fields are not known")
            return (Record({}, type),)
        fields: dict[Field, Value] = {}
        for (name, field), value in zip(definition.fields.items(), values, strict=False):
            value = self.converted(value, field.type, self.class_scope(definition, type))
            fields[name] = mapped(
                value, partial(self.stepped, token=token, message=f"it becomes the field `{name}`")
            )
        return (Record(fields, type),)

    def _initialize(self, name: Name, arguments: Sequence[Operand], scope: Scope) -> None:
        """A member or a base class, in a constructor's list."""
        around = scope.parent
        if not (
            scope.this and around and around.owner and any(is_tracked(self.value_of(a)) for a in arguments)
        ):
            return
        field = around.owner[0].fields.get(name.parts[-1])
        if field is None:
            for base in self.construct(name, arguments, scope):
                for inherited, value in base.fields.items() if isinstance(base, Record) else ():
                    self.store(scope.this.field(inherited), value)
        elif len(arguments) == 1 and (field.type.pointers or not self.class_type(field.type, scope)):
            value = self.converted(self.value_of(arguments[0]), field.type, scope)
            self.store(scope.this.field(field.name), value)
        elif field.type.name:
            self.store(scope.this.field(field.name), self.construct(field.type.name, arguments, scope))


def _gives_something(function: Function, arguments: Sequence[Value]) -> bool:
    """Whether a call that leads to no argument may still give a constant, a kernel or an operator."""
    is_constant = "constexpr" in function.specifiers and all(
        integer_of(each) is not None for each in arguments
    )
    return function.has_body and (is_constant or function.may_select_code)


def _is_rebindable(value: Value, type: Type) -> bool:
    """A reference to a pointer or a tensor, through which the caller's variable can be assigned."""
    return not type.const and (
        bool(type.pointers) or any(isinstance(o, Memory) and o.kind == "tensor" for o in value)
    )


def _is_tensor_or_object(option: object) -> bool:
    return isinstance(option, Record) or (isinstance(option, Memory) and option.kind == "tensor")
