"""Looks names up: variables, members, constants, classes and functions."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from opreg.readers.cpp.bodies.conditions import STATIC, Symbol, distinct
from opreg.readers.cpp.bodies.definitions import Class, Constant, Site
from opreg.readers.cpp.bodies.namespaces import Meaning, meaning_of
from opreg.readers.cpp.bodies.state import State
from opreg.readers.cpp.bodies.syntax.brackets import Span
from opreg.readers.cpp.bodies.syntax.nodes import Name, Node, Type, Variable
from opreg.readers.cpp.bodies.values import (
    Cell,
    ClassType,
    Overloads,
    Place,
    Record,
    Scope,
    Value,
    integer_of,
    is_tracked,
    sequence,
)
from opreg.readers.cpp.outline import ScopeName

MAX_BASE_DEPTH = 6
UNRESOLVED: Value = (STATIC,)


class Names(State, ABC):
    def __init__(self, optional: frozenset[int]) -> None:
        super().__init__(optional)
        self._class_scopes: dict[tuple[Class, ClassType], Scope] = {}
        self._constants: dict[Constant, Cell] = {}
        self._globals: dict[tuple[Site, ScopeName], Meaning] = {}
        self._namespace_aliases: dict[str, ScopeName] = {}
        self._computing: list[Variable] = []
        self.ignores_constants = False
        """While it is set, the constants of the current function count as unknown."""

    @abstractmethod
    def evaluate(self, node: Node, scope: Scope) -> Value: ...

    @abstractmethod
    def initial(self, variable: Variable, scope: Scope) -> Value:
        """The value that a declaration gives."""

    def lookup(self, name: Name, scope: Scope) -> Place | Value | None:
        if len(name.parts) > 1:
            owners = self.lookup(Name(name.token, name.parts[:-1], name.owner_arguments), scope)
            if owners is not None:
                types = self.read(owners) if isinstance(owners, Place) else owners
                owner = next((each for each in types if isinstance(each, ClassType)), None)
                if owner:
                    return self.member(owner, name, scope, scope.this) or UNRESOLVED
                # A variable does not hide a namespace of its name.
                if isinstance(owners, Place) and not is_tracked(types):
                    return UNRESOLVED
            return self._global(name, scope)
        word = name.parts[0]
        around: Scope | None = scope
        while around:
            if word in around.variables:
                return around.variables[word]
            if around.owner and (found := self._member_of(*around.owner, name, scope, scope.this, 0)):
                return found
            around = around.parent
        return self._global(name, scope)

    def template_arguments(self, written: Span | None, scope: Scope) -> tuple[Value, ...]:
        values: list[Value] = []
        code = scope.site.unit.code
        for part in code.parts(written, ",") if written else ():
            value = self.evaluate(code.expression(part), scope) if part else UNRESOLVED
            value = UNRESOLVED if self.ignores_constants and isinstance(value[0], int) else value
            if len(value) == 1 and isinstance(value[0], Record) and part.texts[-1] == "...":
                values += value[0].items
            else:
                is_known = len(value) == 1 and isinstance(value[0], int | ClassType | Overloads)
                values.append(value if is_known else UNRESOLVED)
        return tuple(values)

    def bind_template(self, parameters: Sequence[Variable], arguments: Sequence[Value], scope: Scope) -> None:
        for position, parameter in enumerate(parameters):
            name = parameter.name_in_template
            cell = Cell(name, scope.tracked, UNRESOLVED)
            if parameter.type.pack:
                cell.value = (sequence(arguments[position:]),)
            elif position < len(arguments):
                given = arguments[position]
                cell.value = (distinct(STATIC),) if given == UNRESOLVED else given
            elif parameter.initializer:
                cell.compute = partial(self._constant, parameter, scope)
            scope.variables[name] = Place(cell)

    def class_type(self, type: Type, scope: Scope) -> ClassType | None:
        if type.name is None or type.arithmetic or type.name.parts == ("auto",):
            return None
        found = self.lookup(type.name, scope)
        value = self.read(found) if isinstance(found, Place) else found or ()
        return next((each for each in value if isinstance(each, ClassType)), None)

    def class_scope(self, definition: Class, type: ClassType) -> Scope:
        if (definition, type) not in self._class_scopes:
            scope = Scope(definition.site, type.outer, owner=(definition, type))
            self._class_scopes[definition, type] = scope
            arguments = type.arguments
            if pattern := definition.name.arguments:
                given = dict(zip(_patterns(pattern, scope), arguments, strict=False))
                names = [each.name_in_template for each in definition.template]
                arguments = tuple(given.get(name, UNRESOLVED) for name in names)
            self.bind_template(definition.template, arguments, scope)
            for variable in definition.shared:
                cell = Cell(variable.name, set(), UNRESOLVED, partial(self._constant, variable, scope))
                scope.variables[variable.name] = Place(cell)
        return self._class_scopes[definition, type]

    def bases(self, definition: Class, type: ClassType) -> Iterator[ClassType]:
        for base in definition.bases:
            around = replace(self.class_scope(definition, type), owner=None)
            if found := self.class_type(Type(base), around):
                yield found

    def member_names(self, type: ClassType | None, depth: int = 0) -> set[str]:
        names: set[str] = set()
        for definition in type.classes if type and depth < MAX_BASE_DEPTH else ():
            names.update(definition.fields, definition.method_names)
            for base in self.bases(definition, type) if type else ():
                names |= self.member_names(base, depth + 1)
        return names

    def member(
        self, type: ClassType, name: Name, scope: Scope, this: Place | None, depth: int = 0
    ) -> Place | Value | None:
        """`scope` is where the name is written."""
        found = [self._member_of(each, type, name, scope, this, depth) for each in type.classes]
        members = [each for each in found if each]
        if len(members) < 2 or all(each == members[0] for each in members):
            return members[0] if members else None
        options = [o for each in members for o in (self.read(each) if isinstance(each, Place) else each)]
        first = options[0]
        if isinstance(first, Overloads):
            functions = (f for each in options if isinstance(each, Overloads) for f in each.functions)
            return (replace(first, functions=tuple(dict.fromkeys(functions))),)
        if isinstance(first, ClassType):
            classes = (c for each in options if isinstance(each, ClassType) for c in each.classes)
            return (ClassType(tuple(dict.fromkeys(classes)), (), first.outer),)
        return (first,) if len(set(options)) == 1 else UNRESOLVED

    def _member_of(
        self, definition: Class, type: ClassType, name: Name, scope: Scope, this: Place | None, depth: int
    ) -> Place | Value | None:
        word, unit = name.parts[-1], definition.site.unit
        self.spend()
        if word in definition.fields:
            return this.field(word) if this else None
        if place := self.class_scope(definition, type).variables.get(word):
            return place
        is_method = word in definition.method_names and word != definition.name.parts[-1]
        if is_method and (methods := definition.methods(word)):
            return (Overloads(tuple(methods), self.template_arguments(name.arguments, scope), type, this),)
        if nested := [each for each in unit.classes(word) if each.site.scope[:-1] == definition.site.scope]:
            return (self._instance(nested, name, scope, self.class_scope(definition, type)),)
        for base in self.bases(definition, type) if depth < MAX_BASE_DEPTH else ():
            if found := self.member(base, name, scope, this, depth + 1):
                return found
        return None

    def _global(self, name: Name, scope: Scope) -> Place | Value | None:
        key = scope.site, name.parts
        if key not in self._globals:
            self._globals[key] = meaning_of(name.parts, scope.site, self._namespace_aliases)
        found = self._globals[key]
        if found.functions:
            return (Overloads(found.functions, self.template_arguments(name.arguments, scope)),)
        if found.classes:
            return (self._instance(found.classes, name, scope, None),)
        if found.constants:
            return self._global_variable(found.constants, name, scope)
        return None if found.enumerator is None else (found.enumerator,)

    def alias_namespace(self, alias: str, meaning: ScopeName) -> None:
        """For `namespace alias = meaning;` inside a function."""
        if self._namespace_aliases.get(alias) != meaning:
            self._namespace_aliases[alias] = meaning
            self._globals.clear()

    def _global_variable(self, constants: Sequence[Constant], name: Name, scope: Scope) -> Place | Value:
        values = []
        for constant in constants:
            variable, around = constant.variable, Scope(constant.site)
            if not variable.type.fixed and not variable.type.array:
                return (self.symbols.named("global", constant),)
            if constant.template:
                self.bind_template(constant.template, self.template_arguments(name.arguments, scope), around)
            if constant.template and constant in self._constants and self._constants[constant].value == ():
                return UNRESOLVED
            if constant.template or constant not in self._constants:
                compute = partial(self._constant, variable, around)
                self._constants[constant] = Cell(variable.name, set(), (), compute)
            values.append(self.content(self._constants[constant]) or UNRESOLVED)
        if all(isinstance(each[0], ClassType) for each in values) and len(values) > 1:
            classes = (c for each in values if isinstance(each[0], ClassType) for c in each[0].classes)
            return (ClassType(tuple(dict.fromkeys(classes))),)
        return values[0] if all(each == values[0] for each in values) else UNRESOLVED

    def _constant(self, variable: Variable, scope: Scope) -> Value:
        """The value of a constant or a type alias. One that mentions itself is followed once."""
        if self._computing.count(variable) > 1:
            return UNRESOLVED
        self._computing.append(variable)
        value = self.initial(variable, scope)
        self._computing.pop()
        return (distinct(STATIC),) if not value or isinstance(value[0], Symbol) else value

    def _instance(self, classes: Sequence[Class], name: Name, scope: Scope, outer: Scope | None) -> ClassType:
        arguments = self.template_arguments(name.arguments, scope)
        fits = {each: self.fit(each.name.arguments, each.site, arguments) for each in classes}
        chosen = [each for each in classes if fits[each]] or [c for c in classes if fits[c] is None]
        return ClassType(tuple(chosen or classes), arguments, outer)

    def fit(self, pattern: Span | None, site: Site, arguments: Sequence[Value]) -> bool | None:
        """Whether a specialization is for these arguments, if its constants settle that."""
        if not pattern:
            return None
        scope, verdicts = Scope(site), set[bool | None]()
        for word, wanted, given in zip(
            _patterns(pattern, scope), self.template_arguments(pattern, scope), arguments, strict=False
        ):
            numbers = integer_of(wanted), integer_of(given)
            if None not in numbers:
                verdicts.add(numbers[0] == numbers[1])
            elif numbers[0] is not None or pattern.run.texts[: pattern.start].count(word) == 0:
                # Unless it is a parameter of the specialization, this is a type, and types are not compared.
                verdicts.add(None)
        return False if False in verdicts else True if verdicts == {True} else None


def _patterns(written: Span, scope: Scope) -> list[str]:
    return ["".join(part.texts) for part in scope.site.unit.code.parts(written, ",")]
