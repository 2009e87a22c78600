"""The project's files, found by name, by a word in their text, or by what they may import.

These searches only choose which files to parse. Their results are kept, so unchanged files stay closed.
"""

import posixpath
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import stringzilla
from msgspec import Struct

from opreg import cache
from opreg.source.kinds import LANGUAGES, Language
from opreg.source.store import FileStore, SourceFile, Stamp
from opreg.source.text import UnreadableFileError

# Past this much, files are opened again for each search.
_MAX_HELD_BYTES = 192 * 2**20
_MAX_UNUSED_SEARCHES = 8
_IMPORTED = (
    re.compile(rb"from[ \t]++([\w.]++)[\s\\]++import"),
    re.compile(rb"import[ \t]*+(\([^()]*+\)|(?:[^\n\\#;]++|\\\r?\n)++)"),
)
_SEPARATORS = bytes.maketrans(b",()\\", b"    ")


_Search = tuple[Language, str, tuple[str, ...]]


class _Scanned(Struct, frozen=True, array_like=True, gc=False):
    stamp: Stamp | None
    imported: bytes = b""
    """The words of what look like Python's imports. A part of a dotted name keeps the dot after it."""
    is_readable: bool = True


class _Stored(Struct):
    files: dict[str, _Scanned] = {}
    holders: dict[_Search, list[str]] = {}
    digests: dict[str, str] = {}
    words: dict[str, dict[str, bool]] = {}
    """For each file, whether it holds the words that it was searched for apart from the others."""


class FileIndex:
    """The C++ and Python files of a project, with the searches over them."""

    def __init__(
        self, store: FileStore, files: Sequence[SourceFile], roots: Collection[str], key: object
    ) -> None:
        """`roots` are the folders that the user named, spelled as the files' folders are."""
        self.store = store
        self.roots = roots
        self.files = {file.path: file for file in files if file.kind in LANGUAGES}
        self._key = ("index", key)
        self._held: dict[str, bytes] = {}
        self._held_bytes = 0
        self._stored = cache.fetch(self._key, _Stored) or _Stored()
        before = self._stored.files
        self._changed = {
            path: None
            for path, file in self.files.items()
            if file.stamp is None or path not in before or before[path].stamp != file.stamp
        }
        self._scanned = {
            path: self._scan(file) if path in self._changed else before[path]
            for path, file in self.files.items()
        }
        self._holders: dict[_Search, list[str]] = {}
        self._digests = {path: each for path, each in self._stored.digests.items() if self._is_same(path)}
        self._words = {path: dict(each) for path, each in self._stored.words.items() if self._is_same(path)}
        self._importers: dict[str, list[str]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A worker process opens the few files that it needs."""
        return vars(self) | {"_held": {}, "_held_bytes": 0}

    def __contains__(self, path: str) -> bool:
        return path in self.files

    def content(self, path: str) -> bytes:
        """Of any file, also one that the walk left out; else UnreadableFileError."""
        if path in self._held:
            return self._held[path]
        content = self.store.read_source(path)
        if self._held_bytes + len(content) <= _MAX_HELD_BYTES:
            self._held[path] = content
            self._held_bytes += len(content)
        return content

    def digest(self, path: str) -> str:
        """Of the file's content, or why it has none."""
        if path not in self._digests:
            try:
                self._digests[path] = cache.digest(self.content(path))
            except UnreadableFileError as error:
                self._digests[path] = error.message
        return self._digests[path]

    def size(self, path: str) -> int:
        stamp = self.files[path].stamp
        return stamp[0] if stamp and stamp[0] else len(self._held.get(path, b""))

    def unreadable(self) -> list[str]:
        return [path for path, scanned in self._scanned.items() if not scanned.is_readable]

    def ending_in(self, suffix: str) -> tuple[str, ...]:
        """The files whose last path components are `suffix`, such as `utils/ops.h`, sorted."""
        candidates, ending = self._by_tail.get(tuple(suffix.split("/")[-2:]), ()), f"/{suffix}"
        return tuple(sorted(file.path for file in candidates if file.absolute.endswith(ending)))

    def containing(self, word: str, language: Language, forms: tuple[str, ...] = ()) -> list[str]:
        """The files that hold `word`, and one of its longer forms if any are given, sorted.

        A new word costs a pass over all files.
        """
        key = language, word, forms
        if key not in self._holders:
            known = self._stored.holders.get(key)
            kept = list(filter(self._is_same, known or ()))
            unsearched = self.files if known is None else self._changed
            needle = _encoded(word)
            found = [p for p in unsearched if self.files[p].kind == language and self._holds(p, needle)]
            self._holders[key] = sorted(kept + (self.among(found, *forms) if forms else found))
        return self._holders[key]

    def remember(self, word: str, language: Language, holders: Sequence[str]) -> None:
        """Takes over the result of a worker's search."""
        self._holders.setdefault((language, word, ()), list(holders))

    def among(self, paths: Iterable[str], *words: str) -> list[str]:
        """Those of the files that hold any of the words."""
        found = []
        for path in paths:
            known = self._words.setdefault(path, {})
            for word in words:
                if word not in known:
                    known[word] = self._holds(path, _encoded(word))
                if known[word]:
                    found.append(path)
                    break
        return found

    def importing(self, word: str) -> list[str]:
        """The Python files in which an imported name, or the module of one, may end in `word`."""
        if word not in self._importers:
            (text, paths, ends), needle, found = self._imported, _encoded(f" {word} "), []
            at = stringzilla.find(text, needle)
            while at >= 0:
                index = bisect_right(ends, at)
                found.append(paths[index])
                at = stringzilla.find(text, needle, ends[index])
            self._importers[word] = found
        return self._importers[word]

    def importing_any(self, is_wanted: Callable[[str], bool]) -> set[str]:
        """The same for all words that pass a test, wherever they stand in a dotted name."""
        words = set(self._imported[0].decode(errors="replace").split())
        return {path for word in words if is_wanted(word.rstrip(".")) for path in self.importing(word)}

    def importers_of(self, path: str) -> list[str]:
        """The files that may import a Python module by its name."""
        found = self.importing(self.module_name(path))
        if posixpath.basename(path) == "__init__.py":
            inside = posixpath.join(posixpath.dirname(path), "")
            found = [*found, *(each for each in self.importing(".") if each.startswith(inside))]
        return [each for each in dict.fromkeys(found) if each != path]

    def module_name(self, path: str) -> str:
        """The last part of the name under which a file is imported."""
        return posixpath.basename(self.store.absolute(path).removesuffix(".py").removesuffix("/__init__"))

    def is_imported(self, folder: str) -> bool:
        """Whether any file imports something under the folder's name."""
        name = posixpath.basename(self.store.absolute(folder))
        return bool(self.importing(name) or self.importing(f"{name}."))

    def save(self) -> None:
        """Keeps the searches that were used lately, which the next run will probably repeat."""
        unused = [search for search in self._stored.holders if search not in self._holders]
        for language, word, forms in unused[:_MAX_UNUSED_SEARCHES]:
            self.containing(word, language, forms)
        digests = {path: digest for path, digest in self._digests.items() if path in self.files}
        stored = _Stored(self._scanned, self._holders, digests, self._words)
        if stored != self._stored:
            cache.store(self._key, stored)

    def _is_same(self, path: str) -> bool:
        """Whether what an earlier run found out about the file still holds."""
        return path in self.files and path not in self._changed

    def _holds(self, path: str, needle: bytes) -> bool:
        try:
            # Five times as fast as `in`.
            return bool(stringzilla.contains(self.content(path), needle))
        except UnreadableFileError:
            return False

    def _scan(self, file: SourceFile) -> _Scanned:
        try:
            content = self.content(file.path)
        except UnreadableFileError:
            return _Scanned(None, is_readable=False)
        if file.kind != "python":
            return _Scanned(file.stamp)
        imports = b" ".join([text for pattern in _IMPORTED for text in pattern.findall(content)])
        words = imports.translate(_SEPARATORS).replace(b".", b". ").split()
        return _Scanned(file.stamp, b" ".join(dict.fromkeys(words)))

    @cached_property
    def _imported(self) -> tuple[bytes, list[str], list[int]]:
        """The imported words of all files as one text, the files, and where the words of each end."""
        words = {path: b" %b " % each.imported for path, each in self._scanned.items() if each.imported}
        return b"".join(words.values()), list(words), list(accumulate(map(len, words.values())))

    @cached_property
    def _by_tail(self) -> dict[tuple[str, ...], list[SourceFile]]:
        """By name, and by folder and name, as thousands of files can be called `__init__.py`."""
        by_tail: dict[tuple[str, ...], list[SourceFile]] = defaultdict(list)
        for file in self.files.values():
            folder, name = file.absolute.rsplit("/", 2)[-2:]
            by_tail[(name,)].append(file)
            by_tail[folder, name].append(file)
        return by_tail


def _encoded(word: str) -> bytes:
    return word.encode(errors="replace")
