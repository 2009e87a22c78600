"""Finds and loads the files that `#include` names."""

import posixpath
from collections.abc import Sequence
from itertools import takewhile

from opreg.index.parse_cache import ParseCache
from opreg.index.provider import Provider
from opreg.readers.cpp.scanning import ScannedFile
from opreg.source.text import UnreadableFileError

scanned = ParseCache(ScannedFile, most_files=256)
"""Outlives a provider, so that after an edit only the file that changed is scanned and outlined again."""


def load(provider: Provider, path: str) -> ScannedFile:
    return provider.memo(("c++ source", path), lambda: scanned(path, provider.text(path)))


def load_if_readable(provider: Provider, path: str) -> ScannedFile | None:
    try:
        return load(provider, path)
    except UnreadableFileError:
        return None


def resolve(
    provider: Provider, includer: str, name: str, include_paths: Sequence[str], *, quoted: bool
) -> str | None:
    """The file that the compiler finds beside the includer or on its paths; failing that, the nearest one."""
    folder = posixpath.dirname(includer)
    suffix = "/".join(part for part in posixpath.normpath(name).split("/") if part != "..")
    candidates = provider.ending_in(suffix) if suffix else ()
    beside = posixpath.normpath(posixpath.join(folder, name))
    if quoted and (beside in candidates or (not candidates and load_if_readable(provider, beside))):
        return beside
    for directory in include_paths:
        if (path := posixpath.normpath(posixpath.join(directory, name))) in candidates:
            return path

    def nearness(path: str) -> tuple[int, int]:
        root = path.removesuffix(suffix).split("/")[:-1]
        pairs = zip(root, folder.split("/"), strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        return shared, shared == len(root)

    ranked = sorted((path for path in candidates if path != includer), key=nearness, reverse=True)
    if not ranked or (len(ranked) > 1 and nearness(ranked[0]) == nearness(ranked[1])):
        return None
    return ranked[0]
