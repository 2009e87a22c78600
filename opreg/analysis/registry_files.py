"""Registry files: their includes, and the header of each, which the cache keeps."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from opreg import cache
from opreg.diagnostics import Diagnostic, InputError, Location, Related, did_you_mean
from opreg.memo import Memo
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError

if TYPE_CHECKING:
    from opreg.model.declarations import Declaration
    from opreg.readers.registry import RegistryFile
    from opreg.readers.snapshot.header import SnapshotHeader

MAX_INCLUDE_DEPTH = 64
# One byte past the readers' limit is enough for them to refuse a file.
_MOST_BYTES = 64 * 2**20 + 1
_CHEAP_TO_HASH = 256 * 1024


_PARSED = Memo(256)


class RegistryHeader(Struct, frozen=True):
    """What decides the base and the set of files, so that a warm query need not parse any YAML."""

    torch: tuple[str, Location] | None = None
    builtins: bool | None = None
    includes: tuple[tuple[str, Location], ...] = ()
    is_snapshot: bool = False


class Registry(Struct, frozen=True):
    path: str
    input: int
    identity: str
    header: RegistryHeader
    parsed: Callable[[], RegistryFile]
    include_faults: tuple[Diagnostic, ...] = ()

    def as_snapshot(self) -> tuple[SnapshotHeader, tuple[Declaration, ...]]:
        return _as_snapshot(self.path, self.parsed())


def unsaved_registry(path: str, index: int, content: bytes) -> Registry:
    """One that stands in no file, and has no header."""
    identity = cache.digest(content)
    return Registry(
        path, index, identity, RegistryHeader(), partial(_parsed, path, identity, lambda: content)
    )


def content_identity(path: str, store: FileStore | None = None) -> str:
    """A digest of the file. For a large one it is remembered for as long as the file's stamp holds."""
    store = store or FileStore()
    stamp = store.stamp(path)
    is_kept = stamp is not None and stamp[0] > _CHEAP_TO_HASH
    key = ("digest", store.absolute(path), stamp)
    identity = cache.fetch(key, str) if is_kept else None
    if identity is None:
        identity = cache.digest(store.read_named(path, _MOST_BYTES))
        if is_kept:
            cache.store(key, identity)
    return identity


def is_known_registry(store: FileStore, path: str) -> bool:
    """Whether an earlier run read this very file as a registry, which saves working out what it is."""
    if not store.is_file(path):
        return False
    return cache.fetch(("header", path, content_identity(path, store)), RegistryHeader) is not None


def with_includes(store: FileStore, named: list[tuple[int, str]]) -> list[Registry]:
    """Each file once, after those that it includes."""
    found: dict[str, Registry] = {}
    for index, path in named:
        _visit(store, store.shown(path), index, found, {})
    return list(found.values())


def read_snapshot(
    path: str, store: FileStore | None = None
) -> tuple[SnapshotHeader, tuple[Declaration, ...]]:
    store = store or FileStore()
    shown = store.shown(path)
    return _as_snapshot(shown, _parser(store, shown, content_identity(path, store))())


def _as_snapshot(path: str, file: RegistryFile) -> tuple[SnapshotHeader, tuple[Declaration, ...]]:
    for fault in file.reading.diagnostics:
        raise InputError(f"{fault.location}: {fault.message}", help=fault.help)
    if file.snapshot is None:
        help = "write one with `opreg snapshot`; a registry of your own goes with `-r`"
        raise InputError(f"{path} is not a snapshot of PyTorch", help=help)
    return file.snapshot, file.reading.declarations


def _visit(
    store: FileStore, path: str, index: int, found: dict[str, Registry], open_files: dict[str, str]
) -> None:
    real = store.real(path)
    if real in found:
        return
    identity = content_identity(path, store)
    parsed = _parser(store, path, identity)
    header = _header(path, identity, parsed)
    chain, faults = open_files | {real: path}, []
    for name, location in header.includes:
        included = store.shown(os.path.join(os.path.dirname(path), name.replace("\\", "/")))
        if fault := _include_fault(store, included, location, chain):
            faults.append(fault)
        else:
            _visit(store, included, index, found, chain)
    found[real] = Registry(path, index, identity, header, parsed, tuple(faults))


def _include_fault(
    store: FileStore, path: str, location: Location, chain: dict[str, str]
) -> Diagnostic | None:
    try:
        store.read_start(path, 0)
    except UnreadableFileError:
        near = None
        with suppress(OSError, ValueError):
            near = did_you_mean(os.path.basename(path), store.entries(os.path.dirname(store.absolute(path))))
        help = near or "paths are relative to the file that includes them"
        return Diagnostic(
            "invalid-include", "error", f"there is no readable file {path}", location, help=help
        )
    if (real := store.real(path)) in chain:
        cycle = list(chain.values())[list(chain).index(real) :]
        message = f"the includes form a cycle: {' -> '.join([*cycle, cycle[0]])}"
        related = (Related(Location(cycle[0]), "the cycle starts here"),)
        return Diagnostic("invalid-include", "error", message, location, None, related, "remove one of them")
    if len(chain) >= MAX_INCLUDE_DEPTH:
        message = f"includes are nested over the limit of {MAX_INCLUDE_DEPTH} levels"
        return Diagnostic("over-limit", "error", message, location)
    return None


def _header(path: str, identity: str, parsed: Callable[[], RegistryFile]) -> RegistryHeader:
    key = ("header", path, identity)
    header = cache.fetch(key, RegistryHeader)
    if header is None:
        file = parsed()
        torch = (file.torch.text, file.torch.location) if file.torch else None
        includes = tuple((each.text, each.location) for each in file.includes)
        header = RegistryHeader(torch, file.builtins, includes, file.is_snapshot)
        if file.reading.declarations:
            cache.store(key, header)
    return header


def _parser(store: FileStore, path: str, identity: str) -> Callable[[], RegistryFile]:
    return partial(_parsed, path, identity, partial(store.read_named, path, _MOST_BYTES))


def _parsed(path: str, identity: str, read: Callable[[], bytes]) -> RegistryFile:
    from opreg.readers import registry

    return _PARSED.get("registry", (path, identity), lambda: registry.read(path, read()))
