"""Reads one file."""

from collections.abc import Mapping

from opreg.declarations import NotRead, Reading
from opreg.readers.cpp.source import Source
from opreg.readers.provider import Provider


def read_file(path: str, provider: Provider, defines: Mapping[str, str | None]) -> Reading:
    source = Source(path, provider.text(path))
    unread = NotRead(location=source.location(0, 0), reason="C++ registrations are not read yet")
    return Reading(not_read=(unread,), comments=tuple(source.comments()))
