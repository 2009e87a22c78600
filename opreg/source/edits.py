"""Applies edits to a file's bytes, and keeps all others: the encoding, its mark and the line ends."""

import codecs
import io
import json
import tokenize
from bisect import bisect_right
from collections.abc import Iterable

from opreg.diagnostics import TextEdit
from opreg.source.kinds import Kind


def encoding_of(content: bytes, kind: Kind | None) -> str:
    """As `decoded` chooses it, but that a byte-order mark is left as a character."""
    if kind == "python":
        try:
            return tokenize.detect_encoding(io.BytesIO(content).readline)[0].removesuffix("-sig")
        except SyntaxError:
            return "utf-8"
    name = json.detect_encoding(content).removesuffix("-sig") if kind == "yaml" else "utf-8"
    if name in ("utf-16", "utf-32"):
        return f"{name}-le" if content.startswith(codecs.BOM_UTF16_LE) else f"{name}-be"
    return name


def edited(content: bytes, kind: Kind | None, edits: Iterable[TextEdit]) -> bytes:
    """The edits do not overlap. A line that one adds ends as the line before it does."""
    encoding = encoding_of(content, kind)
    if encoding.startswith(("utf-16", "utf-32")):
        return edited(content.decode(encoding).encode(), None, edits).decode().encode(encoding)
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    lines = [*content.removeprefix(mark).splitlines(keepends=True), b""]
    starts = [len(mark)]
    for line in lines:
        starts.append(starts[-1] + len(line))

    def offset(number: int, column: int) -> int:
        # A byte that does not decode is one character too, so only decoding tells where a column is.
        line = lines[number - 1]
        sizes = range(len(line) + 1)
        size = bisect_right(sizes, column - 1, key=lambda size: len(line[:size].decode(encoding, "replace")))
        return starts[number - 1] + size - 1

    parts, done = list[bytes](), 0
    for edit in sorted(edits, key=lambda each: each.location):
        where = edit.location
        endings = (each[len(each.rstrip(b"\r\n")) :] for each in (lines[where.line - 1], lines[0]))
        text = edit.text.encode(encoding).replace(b"\n", next(filter(None, endings), b"\n"))
        parts += content[done : offset(where.line, where.column)], text
        done = offset(where.end_line, where.end_column)
    return b"".join([*parts, content[done:]])
