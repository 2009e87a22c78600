"""Moving the locations in a record, as after an edit above them."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location

T = TypeVar("T")


def relocated(record: T, move: Callable[[Location], Location]) -> T:
    """The record with `move` applied to every location in it. Parts that were shared stay shared."""
    done: dict[int, Any] = {}

    def visit(value: Any) -> Any:
        if isinstance(value, Location):
            return move(value)
        if not isinstance(value, Struct | tuple | list):
            return value
        if id(value) not in done:
            if isinstance(value, Struct):
                fields = ((name, getattr(value, name)) for name in value.__struct_fields__)
                changes = {name: new for name, old in fields if (new := visit(old)) is not old}
                done[id(value)] = replace(value, **changes) if changes else value
            else:
                items = [visit(item) for item in value]
                is_same = all(new is old for new, old in zip(items, value, strict=True))
                done[id(value)] = value if is_same else type(value)(items)
        return done[id(value)]

    result: T = visit(record)
    return result
