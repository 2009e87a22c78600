"""Keeps what was made of a file's text, so that its readers, and the next edit, share the work."""

from collections.abc import Callable
from functools import lru_cache
from typing import Generic, TypeVar

T = TypeVar("T")

_VERSIONS = 2
"""An edit is compared with the text before it."""


class ParseCache(Generic[T]):
    """For the files that were used last. `parse` must depend on nothing but the path and the text."""

    def __init__(self, parse: Callable[[str, str], T], most_files: int) -> None:
        self._parse = parse
        self._versions: Callable[[str], dict[str, T]] = lru_cache(most_files)(lambda path: {})

    def __call__(self, path: str, text: str) -> T:
        versions = self._versions(path)
        versions[text] = result = versions.pop(text, None) or self._parse(path, text)
        for old in list(versions)[:-_VERSIONS]:
            versions.pop(old, None)
        return result
