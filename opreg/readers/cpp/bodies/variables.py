"""Gives variables and parameters their first values, as their types hold them."""

from functools import partial

from msgspec.structs import replace

from opreg.readers.cpp.bodies.conditions import Symbol
from opreg.readers.cpp.bodies.expressions import Expressions, Operand, cast, with_identity
from opreg.readers.cpp.bodies.syntax.brackets import BRACES
from opreg.readers.cpp.bodies.syntax.nodes import Braced, Type, Variable
from opreg.readers.cpp.bodies.values import (
    ANY_INDEX,
    UNKNOWN,
    Cell,
    Memory,
    Place,
    Record,
    Scope,
    Value,
    has_memory,
    integer_of,
    is_tracked,
    loaded,
    mapped,
)
from opreg.readers.cpp.tokens import Token


class Variables(Expressions):
    def declare(self, variable: Variable, scope: Scope) -> None:
        code, written = scope.site.unit.code, variable.initializer
        if written and (variable.type.reference or variable.bindings) and written.texts != [BRACES]:
            self.bind(variable, self.operand(code.expression(written), scope), scope, scope)
        else:
            self.bind(variable, self.initial(variable, scope), scope, scope, is_converted=True)

    def initial(self, variable: Variable, scope: Scope) -> Value:
        code, type = scope.site.unit.code, variable.type
        is_object = not (type.pointers or type.array or type.arithmetic or type.reference)
        arguments: list[Operand] = []
        if variable.initializer:
            node = code.expression(variable.initializer)
            is_designated = isinstance(node, Braced) and [t.text for t in node.braces.inside[:1]] == ["."]
            if not (is_object and isinstance(node, Braced) and node.type is None) or is_designated:
                return self.converted(self.evaluate(node, scope), type, scope)
            arguments = self.operands(code.items(node.braces), scope)
        elif variable.arguments:
            arguments = self.operands(code.items(variable.arguments), scope)
        if is_object and type.name:
            return self.construct(type.name, arguments, scope)
        return self.converted(self.value_of(arguments[0]), type, scope) if arguments else UNKNOWN

    def converted(self, value: Value, type: Type, scope: Scope) -> Value:
        """As a variable, a parameter or a result of the type holds it."""
        braces = value[0] if len(value) == 1 else None
        if isinstance(braces, Record) and not braces.type and not braces.is_pack and type.name:
            value = self._from_list(braces, type, type.name.token, scope)
        if not has_memory(value):
            return UNKNOWN if type.is_floating and integer_of(value) else value
        if type.pointers or type.array:
            # `auto*` and `T*` keep the constness and the depth of what they are given.
            depth = type.pointers + (type.array and bool(type.pointers))
            is_const = type.const and depth < 2
            return mapped(
                loaded(value),
                lambda m: replace(
                    m, const=m.const or (is_const and m.kind == "pointer"), depth=max(m.depth, depth)
                ),
            )
        if type.reference:
            return mapped(
                value, lambda m: replace(m, const=True) if type.const and m.kind == "element" else m
            )
        return cast(value, type) if type.arithmetic else loaded(value)

    def _from_list(self, braces: Record, type: Type, token: Token, scope: Scope) -> Value:
        """What `{a, b}` initializes: a number or a pointer, an object, or an array."""
        is_scalar = not type.array and (type.pointers or type.arithmetic)
        if is_scalar and len(braces.items) < 2 and ANY_INDEX not in braces.fields:
            inner = braces.fields.get(0, (0,))
            is_array = type.pointers > 1 or any(isinstance(o, Memory) and o.kind != "pointer" for o in inner)
            return (braces,) if is_array else inner
        known = None if type.pointers else self.class_type(type, scope)
        if known is None:
            return (braces,)
        if not type.array:
            return self.from_braces(known, braces, token)

        def item(value: Value) -> Value:
            first = value[0]
            return (
                self.from_braces(known, first, token)
                if isinstance(first, Record) and not first.type
                else value
            )

        return (Record({index: item(value) for index, value in braces.fields.items()}),)

    def bind(
        self, variable: Variable, given: Operand, scope: Scope, types: Scope, *, is_converted: bool = False
    ) -> None:
        """Declares a variable in `scope`. Its type is looked up in `types`."""
        name, type = variable.name, variable.type
        value = self.value_of(given) or UNKNOWN
        for position, part in enumerate(variable.bindings):
            records = [o for o in value if isinstance(o, Record)]
            fields = list(records[0].type.classes[0].fields) if records and records[0].type else []
            scope.define(part, self.field_of(value, fields[position] if position < len(fields) else position))
        if isinstance(given, Place) and type.reference and not type.const and not type.arithmetic:
            scope.variables[name] = given
            if is_tracked(value):
                scope.tracked.add(name)
            return
        if isinstance(given, Place) and type.reference and not type.const and not is_tracked(value):
            self.store(given, value := (Symbol(),))
        value = value if is_converted else self.converted(value, type, types)
        if not is_tracked(value):
            cell = Cell(name, scope.tracked, UNKNOWN, partial(self._unless_changed, variable, value, scope))
            cell.is_pointer = type.pointers > 0 and not type.array
            scope.variables[name] = Place(cell)
        elif scope is types:
            scope.define(
                name, mapped(value, lambda m: self.stepped(m, variable.token, f"it becomes `{name}`"))
            )
        else:
            scope.define(name, value)

    def postponed(self, variable: Variable, scope: Scope) -> Value:
        """The value of a variable whose declaration was passed over, now that it is read."""
        if variable.type.arithmetic and self._may_change(variable, scope):
            return (Symbol(varies=True),)
        return self._unless_changed(variable, self.initial(variable, scope), scope)

    def _unless_changed(self, variable: Variable, value: Value, scope: Scope) -> Value:
        """Assignments to a variable that is not tracked are passed over, so its first value may not last."""
        if isinstance(record := value[0], Record):
            fields = {name: each for name, each in record.fields.items() if is_tracked(each)}
            return value if variable.type.fixed else (replace(record, fields=fields),)
        return (Symbol(varies=True),) if self._may_change(variable, scope) else with_identity(value)

    def is_flag(self, variable: Variable, scope: Scope) -> bool:
        """A `bool` that starts as a literal and is assigned later. Unlike other numbers, it is followed."""
        written = variable.initializer
        is_literal = written is not None and written.texts in (["true"], ["false"])
        return is_literal and variable.type.arithmetic and self._may_change(variable, scope)

    def _may_change(self, variable: Variable, scope: Scope) -> bool:
        if variable.type.fixed or scope.body is None:
            return False
        return variable.name in scope.site.unit.code.changed(scope.body)
