"""Fixes as a unified diff, which `patch -p1` and `git apply` take."""

import difflib
import io
import os
import re
from collections.abc import Iterator, Sequence

from opreg.analysis.fixing import Change
from opreg.source.edits import encoding_of
from opreg.source.git import repository_around
from opreg.source.kinds import kind_of
from opreg.source.store import FileStore
from opreg_cli.page import harmless, without_workflow_commands

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def patchable(changes: Sequence[Change]) -> tuple[list[Change], list[str]]:
    """Those that a patch can hold, and a notice for each other. Both tools take lines of single bytes."""
    kept, notices = [], []
    for each in changes:
        encoding = encoding_of(each.before, kind_of(each.path))[:6].upper()
        if encoding in ("UTF-16", "UTF-32"):
            notices.append(f"the patch leaves out {each.path}, as it is {encoding}; `--fix` can edit it")
        else:
            kept.append(each)
    return kept, notices


def folder_for(store: FileStore, changes: Sequence[Change]) -> str:
    """Where the patch applies. Both tools refuse `..`, so it is not here if a file is elsewhere."""
    here, folders = store.real("."), [os.path.dirname(store.real(each.path)) for each in changes]
    if os.path.commonpath([here, *folders]) == here:
        return here
    common = os.path.commonpath(folders)
    return repository_around(store, common) or common


def patch_for(store: FileStore, changes: Sequence[Change], folder: str) -> bytes:
    """In the files' own bytes, but for those that would command a terminal or a CI runner."""
    # Neither tool follows a link.
    lines = (
        line for each in changes for line in _lines(each, os.path.relpath(store.real(each.path), folder))
    )
    text = b"".join(lines).decode(errors="surrogateescape")
    text = without_workflow_commands(_CONTROL.sub(lambda match: harmless(match[0]), text))
    return text.encode(errors="surrogateescape")


def _lines(change: Change, name: str) -> Iterator[bytes]:
    before, after = (io.BytesIO(each).readlines() for each in (change.before, change.after))
    # A tab ends a name that has spaces.
    path = harmless(name).encode() + b"\t" * (" " in name)
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + path, b"b/" + path):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
