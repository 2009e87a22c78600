"""Derives the index that `opreg.readers.snapshot.bundle` reads."""

import struct
from collections.abc import Sequence
from typing import Any

import msgspec

from bundling.release import DEF, Recorded, file_and_line
from opreg.cache import digest
from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.packing import packed_tables, packed_view, shared_rows
from opreg.readers.snapshot.bundle import PLACE, Chunk, Entries, ReleaseIndex

# Larger chunks compress better, and make a question about one operator dearer.
_CHUNK_SIZE = 32

_Row = tuple[str, int, Any]
"""A key, the releases, and the def or the stack of kernels."""


def index_of(releases: Sequence[Recorded]) -> ReleaseIndex:
    rows: dict[str, list[_Row]] = {}
    for path, bits, value in shared_rows([each.registrations for each in releases]):
        name, key = path.split()
        rows.setdefault(name, []).append((key, bits, value))
    names = sorted(rows)
    groups = [names[start : start + _CHUNK_SIZE] for start in range(0, len(names), _CHUNK_SIZE)]
    index = ReleaseIndex(
        digest="",
        releases={each.header["torch"]: packed_view(_own_part(each, names)) for each in releases},
        names=packed_view(names),
        chunks=[packed_view(_chunk({name: rows[name] for name in group})) for group in groups],
        facts=packed_tables([each.facts for each in releases]),
    )
    return msgspec.structs.replace(index, digest=digest(msgspec.msgpack.encode(index)))


def _chunk(operators: dict[str, list[_Row]]) -> Chunk:
    entries = {name: Entries() for name in operators}
    numbers: dict[tuple[str, Kernel], int] = {}
    for name, rows in operators.items():
        for key, bits, value in rows:
            if key == DEF:
                entries[name].defs.append((bits, value))
            else:
                for kernel in msgspec.convert(value, list[Kernel]):
                    entries[name].kernels.append((bits, numbers.setdefault((key, kernel), len(numbers))))
    return Chunk(entries, list(numbers))


def _own_part(release: Recorded, names: list[str]) -> dict[str, Any]:
    """The fields of `OwnPart`."""
    numbers: dict[str, int] = {}
    rows = []
    for position, name in enumerate(names):
        row = [numbers.setdefault(place, len(numbers)) for place in release.places.get(name, ())]
        rows.append(struct.pack(f"<{len(row) + 1}H", position // _CHUNK_SIZE, *row) if row else b"")
    files: dict[str, int] = {}
    places = b"".join(
        PLACE.pack(files.setdefault(file, len(files)), line) for file, line in map(file_and_line, numbers)
    )
    return {"header": release.header, "files": list(files), "rows": rows, "places": places}
