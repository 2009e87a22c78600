"""How a source reader sees the other files of a project."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from opreg import cache
from opreg.index.class_attributes import class_attribute
from opreg.index.dependencies import Content, CppCode, Dependency, Ending, Exported, Global, Import, Search
from opreg.index.files import FileIndex
from opreg.index.python.imports import ImportedName, Located, locate
from opreg.index.python.module import KEPT_MODULES, PythonModule, Symbol, parsed_module
from opreg.source.kinds import Language
from opreg.source.text import UnreadableFileError, decoded

T = TypeVar("T")

Exports = Mapping[str, Mapping[str, str]]
"""For each file, the names that it offers to others, with what each stands for."""


class Provider:
    """Answers a reader's questions and records them, so that its reading is cached until an answer changes.

    Paths use `/`, and are relative to the current folder where they lie under it.
    """

    def __init__(self, files: FileIndex) -> None:
        self._files = files
        self._exports: Exports = {}
        self._recordings: list[set[Dependency]] = [set()]
        self._memo: dict[Hashable, tuple[Any, set[Dependency]]] = {}
        self._recent_module = lru_cache(KEPT_MODULES)(self._parse)
        """Spares each reading the decoding and hashing of the modules that it shares with others."""
        self._modules: dict[str, tuple[PythonModule, str]] = {}
        """Those of the reading under way, which must not be parsed anew while it holds their nodes."""

    @contextmanager
    def reading(self, path: str, exports: Exports) -> Iterator[set[Dependency]]:
        """Collects what the reading of one file depends on."""
        self._exports, self._modules = exports, {}
        self._recordings = [{Content(path, self._files.digest(path))}]
        yield self._recordings[0]

    def text(self, path: str) -> str:
        """A C++ file, without a byte-order mark and with `\\n` line ends; else UnreadableFileError."""
        path = self._files.store.shown(path)
        text, digest = self._decoded(path, "c++")
        self._record(CppCode(path, digest))
        return text

    def ending_in(self, suffix: str) -> Sequence[str]:
        """The project's files whose last path components are `suffix`, such as `utils/ops.h`, sorted."""
        paths = self._files.ending_in(suffix)
        self._record(Ending(suffix, paths))
        return paths

    def containing(self, word: str, language: Language) -> Sequence[str]:
        """The project's files that hold `word`, sorted. A new word costs a pass over all of them."""
        paths = tuple(self._files.containing(word, language))
        self._record(Search(word, language, paths))
        return paths

    def module(self, path: str) -> PythonModule:
        """A Python file; else UnreadableFileError. What is taken from another file must come by `symbol`."""
        if path not in self._modules:
            try:
                self._modules[path] = self._recent_module(path)
            except UnreadableFileError:
                self._record(Content(path, self._files.digest(path)))
                raise
        return self._modules[path][0]

    def symbol(self, module: PythonModule, name: str) -> Symbol:
        self._record(Global(module.path, self._modules[module.path][1], name))
        return module.symbol(name)

    def locate(self, name: ImportedName) -> Located | None:
        if name.is_never_in_project:
            return None

        def find() -> Located | None:
            located = locate(name, self._files)
            self._record(Import(name, located))
            return located

        return self.memo(name, find)

    def exported(self, path: str, name: str) -> str | None:
        """What another file's reading said that a name of its own stands for."""
        value = self._exports.get(path, {}).get(name)
        self._record(Exported(path, name, value))
        return value

    def class_attribute(self, name: str) -> Sequence[str]:
        """The strings that the project's Python classes give to an attribute, sorted."""

        def find() -> Sequence[str]:
            self._record(found := class_attribute(name, self._files))
            return found.values

        return self.memo(("class attribute", name), find)

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, once for each key. Every caller depends on the questions that it asked."""
        if key not in self._memo:
            depth = len(self._recordings)
            self._recordings.append(asked := set[Dependency]())
            try:
                self._memo[key] = compute(), asked
            finally:
                # A RecursionError can keep inner recordings from closing.
                asked.update(*self._recordings[depth + 1 :])
                del self._recordings[depth:]
                self._recordings[-1] |= asked
        value: T = self._memo[key][0]
        self._recordings[-1] |= self._memo[key][1]
        return value

    def _record(self, dependency: Dependency) -> None:
        self._recordings[-1].add(dependency)

    def _decoded(self, path: str, language: Language) -> tuple[str, str]:
        try:
            content = self._files.content(path)
            return decoded(content, language), cache.digest(content)
        except UnreadableFileError:
            self._record(Content(path, self._files.digest(path)))
            raise

    def _parse(self, path: str) -> tuple[PythonModule, str]:
        text, digest = self._decoded(path, "python")
        return parsed_module(path, text), digest
