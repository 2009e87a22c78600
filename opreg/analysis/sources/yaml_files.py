"""Tells YAML files apart, and reads those for codegen, and patches. Each depends on nothing but itself."""

import re
from collections.abc import Iterable

from msgspec import Struct

from opreg import cache
from opreg.analysis.sources.results import NOTHING, Encoded, attempt, encoded, not_read
from opreg.model.declarations import Reading
from opreg.readers.patches import defs_in_patch
from opreg.source.kinds import kind_of
from opreg.source.store import FileStore, SourceFile, Stamp
from opreg.source.text import MAX_SOURCE_BYTES, TOO_LARGE, UnreadableFileError, decoded


class YamlFile(Struct, frozen=True, array_like=True, gc=False):
    reading: Encoded | None = None
    """None if it is no codegen file."""
    is_registry: bool = False
    """In a folder, it counts as a registry."""


class _Seen(Struct, frozen=True, array_like=True, gc=False):
    stamp: Stamp | None
    digest: str
    file: YamlFile


def read_yaml_files(store: FileStore, key: object, files: Iterable[SourceFile]) -> dict[str, YamlFile]:
    before = cache.fetch(("yaml", key), dict[str, _Seen]) or {}
    now = {file.path: _seen(store, file, before.get(file.path)) for file in files}
    if now != before:
        cache.store(("yaml", key), now)
    return {path: seen.file for path, seen in now.items()}


def _seen(store: FileStore, file: SourceFile, before: _Seen | None) -> _Seen:
    if before and file.stamp and before.stamp == file.stamp:
        return before
    try:
        content = store.read_start(file.path, MAX_SOURCE_BYTES + 1)
    except UnreadableFileError as error:
        # The registry reader reports a named file, and can read a pipe.
        return _Seen(None, "", YamlFile(None if file.named else encoded(not_read(file.path, error.message))))
    digest = cache.digest(content)
    return _Seen(
        file.stamp, digest, before.file if before and before.digest == digest else _read(file.path, content)
    )


def _read(path: str, content: bytes) -> YamlFile:
    text = "\n" + decoded(content, "yaml")
    if kind_of(path) == "patch":
        places = tuple(defs_in_patch(path, text[1:]))
        return YamlFile(encoded(Reading(not_read=places)) if places else None)
    if "\nsnapshot:" in text:
        return YamlFile()
    if "\nlibraries:" in text and "namespace" in text:
        return YamlFile(is_registry=True)
    if not re.search(r"\b(func|op|backend)[\"']? *:", text):
        return YamlFile()
    from opreg.readers import codegen

    if len(content) > MAX_SOURCE_BYTES:
        return YamlFile(encoded(not_read(path, TOO_LARGE)))
    reading = attempt(path, lambda: encoded(codegen.read(path, content) or Reading()), encoded)
    return YamlFile(None if reading == NOTHING else reading)
