"""A reading in the form in which it is cached: decoded only if someone looks at it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from opreg.diagnostics import Location, OpregError
from opreg.model import encoding
from opreg.model.declarations import NotRead, Reading
from opreg.source.text import UnreadableFileError

T = TypeVar("T")
Encoded = bytes
Progress = Callable[[int, int], None]
"""Is told how many files have been read, of those that the cache could not answer for."""

FileReading = tuple[str, str | None, Encoded]
"""A path, a target, and the reading for it."""

NOTHING = encoding.encode(Reading())


def encoded(reading: Reading) -> Encoded:
    return encoding.encode(reading)


def decoded(reading: Encoded) -> Reading:
    return encoding.decode(reading)


def merged(readings: Sequence[Encoded]) -> Encoded:
    """The first reading, with what the others add to it."""
    first, *others = parts = [decoded(each) for each in readings]
    added = dict.fromkeys(each for other in others for each in other.declarations)
    return encoded(
        replace(
            first,
            declarations=(*first.declarations, *added),
            diagnostics=tuple(dict.fromkeys(each for part in parts for each in part.diagnostics)),
            calls=tuple(dict.fromkeys(each for part in parts for each in part.calls)),
            not_read=tuple(dict.fromkeys(each for part in parts for each in part.not_read)),
        )
    )


def not_read(path: str, reason: str, *, is_internal_error: bool = False) -> Reading:
    return Reading(not_read=(NotRead(Location(path), reason, is_internal_error=is_internal_error),))


def attempt(path: str, read: Callable[[], T], instead: Callable[[Reading], T]) -> T:
    """Whatever goes wrong with one file costs only that file, short of running out of memory."""
    try:
        return read()
    except UnreadableFileError as error:
        return instead(not_read(path, error.message))
    except MemoryError:
        # The file may not be the cause, so the cache must not hold this against it.
        raise OpregError(f"ran out of memory while reading {path}") from None
    except RecursionError:
        return instead(not_read(path, "the code is nested too deeply"))
    except Exception as error:
        return instead(not_read(path, f"opreg failed on this file: {error!a}"[:300], is_internal_error=True))
