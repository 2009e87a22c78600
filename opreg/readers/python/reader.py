"""Reads one Python file."""

from collections.abc import Mapping

from opreg.declarations import NotRead, Reading
from opreg.diagnostics import Location
from opreg.readers.provider import Provider
from opreg.readers.python.source import Source
from opreg.readers.python.wrappers_config import Wrapper


def read_file(path: str, provider: Provider, wrappers: Mapping[str, Wrapper]) -> Reading:
    source = Source(path, provider.text(path))
    unread = NotRead(location=Location(path), reason="Python registrations are not interpreted")
    return Reading(not_read=(unread,) * ("torch.library" in source.code), comments=tuple(source.comments()))
