"""Moving the locations in a record, as after an edit above them."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from opreg.diagnostics import Location

T = TypeVar("T")

_PLAIN = frozenset({str, int, bool, type(None)})


def relocated(record: T, move: Callable[[Location], Location]) -> T:
    """The record with `move` applied to every location in it. Parts that were shared stay shared."""
    done: dict[int, Any] = {}

    def visit(value: Any) -> Any:
        if type(value) is Location:
            return move(value)
        if id(value) not in done:
            done[id(value)] = rebuilt(value)
        return done[id(value)]

    def rebuilt(value: Any) -> Any:
        is_struct = isinstance(value, Struct)
        parts = astuple(value) if is_struct else value if isinstance(value, tuple | list) else ()
        changes = {}
        for index, old in enumerate(parts):
            if type(old) not in _PLAIN and old and (new := visit(old)) is not old:
                changes[index] = new
        if not changes:
            return value
        if is_struct:
            return replace(value, **{value.__struct_fields__[index]: new for index, new in changes.items()})
        return type(value)([changes.get(index, old) for index, old in enumerate(value)])

    result: T = visit(record)
    return result
