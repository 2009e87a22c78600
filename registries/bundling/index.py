"""Derives the index that `opreg.readers.snapshot.bundle` reads."""

import struct
from collections.abc import Sequence
from typing import Any

import msgspec

from bundling.release import DEF, Recorded, file_and_line
from opreg.cache import digest
from opreg.dispatcher.packing import packed, packed_tables, shared_rows
from opreg.readers.snapshot.bundle import PLACE, Entries, Index

# Larger chunks compress better, and make a question about one operator dearer.
_CHUNK_SIZE = 32
_LEVEL = 9


def index_of(releases: Sequence[Recorded]) -> Index:
    entries: dict[str, Entries] = {}
    for path, bits, value in shared_rows([each.registrations for each in releases]):
        name, key = path.split()
        operator = entries.setdefault(name, Entries())
        if key == DEF:
            operator.defs.append((bits, value))
        else:
            operator.stacks.append((bits, key, value))
    names = sorted(entries)
    groups = [names[start : start + _CHUNK_SIZE] for start in range(0, len(names), _CHUNK_SIZE)]
    index = Index(
        digest="",
        releases={each.header["torch"]: packed(_own_part(each, names), _LEVEL) for each in releases},
        names=packed(names, _LEVEL),
        chunks=[packed({name: entries[name] for name in group}, _LEVEL) for group in groups],
        facts=packed_tables([each.facts for each in releases]),
    )
    return msgspec.structs.replace(index, digest=digest(msgspec.msgpack.encode(index)))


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
