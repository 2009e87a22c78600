"""A source file's bytes, and its text."""

import codecs
import io
import os
import stat
from importlib.util import decode_source

from opreg.diagnostics import OpregError
from opreg.source.kinds import Language

MAX_SOURCE_BYTES = 16 * 2**20
TOO_LARGE = f"the file is over the limit of {MAX_SOURCE_BYTES >> 20} MiB"


class UnreadableFileError(OpregError):
    """A file cannot be opened or decoded, or is over the size limit."""


def read_start(path: str, limit: int) -> bytes:
    """At most `limit` bytes of a regular file."""
    try:
        # Opening a pipe would wait for a writer.
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableFileError("it is not a regular file")
        with open(path, "rb") as file:
            return file.read(min(limit, status.st_size))
    except OSError as error:
        raise UnreadableFileError(f"cannot read the file: {error.strerror}") from None
    except ValueError:
        raise UnreadableFileError("no file can have this name") from None


def read_source(path: str) -> bytes:
    content = read_start(path, MAX_SOURCE_BYTES + 1)
    if len(content) > MAX_SOURCE_BYTES:
        raise UnreadableFileError(TOO_LARGE)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UnreadableFileError("the file is UTF-16; save it as UTF-8")
    return content


def decoded(content: bytes, language: Language) -> str:
    if language == "c++":
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace").read()
    try:
        return decode_source(content)
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UnreadableFileError(f"cannot decode the file: {error}") from None
