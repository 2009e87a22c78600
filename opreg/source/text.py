"""The one place where bytes become text."""

import codecs
import io
import json
from importlib.util import decode_source
from typing import Literal

from opreg.diagnostics import OpregError
from opreg.source.kinds import Kind

MAX_SOURCE_BYTES = 16 * 2**20


def too_large(limit: int) -> str:
    return f"the file is over the limit of {limit >> 20} MiB"


TOO_LARGE = too_large(MAX_SOURCE_BYTES)


class UnreadableFileError(OpregError):
    """A file cannot be opened or decoded, or is over the size limit."""


def is_utf16(content: bytes) -> bool:
    return content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def decoded(
    content: bytes, kind: Kind | None = None, errors: Literal["replace", "strict"] = "replace"
) -> str:
    """Without a byte-order mark, and with `\\n` line ends.

    Python and YAML define how a file announces its encoding; all else is UTF-8. Python that its own
    interpreter would refuse is an UnreadableFileError.
    """
    if kind == "python":
        try:
            return decode_source(content)
        except (SyntaxError, UnicodeError, LookupError) as error:
            raise UnreadableFileError(f"cannot decode the file: {error}") from None
    encoding = json.detect_encoding(content) if kind == "yaml" else "utf-8-sig"
    return io.TextIOWrapper(io.BytesIO(content), encoding, errors).read()
