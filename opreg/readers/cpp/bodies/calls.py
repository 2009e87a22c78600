"""Decides what a call or a launch reaches."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

from msgspec.structs import replace

from opreg.readers.cpp.bodies import known
from opreg.readers.cpp.bodies.conditions import STATIC, Symbol
from opreg.readers.cpp.bodies.expressions import Operand
from opreg.readers.cpp.bodies.objects import Objects
from opreg.readers.cpp.bodies.overloads import fitting
from opreg.readers.cpp.bodies.state import Way
from opreg.readers.cpp.bodies.syntax.nodes import Call, Member, Name, root_of
from opreg.readers.cpp.bodies.values import (
    UNKNOWN,
    Cell,
    ClassType,
    Closure,
    Memory,
    Overloads,
    Place,
    Record,
    Scope,
    Value,
    integer_of,
    is_tracked,
    loaded,
)
from opreg.readers.cpp.tokens import Token

MAX_GUESSES = 24
"""Kernels or methods that a call through an unknown pointer or object may reach."""
SAMPLED_METHODS = 3
"""So many are read of a name that has more, such as the `save` of each vector type."""


class Interpreter(Objects):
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
        if self.ignores_constants:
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
        if scope.site.unit.has_variable(name.parts[-1]) and self._leads_to_memory(arguments):
            self._through_global(name, arguments, scope)
        if not is_declared or not self._leads_to_memory(arguments):
            return self.external_call(name, arguments, scope)
        if len(name.parts) > 1 and (result := self._by_name(name, None, arguments, scope)):
            return result
        return self.unknown_call(name, arguments, scope)

    def _through_global(self, name: Name, arguments: Sequence[Operand], scope: Scope) -> None:
        """A pointer to a function, which another file sets when the library is loaded."""
        word = name.parts[-1]
        for assigned, site in islice(self.project.assigned_to(word), MAX_GUESSES):
            callee = self.evaluate(assigned, Scope(site))
            if isinstance(callee[0], Overloads):
                with self.assuming(f"`{word}` points to `{assigned.parts[-1]}`, which is assigned to it."):
                    self.invoke(callee, arguments, name.token, scope)

    def invoke(self, callee: Operand, arguments: Sequence[Operand], token: Token, scope: Scope) -> Value:
        options = [option for option in self.value_of(callee) if option != 0]
        if len(options) > 1:
            ways: list[Way] = [
                ({}, partial(self.invoke, (each,), arguments, token, scope)) for each in options
            ]
            return self.branch(ways) or UNKNOWN
        match options:
            case [Overloads() as overloads]:
                return self.call_function(overloads, arguments, token, scope)
            case [Closure() as closure]:
                return self.call_closure(closure, arguments, token)
            case [ClassType() as type]:
                return self.instantiate(type, arguments, token, scope)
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
        if name.parts == ("operator",) and isinstance(closure := value[0], Closure):
            template = self.template_arguments(name.arguments, scope)
            return self.call_closure(closure, arguments, name.token, template=template)
        for record in value:
            if isinstance(record, Record):
                this = receiver if isinstance(receiver, Place) else Place(Cell("", set(), value))
                found = record.type and self.member(record.type, name, scope, this)
                if found := found or record.fields.get(name.parts[-1]):
                    return self.invoke(found, arguments, name.token, scope)
        result = self.external_method(receiver, name, arguments, scope)
        if result is not None:
            return result
        word = name.parts[-1]
        if self._leads_to_memory(arguments) and (guessed := self._by_name(name, receiver, arguments, scope)):
            return guessed
        if word in known.TILES or word in ("store", "Store", "memcpy", "memset", "fill"):
            return self.external_call(name, arguments, scope)
        if known.HARMLESS.fullmatch(word) or word.endswith("input"):
            return UNKNOWN
        self.escape(value, name.token, f"its method `{word}` was not read")
        return self.unknown_call(name, arguments, scope)

    def _by_name(
        self, name: Name, receiver: Operand | None, arguments: Sequence[Operand], scope: Scope
    ) -> Value | None:
        """The class is not known, so the methods of that name are tried."""
        word, values = name.parts[-1], [self.value_of(each) for each in arguments]
        methods, are_all = scope.site.unit.some_methods(word, MAX_GUESSES)
        methods = fitting(methods, values, 0, is_strict=not are_all)
        if not are_all:
            methods = [each for each in methods if each.has_body][:SAMPLED_METHODS]
        if not any(each.has_body for each in self.project.with_bodies(methods)):
            return None
        for value in () if are_all else values:
            self.escape(loaded(value), name.token, f"it is passed to `{word}`, of a class that is not known")
        if receiver:
            self.escape(self.value_of(receiver), name.token, f"its method `{word}` was not read")
        guess = Overloads(tuple(methods), self.template_arguments(name.arguments, scope))
        with self.assuming(f"`{word}` is one of the project's methods of that name."):
            return self.call_function(guess, arguments, name.token, scope)

    def launch_unknown(
        self, callee: Value, arguments: Sequence[Operand], token: Token, scope: Scope
    ) -> Value:
        """For a kernel that is picked at run time, tries those that are never launched by name."""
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
                self.call_function(Overloads(tuple(kernels)), arguments, token, scope)
        return UNKNOWN

    def _leads_to_memory(self, arguments: Sequence[Operand]) -> bool:
        return any(any(self.reachable(self.value_of(each))) for each in arguments)
