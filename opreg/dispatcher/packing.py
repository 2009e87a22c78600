"""Values that stay compressed until they are asked for, and tables whose rows releases share."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")


def packed(value: object, level: int = 1) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(value), level)


def packed_view(value: object) -> memoryview:
    """Tightly packed, for a field that is read as a view, and so not copied out of the file that holds it."""
    return memoryview(packed(value, 9))


def unpacked(data: bytes | memoryview, shape: type[T]) -> T:
    return msgspec.msgpack.decode(zlib.decompress(data), type=shape)


def shared_rows(tables: Sequence[Mapping[str, Any]]) -> list[tuple[str, int, Any]]:
    """Each name and value once, by name, with a bit for each of the tables that hold it."""
    rows: dict[str, list[list[Any]]] = {}
    for position, table in enumerate(tables):
        for name, value in table.items():
            variants = rows.setdefault(name, [])
            if variant := next((each for each in variants if each[1] == value), None):
                variant[0] |= 1 << position
            else:
                variants.append([1 << position, value])
    return [(name, bits, value) for name in sorted(rows) for bits, value in rows[name]]


class PackedFacts(Struct, frozen=True):
    """The tables of `Facts`, named as `python.functions` is, for one release of those that share them."""

    tables: dict[str, memoryview] = {}
    bit: int = 1

    def group(self, name: str, shape: type[T]) -> T:
        fields = {}
        for path, data in self.tables.items():
            group, _, field = path.partition(".")
            if group == name:
                rows = unpacked(data, list[tuple[str, int, Any]])
                fields[field] = {key: value for key, bits, value in rows if bits & self.bit}
        return msgspec.convert(fields, shape)

    def only(self, group: str) -> "PackedFacts":
        kept = {path: data for path, data in self.tables.items() if path.startswith(f"{group}.")}
        return PackedFacts(kept, self.bit)


def tables_of(facts: object) -> dict[str, dict[str, Any]]:
    """The tables of `Facts` that are not empty, as plain values."""
    groups = msgspec.json.decode(msgspec.json.encode(facts))
    return {f"{group}.{field}": table for group in groups for field, table in groups[group].items()}


def packed_tables(releases: Sequence[Mapping[str, Mapping[str, Any]]]) -> dict[str, memoryview]:
    paths = sorted({path for tables in releases for path in tables})
    return {path: packed_view(shared_rows([each.get(path, {}) for each in releases])) for path in paths}
