"""Readings that depend on nothing but their own file: YAML, and the uses of operators in Python."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from msgspec import Struct

from opreg import cache
from opreg.analysis.sources.results import Result, attempt, not_read
from opreg.model.declarations import OperatorUse, Reading
from opreg.source import store
from opreg.source.store import SourceFile
from opreg.source.text import MAX_SOURCE_BYTES, TOO_LARGE, UnreadableFileError, decoded


class Verdict(Struct, frozen=True, array_like=True, gc=False):
    source: Result | None = None
    """None if the file is no source."""
    registry: bool = False
    """In a folder, it counts as a registry."""


class _Seen(Struct, frozen=True, array_like=True, gc=False):
    stamp: store.Stamp | None
    digest: str
    verdict: Verdict


def read_yaml_files(tree: store.FileStore, key: object, files: Iterable[SourceFile]) -> dict[str, Verdict]:
    return _judge_all(tree, ("yaml", key), files, _judge_yaml)


def read_all_uses(tree: store.FileStore, key: object, files: Iterable[SourceFile]) -> list[OperatorUse]:
    results = (verdict.source for verdict in _judge_all(tree, ("uses", key), files, _judge_uses).values())
    return [use for result in results if result for use in result.reading().uses]


def _judge_all(
    tree: store.FileStore, key: object, files: Iterable[SourceFile], judge: Callable[[str, bytes], Verdict]
) -> dict[str, Verdict]:
    before = cache.fetch(key, dict[str, _Seen]) or {}
    now = {file.path: _seen(tree, file, before.get(file.path), judge) for file in files}
    if now != before:
        cache.store(key, now)
    return {path: seen.verdict for path, seen in now.items()}


def _seen(
    tree: store.FileStore, file: SourceFile, before: _Seen | None, judge: Callable[[str, bytes], Verdict]
) -> _Seen:
    if before and file.stamp and before.stamp == file.stamp:
        return before
    try:
        content = tree.read_start(file.path, MAX_SOURCE_BYTES + 1)
    except UnreadableFileError as error:
        # The registry reader reports a named file, and can read a pipe.
        return _Seen(None, "", Verdict(None if file.named else not_read(file.path, error.message)))
    digest = cache.digest(content)
    verdict = before.verdict if before and before.digest == digest else judge(file.path, content)
    return _Seen(file.stamp, digest, verdict)


def _judge_yaml(path: str, content: bytes) -> Verdict:
    # Dropping byte-order marks and zero bytes lets these searches see UTF-16 too.
    plain = b"\n" + content.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    if b"\nsnapshot:" in plain:
        return Verdict()
    if b"\nlibraries:" in plain and b"namespace" in plain:
        return Verdict(registry=True)
    if not re.search(rb"\b(func|op|backend)[\"']? *:", plain):
        return Verdict()
    from opreg.readers import codegen

    if len(content) > MAX_SOURCE_BYTES:
        return Verdict(not_read(path, TOO_LARGE))
    result = attempt(path, lambda: codegen.read(path, content) or Reading())
    return Verdict(None if result.is_empty else result)


def _judge_uses(path: str, content: bytes) -> Verdict:
    if b"torch.ops." not in content or len(content) > MAX_SOURCE_BYTES:
        return Verdict()
    return Verdict(attempt(path, partial(_read_uses, path, content)))


def _read_uses(path: str, content: bytes) -> Reading:
    from opreg.readers.python.uses import read_uses

    return Reading(uses=tuple(read_uses(path, decoded(content, "python"))))
