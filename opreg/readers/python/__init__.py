"""Reads registrations from Python sources, by interpreting them abstractly. Nothing is imported or run."""

from collections.abc import Mapping

from opreg.declarations import Reading
from opreg.readers.provider import Provider
from opreg.readers.python.seeds import SEEDS
from opreg.readers.python.wrappers_config import Wrapper

__all__ = ["SEEDS", "Wrapper", "read"]


def read(path: str, provider: Provider, wrappers: Mapping[str, Wrapper]) -> Reading:
    """All that one file registers. `wrappers` describes, by qualified name, functions that cannot be read."""
    # Imported here, as a run with a warm cache needs only the seeds and the configuration.
    from opreg.readers.python.reader import read_file

    return read_file(path, provider, wrappers)
