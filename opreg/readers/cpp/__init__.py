"""Reads registrations from C++, CUDA, HIP and Objective-C++, with no compiler and no build."""

from collections.abc import Mapping, Sequence

from opreg.index.provider import Provider
from opreg.model.bodies import BaseOperators, Body, KernelFunction
from opreg.model.exports import ReadFile
from opreg.readers.cpp.trigger_words import TRIGGER_WORDS

__all__ = ["TRIGGER_WORDS", "read", "read_body"]


def read(
    path: str, provider: Provider, defines: Mapping[str, str | None], include_paths: Sequence[str] = ()
) -> ReadFile:
    """The registrations of the libraries that `path` creates.

    `defines` are the build's macros: None means known to be undefined, and any other macro is unknown.
    `include_paths` are its folders of headers, in order, spelled as the provider's paths are.
    """
    from opreg.readers.cpp.reader import read_file

    return read_file(path, provider, defines, tuple(include_paths))


def read_body(kernel: KernelFunction, provider: Provider, operators: BaseOperators) -> Body:
    """Each kernel is read on its own, so that an edit spares the others. `provider.memo` shares the work."""
    from opreg.readers.cpp import bodies

    return bodies.read_body(kernel, provider, operators)
