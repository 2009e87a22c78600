"""The project's files, found by name, by a word in their text, or by what they may import.

These searches only choose which files to parse. Their results are kept, so unchanged files stay closed.
"""

import posixpath
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import stringzilla
from msgspec import Struct

from opreg import cache
from opreg.index.imported_words import ImportedWords, words_in
from opreg.index.paths import PathIndex
from opreg.source.kinds import LANGUAGES, Language
from opreg.source.store import FileStore, SourceFile, Stamp
from opreg.source.text import UnreadableFileError

T = TypeVar("T")

# Past this much, files are opened again for each search.
_MAX_HELD_BYTES = 192 * 2**20
_MAX_UNUSED_SEARCHES = 8
_MOST_UPDATED = 16
"""More edited files are left to a new index, which repeats only the searches that it is asked for."""
_MOST_KEPT_ANSWERS = 20_000
_MOST_ADDED_WORDS = 50_000
"""Each letter of a name that is typed makes a new word, which many files are searched for."""

_Search = tuple[Language, str, tuple[str, ...]]


class _Scanned(Struct, frozen=True, array_like=True, gc=False):
    stamp: Stamp | None
    imported: bytes = b""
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
        self._derived: dict[Hashable, tuple[Any, set[str]]] = {}
        """Each with the words that `among` was asked for it."""
        self._asked: set[str] = set()
        self._digests = {path: each for path, each in self._stored.digests.items() if self._is_same(path)}
        self._words = {path: dict(each) for path, each in self._stored.words.items() if self._is_same(path)}
        self._most_words: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A worker process opens the few files that it needs."""
        return vars(self) | {"_held": {}, "_held_bytes": 0, "_derived": {}}

    def __contains__(self, path: str) -> bool:
        return path in self.files

    @cached_property
    def paths(self) -> PathIndex:
        return PathIndex([(path, file.absolute) for path, file in self.files.items()])

    @cached_property
    def imported(self) -> ImportedWords:
        return ImportedWords({path: each.imported for path, each in self._scanned.items() if each.imported})

    def update(self, files: Sequence[SourceFile]) -> bool:
        """Takes in edits to a few of its files. False if there is more to it, and it has done nothing."""
        now = {file.path: file for file in files}
        edited = [file for file in files if file.stamp is None or file != self.files.get(file.path)]
        is_overgrown = len(self._derived) + len(self._holders) > _MOST_KEPT_ANSWERS
        if list(now) != list(self.files) or len(edited) > _MOST_UPDATED or is_overgrown:
            return False
        self.files, self._held, self._held_bytes = now, {}, 0
        # No stamp vouches for a header that the walk left out.
        for path in {*self._digests, *self._words}.difference(now):
            self._digests.pop(path, None)
            self._words.pop(path, None)
        self._limit_words()
        for file in edited:
            self._changed[file.path] = None
            self._digests.pop(file.path, None)
            self._search_again(file)
        return True

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, kept until an edit changes the imports, or an answer that `among` gave it.

        It may ask for nothing else about the files' contents.
        """
        if key not in self._derived:
            self._asked = asked = set[str]()
            self._derived[key] = compute(), asked
            self._asked = set()
        value: T = self._derived[key][0]
        return value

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

    def expect_reading(self, path: str) -> None:
        """A reading is kept under the digest of what it read, which may be newer than the file's stamp."""
        self._digests.pop(path, None)

    def size(self, path: str) -> int:
        stamp = self.files[path].stamp
        return stamp[0] if stamp and stamp[0] else len(self._held.get(path, b""))

    def unreadable(self) -> list[str]:
        return [path for path, scanned in self._scanned.items() if not scanned.is_readable]

    def ending_in(self, suffix: str) -> tuple[str, ...]:
        """The files whose last path components are `suffix`, such as `utils/ops.h`, sorted."""
        return self.paths.ending_in(suffix)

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
        self._asked.update(words)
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
        return self.imported.importing(word)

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
        stored = _Stored(dict(self._scanned), dict(self._holders), digests, dict(self._words))
        if stored != self._stored:
            cache.store(self._key, stored)

    def _limit_words(self) -> None:
        count = sum(map(len, self._words.values()))
        if self._most_words is None:
            self._most_words = count + _MOST_ADDED_WORDS
        elif count > self._most_words:
            self._words, self._derived, self._most_words = {}, {}, None

    def _search_again(self, file: SourceFile) -> None:
        """Repeats every search in one file."""
        path, before = file.path, self._scanned[file.path]
        after = self._scanned[path] = self._scan(file)
        if before.imported != after.imported:
            vars(self).pop("imported", None)
            self._derived.clear()
        words = self._words.get(path, {})
        self._words[path] = {word: self._holds(path, _encoded(word)) for word in words}
        if changed := {word for word, _ in words.items() - self._words[path].items()}:
            self._derived = {key: each for key, each in self._derived.items() if changed.isdisjoint(each[1])}
        for (language, word, forms), holders in self._holders.items():
            if language == file.kind and self._matches(path, word, forms) != (path in holders):
                self._holders[language, word, forms] = sorted({*holders} ^ {path})

    def _matches(self, path: str, word: str, forms: tuple[str, ...]) -> bool:
        return self._holds(path, _encoded(word)) and (not forms or bool(self.among([path], *forms)))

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
        return _Scanned(file.stamp, words_in(content))


def _encoded(word: str) -> bytes:
    return word.encode(errors="replace")
