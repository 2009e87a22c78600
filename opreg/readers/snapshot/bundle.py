"""The bundled releases, from the index that `registries/regenerate` derives from their text.

Releases share their defs and kernels, in chunks that are decoded on demand. What each release has to itself
is mostly the files and lines of those.
"""

import struct
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

import opreg_registries
from opreg.diagnostics import InputError, Location, Origin
from opreg.dispatcher.base import Base, Contents, Release, Rules, release_of
from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.packing import PackedFacts, unpacked
from opreg.dispatcher.records import Definition, OperatorState
from opreg.keys import KeyData
from opreg.readers.snapshot.builtins import builtin_kernel, builtin_origin
from opreg.schema import namespace_of

PATH = Path(opreg_registries.__path__[0], "releases.index")


class PackedDef(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    schema: str
    tags: tuple[str, ...] = ()
    alias_analysis: str | None = None
    python_module: str | None = None
    structured_delegate: str | None = None


class Entries(Struct, array_like=True, gc=False):
    """An operator's defs and kernels in all releases, each with a bit for every one that has it."""

    defs: list[tuple[int, PackedDef]] = []
    kernels: list[tuple[int, int]] = []
    """By their number in the chunk. Those of one key stand together, oldest first."""


class Chunk(Struct, array_like=True):
    operators: dict[str, Entries]
    kernels: list[tuple[str, Kernel]]
    """Each with its key."""


class Header(Struct, frozen=True, forbid_unknown_fields=True):
    """A release without its operators. Places are as dumps show them."""

    torch: str
    keys: KeyData
    rules: Rules
    fallbacks: dict[str, tuple[Kernel, str]]
    owners: dict[str, str]
    classes: tuple[str, ...]
    inconsistent: tuple[str, ...]


class OwnPart(Struct, frozen=True):
    header: Header
    files: list[str]
    rows: list[bytes]
    """For each of the index's names, 16-bit numbers: its chunk, and then the place of each registration.

    Empty if the release lacks the operator.
    """
    places: memoryview
    """Pairs of 32-bit numbers: a file and a line. Line 0 means that the file is all of the dump's text."""


class ReleaseIndex(Struct, frozen=True):
    digest: str
    releases: dict[str, memoryview]
    """Each `OwnPart` by full version, in the order of their bits."""
    names: memoryview
    chunks: list[memoryview]
    facts: dict[str, memoryview]


PLACE = struct.Struct("<II")


class _Origins(dict[int, Origin]):
    """A release's places by number, each made when it is first asked for."""

    def __init__(self, own: OwnPart) -> None:
        self._own = own

    def __missing__(self, number: int) -> Origin:
        file, line = PLACE.unpack_from(self._own.places, number * PLACE.size)
        text = self._own.files[file]
        origin = self[number] = Origin(Location(text, line)) if line else builtin_origin(text)
        return origin


class _BundledContents(Contents, frozen=True, kw_only=True):
    origins: _Origins
    inconsistent: tuple[str, ...]
    bit: int

    def operator(self, name: str) -> OperatorState:
        row = self.operators[name]
        number, *places = struct.unpack(f"<{len(row) // 2}H", row)
        chunk, origins = _chunk(number), map(self.origins.__getitem__, places)
        entries, bit = chunk.operators[name], self.bit
        state = OperatorState(inconsistent=name in self.inconsistent)
        for bits, each in entries.defs:
            if bits & bit:
                state.definition = Definition(
                    each.schema,
                    next(origins),
                    each.tags,
                    each.alias_analysis or "FROM_SCHEMA",
                    each.python_module,
                    each.structured_delegate,
                    builtin=True,
                )
        for bits, number in entries.kernels:
            if bits & bit:
                key, kernel = chunk.kernels[number]
                state.kernels.setdefault(key, []).append(builtin_kernel(key, kernel, next(origins)))
        return state


def releases() -> list[Release]:
    """Oldest first."""
    return [release_of(version) for version in _index().releases]


@cache
def namespaces() -> set[str]:
    """Those of PyTorch's own operators, in any release."""
    return {namespace_of(name) for name in _names()} | open_release(releases()[-1]).outside.namespaces


def identity() -> str:
    return _index().digest


def nearest(wanted: Release) -> Release:
    """The bundled releases leave no gaps, so this is the wanted one, the oldest or the newest."""
    return max((each for each in releases() if each <= wanted), default=releases()[0])


@cache
def open_release(release: Release) -> Base:
    position = releases().index(release)
    own = unpacked(list(_index().releases.values())[position], OwnPart)
    header, bit = own.header, 1 << position
    contents = _BundledContents(
        {name: row for name, row in zip(_names(), own.rows, strict=True) if row},
        {
            key: builtin_kernel(key, kernel, builtin_origin(place))
            for key, (kernel, place) in header.fallbacks.items()
        },
        {namespace: builtin_origin(place) for namespace, place in header.owners.items()},
        frozenset(header.classes),
        origins=_Origins(own),
        inconsistent=header.inconsistent,
        bit=bit,
    )
    return Base(header.torch, header.keys, header.rules, contents, PackedFacts(_index().facts, bit))


@cache
def _index() -> ReleaseIndex:
    try:
        return msgspec.msgpack.decode(PATH.read_bytes(), type=ReleaseIndex)
    except (OSError, msgspec.DecodeError):
        raise InputError(f"{PATH} is missing or damaged", help="install opreg again") from None


@cache
def _names() -> list[str]:
    return unpacked(_index().names, list[str])


@cache
def _chunk(number: int) -> Chunk:
    return unpacked(_index().chunks[number], Chunk)
