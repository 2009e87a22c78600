"""Makes objects: by constructors, and from braces."""

from collections.abc import Sequence
from functools import partial

from opreg.readers.cpp.bodies.expressions import Operand
from opreg.readers.cpp.bodies.functions import Functions
from opreg.readers.cpp.bodies.syntax.nodes import Name, Type
from opreg.readers.cpp.bodies.values import (
    UNKNOWN,
    Cell,
    ClassType,
    Field,
    Overloads,
    Place,
    Record,
    Scope,
    Value,
    has_memory,
    is_tracked,
    loaded,
    mapped,
)
from opreg.readers.cpp.tokens import Token


class Objects(Functions):
    def construct(self, name: Name, arguments: Sequence[Operand], scope: Scope) -> Value:
        if type := self.class_type(Type(name), scope):
            return self.instantiate(type, arguments, name.token, scope)
        if not arguments:
            return (0,) if name.parts[-1] == "optional" else UNKNOWN
        values = [self.value_of(each) for each in arguments]
        if len(arguments) == 1 and name.parts[-1] != "atomic_ref":
            is_same = name.parts[-1] == "auto" or self.lookup(name, scope) is not None
            if not is_tracked(loaded(values[0])):
                return loaded(values[0]) if is_same else UNKNOWN
            is_object = has_memory(values[0], "tensor") or any(isinstance(o, Record) for o in values[0])
            if name.parts[-1] == "auto" or (is_same and is_object):
                return values[0]
        return self.value_of(self.external_call(name, arguments, scope))

    def from_braces(self, type: ClassType, braces: Record, token: Token) -> Value:
        if not braces.items:
            return (Record(braces.fields, type),)
        return self.instantiate(type, braces.items, token, Scope(type.classes[0].site))

    def instantiate(self, type: ClassType, arguments: Sequence[Operand], token: Token, scope: Scope) -> Value:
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
            start = len(self.journal)
            self.call_function(Overloads(constructors, (), type, this), arguments, token, scope)
            self.journal[start:] = [each for each in self.journal[start:] if each[0] is not this.cell]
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

    def initialize(self, name: Name, arguments: Sequence[Operand], scope: Scope) -> None:
        """A member or a base class, in a constructor's list."""
        around = scope.parent
        if not (
            scope.this and around and around.owner and any(is_tracked(self.value_of(a)) for a in arguments)
        ):
            return
        field = around.owner[0].fields.get(name.parts[-1])
        if field is None and around.owner[0].is_union:
            self.store(scope.this.field(name.parts[-1]), self.value_of(arguments[0]))
        elif field is None:
            for base in self.construct(name, arguments, scope):
                for inherited, value in base.fields.items() if isinstance(base, Record) else ():
                    self.store(scope.this.field(inherited), value)
        elif len(arguments) == 1 and (field.type.pointers or not self.class_type(field.type, scope)):
            value = self.converted(self.value_of(arguments[0]), field.type, scope)
            self.store(scope.this.field(field.name), value)
        elif field.type.name:
            self.store(scope.this.field(field.name), self.construct(field.type.name, arguments, scope))
