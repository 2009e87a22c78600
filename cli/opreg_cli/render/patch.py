"""Fixes as a unified diff, which `patch -p1` and `git apply` take."""

import difflib
import io
import re
from collections.abc import Iterator, Sequence

from opreg.analysis.fixing import Change
from opreg.source.store import FileStore
from opreg_cli.page import harmless, without_workflow_commands

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def patch_for(store: FileStore, changes: Sequence[Change]) -> bytes:
    """In the files' own bytes, but for those that would command a terminal or a CI runner."""
    lines = (line for each in changes for line in _lines(each, _patched(store, each.path)))
    text = b"".join(lines).decode(errors="surrogateescape")
    text = without_workflow_commands(_CONTROL.sub(lambda match: harmless(match[0]), text))
    return text.encode(errors="surrogateescape")


def _patched(store: FileStore, path: str) -> str:
    """The file itself, as neither tool follows a link."""
    return store.real(path).removeprefix(store.real(".").rstrip("/") + "/")


def _lines(change: Change, name: str) -> Iterator[bytes]:
    before, after = (io.BytesIO(each).readlines() for each in (change.before, change.after))
    # A tab ends a name that has spaces.
    path = harmless(name).encode() + b"\t" * (" " in name)
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + path, b"b/" + path):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
