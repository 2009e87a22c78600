"""What is in the files of one language, remembered between runs so that unchanged files stay closed."""

import os
from collections.abc import Iterable, Mapping

from msgspec import Struct

from opreg import cache
from opreg.source import store
from opreg.source.text import UnreadableFileError

# Past this much, files are opened again for each search.
_MAX_HELD_BYTES = 192 * 2**20


class _Version(Struct, frozen=True, array_like=True, gc=False):
    stamp: store.Stamp | None
    digest: str
    problem: str | None = None


class _Stored(Struct):
    versions: dict[str, _Version] = {}
    outside: set[str] = set()
    """Those of `versions` that were not searched."""
    holders: dict[str, list[str]] = {}


class Contents:
    """Digests of `stamps`' files and of any other that is asked for, and a word index of the former."""

    def __init__(self, files: store.FileStore, key: object, stamps: Mapping[str, store.Stamp | None]) -> None:
        self._files = files
        self._key = key
        self._stamps = stamps
        self._stored = cache.fetch(key, _Stored) or _Stored()
        self._versions: dict[str, _Version] = {}
        self._held: dict[str, bytes] = {}
        self._held_bytes = 0
        self._holders: dict[str, list[str]] = {}
        self._changed: list[str] | None = None

    def digest(self, path: str) -> str:
        version = self._version(path)
        return version.problem or version.digest

    def problem(self, path: str) -> str | None:
        """Why the file cannot be read."""
        return self._version(path).problem

    def content(self, path: str) -> bytes:
        version = self._version(path)
        if version.problem:
            raise UnreadableFileError(version.problem)
        if path in self._held:
            return self._held[path]
        try:
            content = self._load(path)
        except UnreadableFileError:
            self._distrust(path)
            raise
        if cache.digest(content) != version.digest:
            self._distrust(path)
        return content

    def holding(self, words: Iterable[str]) -> set[str]:
        """The files that hold any of the words."""
        words = set(words)
        self._index(words - self._holders.keys())
        return {path for word in words for path in self._holders[word]}

    def save(self) -> None:
        """Keeps what this run used, and no more."""
        outside = self._versions.keys() - self._stamps.keys()
        stored = _Stored(self._versions, outside, self._holders)
        if stored != self._stored:
            cache.store(self._key, stored)

    def _version(self, path: str) -> _Version:
        if path not in self._versions:
            stamp = self._stamps[path] if path in self._stamps else self._files.stamp(path)
            version = self._stored.versions.get(path)
            if stamp is None or version is None or version.stamp != stamp:
                try:
                    version = _Version(stamp, cache.digest(self._load(path)))
                except UnreadableFileError as error:
                    version = _Version(None, "", error.message)
            self._versions[path] = version
        return self._versions[path]

    def _load(self, path: str) -> bytes:
        content = self._files.read_source(path)
        if self._held_bytes + len(content) <= _MAX_HELD_BYTES:
            self._held[path] = content
            self._held_bytes += len(content)
        return content

    def _distrust(self, path: str) -> None:
        """The file changed during this run, so the next must not reuse anything that came of it."""
        self._versions[path] = _Version(None, os.urandom(16).hex())

    def _index(self, words: set[str]) -> None:
        if not words:
            return
        if self._changed is None:
            self._changed = [path for path in self._stamps if self._has_changed(path)]
        known = words & self._stored.holders.keys()
        found = self._search(known, self._changed) | self._search(words - known, self._stamps)
        changed = set(self._changed)
        for word in known:
            found[word] += (p for p in self._stored.holders[word] if p in self._stamps and p not in changed)
        self._holders |= {word: sorted(paths) for word, paths in found.items()}

    def _has_changed(self, path: str) -> bool:
        digest, before = self._version(path).digest, self._stored.versions.get(path)
        return before is None or before.digest != digest or path in self._stored.outside

    def _search(self, words: set[str], paths: Iterable[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {word: [] for word in words}
        needles = [(word.encode(errors="replace"), holders) for word, holders in found.items()]
        for path in paths if words else ():
            try:
                content = self.content(path)
            except UnreadableFileError:
                continue
            for needle, holders in needles:
                if needle in content:
                    holders.append(path)
        return found
