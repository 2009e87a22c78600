"""Reads registrations from Python sources, by interpreting them abstractly. Nothing is imported or run."""

from collections.abc import Mapping, Sequence

from opreg.index.provider import Provider
from opreg.model.bodies import BaseOperators, Body, KernelFunction
from opreg.model.exports import Export, ReadFile
from opreg.project.wrappers import Wrapper


def read(
    path: str,
    provider: Provider,
    wrappers: Mapping[str, Wrapper],
    visible_exports: Sequence[Export],
    computed_key: str | None = None,
) -> ReadFile:
    """All that one file registers. `wrappers` describes, by qualified name, functions that cannot be read."""
    # Imported here, as a run with a warm cache needs only the trigger words.
    from opreg.readers.python.reader import read_file

    return read_file(path, provider, wrappers, visible_exports, computed_key)


def read_uses(path: str, provider: Provider, visible_exports: Sequence[Export]) -> ReadFile:
    """The operators that one file calls, names or tests for."""
    from opreg.readers.python.uses import uses_in

    return uses_in(provider.module(path), provider, visible_exports)


def read_body(kernel: KernelFunction, provider: Provider, operators: BaseOperators) -> Body:
    from opreg.readers.python import bodies

    return bodies.read_body(kernel, provider, operators)


def read_imports(path: str, provider: Provider, wanted: Sequence[str]) -> ReadFile:
    """When one file imports the modules whose names end in these."""
    from opreg.readers.python.importing import imports_in

    return ReadFile(imports_in(provider.module(path), provider, wanted))
