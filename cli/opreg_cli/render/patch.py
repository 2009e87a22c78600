"""Fixes as a unified diff, which `patch -p1` and `git apply` take."""

import difflib
import io
import re
from collections.abc import Iterator, Sequence

from opreg.analysis.fixing import Change
from opreg_cli.page import harmless, without_workflow_commands

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def patch_for(changes: Sequence[Change]) -> bytes:
    """In the files' own bytes, but for those that would command a terminal or a CI runner."""
    text = b"".join(line for each in changes for line in _lines(each)).decode(errors="surrogateescape")
    text = without_workflow_commands(_CONTROL.sub(lambda match: harmless(match[0]), text))
    return text.encode(errors="surrogateescape")


def _lines(change: Change) -> Iterator[bytes]:
    before, after = (io.BytesIO(each).readlines() for each in (change.before, change.after))
    # A tab ends a name that has spaces.
    path = harmless(change.path).encode() + b"\t" * (" " in change.path)
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + path, b"b/" + path):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
