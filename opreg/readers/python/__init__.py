"""Reads registrations from Python sources, by interpreting them abstractly. Nothing is imported or run."""

from collections.abc import Mapping

from opreg.index.provider import Provider
from opreg.model.declarations import Reading
from opreg.project.wrappers import Wrapper
from opreg.readers.python.parts import Part
from opreg.readers.python.seeds import REGISTRATION_SEEDS, SEEDS, module_name

__all__ = ["REGISTRATION_SEEDS", "SEEDS", "Part", "Wrapper", "describe", "module_name", "read"]


def read(
    path: str, provider: Provider, wrappers: Mapping[str, Wrapper], relays: tuple[str, ...] = ()
) -> Reading:
    """All that one file registers. `wrappers` describes, by qualified name, functions that cannot be read.

    `relays` are modules without a seed that pass a wrapper on to this file, and so are worth following.
    """
    # Imported here, as a run with a warm cache needs only the seeds and the configuration.
    from opreg.readers.python.reader import read_file

    return read_file(path, provider, wrappers, relays)


def describe(part: Part, provider: Provider) -> str:
    """A text that changes whenever the part does; else UnreadableFileError."""
    from opreg.readers.python.outline import Outline, UnparsableError

    try:
        return Outline.of(part.path, provider).part(part.name)
    except UnparsableError as error:
        return error.message
