"""Registry files on disk: their includes, and a cheap outline of each that the cache can keep."""

from __future__ import annotations

import os
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from opreg import cache
from opreg.diagnostics import Diagnostic, InputError, Location, Related, did_you_mean
from opreg.source import store
from opreg.source.files import read_bytes, shown_path

if TYPE_CHECKING:
    from opreg.model.declarations import Declaration
    from opreg.readers.registry import RegistryFile
    from opreg.readers.snapshot.header import SnapshotHeader

MAX_INCLUDE_DEPTH = 64
# One byte past the readers' limit is enough for them to refuse a file.
_MOST_BYTES = 64 * 2**20 + 1
_CHEAP_TO_HASH = 256 * 1024


class Outline(Struct, frozen=True):
    """What decides the base and the set of files, so that a warm query need not parse any YAML."""

    torch: tuple[str, Location] | None
    builtins: bool | None
    includes: tuple[tuple[str, Location], ...]
    is_snapshot: bool


class Registry(Struct, frozen=True):
    path: str
    input: int
    identity: str
    outline: Outline
    include_faults: tuple[Diagnostic, ...] = ()

    def parsed(self) -> RegistryFile:
        return _parsed(self.path, self.identity)


def content_identity(path: str) -> str:
    """A digest of the file. For a large one it is remembered for as long as the file's stamp holds."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise InputError(f"cannot read {shown_path(path)}: {error.strerror}") from None
    stamp = store.stamp(status) if status.st_size > _CHEAP_TO_HASH else None
    key = ("digest", os.path.abspath(path), stamp)
    identity = cache.fetch(key, str) if stamp else None
    if identity is None:
        identity = cache.digest(read_bytes(path, _MOST_BYTES))
        if stamp:
            cache.store(key, identity)
    return identity


def is_known_registry(path: str) -> bool:
    """Whether an earlier run read this very file as a registry, which saves working out what it is."""
    return (
        os.path.isfile(path) and cache.fetch(_outline_key(path, content_identity(path)), Outline) is not None
    )


def with_includes(named: list[tuple[int, str]]) -> list[Registry]:
    """Each file once, after those that it includes."""
    found: dict[str, Registry] = {}
    for index, path in named:
        _visit(shown_path(path), index, found, {})
    return list(found.values())


def read_snapshot(path: str) -> tuple[SnapshotHeader, tuple[Declaration, ...]]:
    file = _parsed(shown_path(path), content_identity(path))
    for fault in file.reading.diagnostics:
        raise InputError(f"{fault.location}: {fault.message}", help=fault.help)
    if file.snapshot is None:
        help = "write one with `opreg snapshot`; a registry of your own goes with `-r`"
        raise InputError(f"{shown_path(path)} is not a snapshot of PyTorch", help=help)
    return file.snapshot, file.reading.declarations


def _visit(path: str, index: int, found: dict[str, Registry], open_files: dict[str, str]) -> None:
    real = os.path.realpath(path)
    if real in found:
        return
    identity = content_identity(path)
    outline = _outline(path, identity)
    chain, faults = open_files | {real: path}, []
    for name, location in outline.includes:
        included = shown_path(os.path.join(os.path.dirname(path), name.replace("\\", "/")))
        if fault := _include_fault(included, location, chain):
            faults.append(fault)
        else:
            _visit(included, index, found, chain)
    found[real] = Registry(path, index, identity, outline, tuple(faults))


def _include_fault(path: str, location: Location, chain: dict[str, str]) -> Diagnostic | None:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        folder = os.path.dirname(path) or "."
        near = did_you_mean(os.path.basename(path), os.listdir(folder) if os.path.isdir(folder) else ())
        help = near or "paths are relative to the file that includes them"
        return Diagnostic(
            "invalid-include", "error", f"there is no readable file {path}", location, help=help
        )
    if (real := os.path.realpath(path)) in chain:
        cycle = list(chain.values())[list(chain).index(real) :]
        message = f"the includes form a cycle: {' -> '.join([*cycle, cycle[0]])}"
        related = (Related(Location(cycle[0]), "the cycle starts here"),)
        return Diagnostic("invalid-include", "error", message, location, None, related, "remove one of them")
    if len(chain) >= MAX_INCLUDE_DEPTH:
        message = f"includes are nested over the limit of {MAX_INCLUDE_DEPTH} levels"
        return Diagnostic("over-limit", "error", message, location)
    return None


def _outline(path: str, identity: str) -> Outline:
    key = _outline_key(path, identity)
    outline = cache.fetch(key, Outline)
    if outline is None:
        file = _parsed(path, identity)
        torch = (file.torch.text, file.torch.location) if file.torch else None
        includes = tuple((each.text, each.location) for each in file.includes)
        outline = Outline(torch, file.builtins, includes, file.is_snapshot)
        if file.reading.declarations:
            cache.store(key, outline)
    return outline


def _outline_key(path: str, identity: str) -> object:
    return "outline", shown_path(path), identity


@lru_cache(maxsize=256)
def _parsed(path: str, identity: str) -> RegistryFile:
    """`identity` only keeps an edited file from being answered out of this function's memory."""
    from opreg.readers import registry

    return registry.read(path, read_bytes(path, _MOST_BYTES))
