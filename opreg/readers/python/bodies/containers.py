"""Items of tuples, lists, dictionaries and tensors, and Python's functions and methods for them."""

from collections.abc import Sequence

from msgspec.structs import replace

from opreg.readers.python.bodies import pytorch
from opreg.readers.python.bodies.paths import computed_from, either_way, mapped, one_of
from opreg.readers.python.bodies.values import (
    NONE,
    Arguments,
    Constant,
    Items,
    Member,
    Memory,
    Table,
    Unknown,
    Value,
    holds_memory,
)

MAX_ITEMS = 256
"""A longer sequence keeps only what holds memory, so that doubling one again and again stays cheap."""


def item_of(container: Value, index: Value) -> Value:
    match container:
        case Memory():
            return container if container.kind == "pointer" else pytorch.indexed(container, index)
        case Items(values):
            if index == Constant(slice):
                return Items((*filter(holds_memory, values), Unknown()), container.form, False)
            if container.is_complete and isinstance(index, Constant) and isinstance(index.value, int):
                return values[index.value] if -len(values) <= index.value < len(values) else Unknown()
            return any_of(values)
        case Table(entries):
            if isinstance(index, Constant) and index.value in entries:
                return entries[index.value]
            return any_of([*entries.values(), *([] if container.is_complete else [Unknown()])])
        case Unknown():
            return Unknown(container.origin, container.kind)
    # Indexing a Triton kernel by its grid gives what launches it.
    return Member(container, "__getitem__")


def element_of(iterable: Value) -> Value:
    def element(value: Value) -> Value:
        match value:
            case Memory():
                return pytorch.indexed(value, Constant(0))
            case Items():
                return any_of(value.values)
            case Unknown(origin="data"):
                return Unknown("data", value.kind)
        return computed_from(value)

    return mapped(iterable, element)


def any_of(values: Sequence[Value]) -> Value:
    return one_of([(either_way("other")[0], each) for each in values])


def joined(first: Items, second: Items) -> Items:
    values = first.values + second.values
    if len(values) > MAX_ITEMS:
        return Items((any_of(values),), first.form, False)
    return Items(values, first.form, first.is_complete and second.is_complete)


def built_in(name: str, arguments: Arguments) -> Value | None:
    """The result of one of Python's functions of containers. None for any other call."""
    first = arguments.get(0)
    match name, first:
        case "len", Items(values, "tuple", True):
            return Constant(len(values))
        case "range", _:
            return Items((Unknown("data", "int"),), "list", False)
        case "dict", None | Table():
            known = first if isinstance(first, Table) else Table({})
            return _updated(known, replace(arguments, positional=()))
        case "tuple" | "list", Items() if isinstance(first, Items):
            return replace(first, form="tuple" if name == "tuple" else "list")
        case "tuple" | "list" | "reversed", _ if first:
            return Items((element_of(first),), "tuple" if name == "tuple" else "list", False)
        case "zip", _:
            known_parts = [e.values for e in arguments.positional if isinstance(e, Items) and e.is_complete]
            if len(known_parts) == len(arguments.positional) and not arguments.unplaced:
                return Items(tuple(Items(each) for each in zip(*known_parts, strict=False)), "list")
            return Items((Items(tuple(map(element_of, arguments.positional))),), "list", False)
        case "enumerate", _ if first:
            return Items((Items((Unknown("data", "int"), element_of(first))),), "list", False)
    return None


def method(owner: Items | Table, name: str, arguments: Arguments) -> tuple[Value, Value] | None:
    """Its result, and the container after it. None for a method that is not followed."""
    first = arguments.get(0)
    match owner, name:
        case _, "copy":
            return owner, owner
        case _, "index" | "count" | "keys":
            return Unknown(), owner
        case Items(), "append" if first:
            return NONE, joined(owner, Items((first,)))
        case Items(), "extend" if first:
            return NONE, joined(
                owner, first if isinstance(first, Items) else Items((element_of(first),), "list", False)
            )
        case Table(entries), "get":
            is_known = isinstance(first, Constant) and (first.value in entries or owner.is_complete)
            if is_known and isinstance(first, Constant):
                return entries.get(first.value) or arguments.get(1) or NONE, owner
            return any_of([*entries.values(), Unknown()]), owner
        case Table(entries), "values":
            return Items(tuple(entries.values()), "list", owner.is_complete), owner
        case Table(entries), "items":
            pairs = (Items((k if isinstance(k, Unknown) else Constant(k), v)) for k, v in entries.items())
            return Items(tuple(pairs), "list", owner.is_complete), owner
        case Table(), "update" if first is None or isinstance(first, Table):
            return NONE, _updated(owner, arguments)
    return None


def _updated(table: Table, arguments: Arguments) -> Table:
    others = [each for each in arguments.positional if isinstance(each, Table)]
    entries = table.entries | {key: value for each in others for key, value in each.entries.items()}
    entries.update(arguments.keywords.items())
    entries.update((Unknown(), each) for each in arguments.unplaced if holds_memory(each))
    return Table(entries, all(each.is_complete for each in (table, *others)) and not arguments.unplaced)
