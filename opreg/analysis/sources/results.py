"""A reading in the form in which it is cached: decoded only if someone looks at it."""

from collections.abc import Callable

import msgspec

from opreg.diagnostics import Location
from opreg.model import encoding
from opreg.model.declarations import NotRead, Reading
from opreg.source.text import UnreadableFileError

_NOTHING = encoding.encode(Reading())


class Result(msgspec.Struct, frozen=True, array_like=True, gc=False):
    encoded: bytes = _NOTHING
    leads: tuple[str, ...] = ()

    @property
    def is_empty(self) -> bool:
        return self.encoded == _NOTHING

    def reading(self) -> Reading:
        return encoding.decode(self.encoded)


def packed(reading: Reading) -> Result:
    return Result(encoding.encode(msgspec.structs.replace(reading, leads=())), reading.leads)


def not_read(path: str, reason: str) -> Result:
    return packed(Reading(not_read=(NotRead(Location(path), reason),)))


def attempt(path: str, read: Callable[[], Reading]) -> Result:
    """Whatever goes wrong with one file costs only that file."""
    try:
        return packed(read())
    except UnreadableFileError as error:
        return not_read(path, error.message)
    except (RecursionError, MemoryError):
        return not_read(path, "the code is nested too deeply")
    except Exception as error:
        reason = f"opreg failed on this file: {error!a}"[:300]
        return packed(Reading(not_read=(NotRead(Location(path), reason, is_internal_error=True),)))
