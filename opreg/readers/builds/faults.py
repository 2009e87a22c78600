"""The reading of a build file that cannot be used at all."""

from msgspec import msgpack

from opreg.diagnostics import Location
from opreg.model.builds import BuildGap, BuildReading, BuildSystem


def unusable(location: Location, system: BuildSystem, reason: str) -> BuildReading:
    return BuildReading(path=location.path, system=system, gaps=(BuildGap(location, reason, is_fault=True),))


def storable(reading: BuildReading) -> BuildReading:
    """An escape in a string, or a file's name, can give a lone surrogate, which the cache cannot hold."""
    try:
        msgpack.encode(reading)
    except UnicodeEncodeError:
        return unusable(Location(reading.path), reading.system, "a name or a flag is not valid Unicode")
    return reading
