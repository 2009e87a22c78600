"""What an expression may stand for. A value is a tuple of such options, and is never changed in place."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import count
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from opreg.readers.cpp.bodies.chains import Step
from opreg.readers.cpp.bodies.conditions import OTHER, Premise, Symbol
from opreg.readers.cpp.bodies.definitions import Class, Function, Site
from opreg.readers.cpp.bodies.syntax.brackets import Braces
from opreg.readers.cpp.bodies.syntax.nodes import Lambda

Kind = Literal["tensor", "list", "pointer", "address", "accessor", "tile", "element"]
"""`address` is a pointer cast to an integer, `tile` a CuTe tensor, and `element` an lvalue such as `p[i]`."""

Field = str | int
ANY_INDEX = "*"
"""The field that holds what was stored at an index that is not known."""


class Memory(Struct, frozen=True, eq=False):
    """An argument, or something that leads to its data."""

    index: int
    kind: Kind
    step: Step
    depth: int = 1
    """The rank of an accessor, or the `*`s of a pointer or of the pointer that an element came from."""
    const: bool = False
    view: Literal["", "dense", "strided"] = ""
    merged: bool = False
    """It cannot be told apart from others, so a store proves nothing."""
    assumptions: tuple[str, ...] = ()
    premises: frozenset[Premise] = frozenset()
    """What must hold for the expression to stand for it."""

    @property
    def identity(self) -> Hashable:
        return self.index, self.kind, self.depth, self.const, self.view, self.merged, self.assumptions

    def assuming(self, sentence: str) -> "Memory":
        is_new = sentence not in self.assumptions
        return replace(self, assumptions=(*self.assumptions, sentence)) if is_new else self


class ClassType(Struct, frozen=True, eq=False):
    classes: tuple[Class, ...]
    """The definitions and specializations that the name may mean."""
    arguments: "tuple[Value, ...]" = ()
    outer: "Scope | None" = None


class Record(Struct, frozen=True, eq=False):
    """An object, or with numbered fields an array, a tuple or a parameter pack."""

    fields: "Mapping[Field, Value]"
    type: ClassType | None = None
    is_pack: bool = False

    @property
    def is_union(self) -> bool:
        return self.type is not None and self.type.classes[0].is_union

    @property
    def items(self) -> "list[Value]":
        return [value for field, value in self.fields.items() if isinstance(field, int)]


SERIALS = count(1)
"""Orders variables by age, so that those which a block declares end with it."""


class Cell:
    """A variable. Most never matter, so its value is computed when it is first read."""

    __slots__ = ("compute", "is_pointer", "name", "serial", "tracked", "value")

    def __init__(
        self, name: str, tracked: set[str], value: "Value", compute: "Callable[[], Value] | None" = None
    ) -> None:
        self.name, self.tracked, self.value, self.compute = name, tracked, value, compute
        self.serial = next(SERIALS)
        self.is_pointer = False
        """It points to memory that is not followed, so what is stored there goes out of sight."""


class Place(Struct, frozen=True):
    """A variable, or a field of one. As an option, it is a pointer to that."""

    cell: Cell
    path: tuple[Field, ...] = ()

    def field(self, name: Field) -> "Place":
        return Place(self.cell, (*self.path, name))


class Scope(Struct, eq=False):
    site: Site
    parent: "Scope | None" = None
    tracked: set[str] = set()
    """The names that may lead to an argument or a kernel. Statements without any are passed over."""
    body: Braces | None = None
    """Of the function."""
    owner: "tuple[Class, ClassType] | None" = None
    """Set in the scope of a class's members."""
    this: Place | None = None
    variables: dict[str, Place] = {}

    def inner(self) -> "Scope":
        return Scope(self.site, self, self.tracked, self.body, None, self.this)

    def define(self, name: str, value: "Value") -> None:
        self.variables[name] = Place(Cell(name, self.tracked, value))
        if is_tracked(value):
            self.tracked.add(name)


class Closure(Struct, frozen=True):
    node: Lambda
    scope: Scope

    def captured(self) -> Iterator[Place]:
        """The variables that it names, and that may lead to an argument."""
        for name in sorted(self.scope.site.unit.code.words(self.node.body) & self.scope.tracked):
            scope: Scope | None = self.scope
            while scope and name not in scope.variables:
                scope = scope.parent
            if scope:
                yield scope.variables[name]


class Overloads(Struct, frozen=True, eq=False):
    functions: tuple[Function, ...]
    arguments: "tuple[Value, ...]" = ()
    """The template arguments."""
    owner: ClassType | None = None
    this: Place | None = None


class Operator(Struct, frozen=True):
    """A handle from the dispatcher."""

    name: str


Option = Memory | int | str | Symbol | Record | Place | Closure | Overloads | ClassType | Operator
Value = tuple[Option, ...]

UNKNOWN: Value = (OTHER,)
_TRACKED = frozenset({Memory, Place, Closure, Overloads})


def is_tracked(value: Value) -> bool:
    """Whether it may lead to an argument or to code, so that the statements which use it must be run."""
    for option in value:
        if type(option) in _TRACKED or (
            type(option) is Record and any(map(is_tracked, option.fields.values()))
        ):
            return True
    return False


def is_kind(option: Option, *kinds: str) -> bool:
    return isinstance(option, Memory) and option.kind in kinds


def has_memory(value: Value, *kinds: str) -> bool:
    """Of one of these kinds, if any are given. Fields are not looked into."""
    return any(isinstance(option, Memory) and (not kinds or option.kind in kinds) for option in value)


def integer_of(value: Value) -> int | None:
    return value[0] if len(value) == 1 and isinstance(value[0], int) else None


def sequence(items: Sequence[Value]) -> Record:
    return Record(dict(enumerate(items)))


def mapped(value: Value, change: Callable[[Memory], Option]) -> Value:
    return tuple([change(option) if isinstance(option, Memory) else option for option in value])


def loaded(value: Value) -> Value:
    """A copy of an element no longer leads to the argument."""
    for option in value:
        if isinstance(option, Memory) and option.kind == "element":
            return mapped(value, lambda memory: OTHER if memory.kind == "element" else memory)
    return value


def deeply(value: Value, change: Callable[[Memory], Option]) -> Value:
    """Changes the memory in fields too."""
    return tuple(
        replace(option, fields={name: deeply(inner, change) for name, inner in option.fields.items()})
        if isinstance(option, Record)
        else option
        for option in mapped(value, change)
    )


def memories(value: Value) -> Iterator[Memory]:
    """Also those in fields, but not those behind pointers to variables."""
    for option in value:
        if isinstance(option, Memory):
            yield option
        elif isinstance(option, Record):
            for inner in option.fields.values():
                yield from memories(inner)


def any_of(values: Sequence[Value]) -> Value:
    """One of several items, such as `pointers[i]`. Different arguments among them merge."""
    value = joined([(each, frozenset()) for each in values])
    reached = [{memory.index for memory in memories(each)} for each in values]
    if len({frozenset(each) for each in reached}) > 1:
        return deeply(value, lambda memory: replace(memory, merged=True))
    return value or UNKNOWN


def joined(ways: Sequence[tuple[Value, frozenset[Premise]]], assumption: str | None = None) -> Value:
    """The value after branches, each with its premises. Memory that only some give gets `assumption`."""
    if all(value is ways[0][0] for value, _ in ways):
        return ways[0][0] if ways else ()
    found: dict[Hashable, Option] = {}
    counts: dict[Hashable, int] = {}
    records: dict[Hashable, list[tuple[Record, frozenset[Premise]]]] = {}
    for value, premises in ways:
        for option in value:
            if isinstance(option, Memory):
                earlier = found.get(key := option.identity)
                counts[key] = counts.get(key, 0) + 1
                if isinstance(earlier, Memory):
                    found[key] = replace(earlier, premises=earlier.premises & (option.premises | premises))
                else:
                    found[key] = replace(option, premises=option.premises | premises) if premises else option
            elif isinstance(option, Record):
                records.setdefault(option.type and option.type.classes, []).append((option, premises))
            else:
                found.setdefault(option.functions if isinstance(option, Overloads) else option, option)
                if isinstance(option, Overloads):
                    found[option.functions] = _either(found[option.functions], option)
    for key, times in counts.items():
        if times < len(ways) and assumption and isinstance(memory := found[key], Memory):
            found[key] = memory.assuming(assumption)
    options = [option for option in found.values() if not isinstance(option, int | str | Symbol)]
    scalars = [option for option in found.values() if isinstance(option, int | str | Symbol)]
    options += (_joined_record(each, assumption) for each in records.values())
    return (*options, *(scalars if len(scalars) < 2 else UNKNOWN))


def _joined_record(ways: Sequence[tuple[Record, frozenset[Premise]]], assumption: str | None) -> Record:
    names = {name: None for record, _ in ways for name in record.fields}
    fields = {
        name: joined([(record.fields.get(name, UNKNOWN), premises) for record, premises in ways], assumption)
        for name in names
    }
    return Record(fields, ways[0][0].type)


def _either(first: Option, second: Overloads) -> Overloads:
    """Two instances of one template, as in a table of kernels."""
    if not isinstance(first, Overloads) or first is second:
        return second
    return replace(first, arguments=widened(first.arguments, second.arguments))


def widened(first: Sequence[Value], second: Sequence[Value]) -> tuple[Value, ...]:
    """Arguments in which the constants that differ are unknown."""
    return (*map(_widened, first, second), *first[len(second) :])


def _widened(first: Value, second: Value) -> Value:
    match first, second:
        case (ClassType() as one,), (ClassType() as other,) if one.classes == other.classes:
            return (replace(one, arguments=widened(one.arguments, other.arguments)),)
        case (int() | Symbol(),), _ if first != second:
            return (Symbol(is_static=True),)
    return first
