"""The earlier contents of the files that outcomes depend on, compared with today's by their meaning."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial

from opreg import cache
from opreg.diagnostics import Location
from opreg.index import dependencies as on
from opreg.index.files import FileIndex
from opreg.index.python.edits import PythonEdit
from opreg.index.python.module import parsed_module
from opreg.model.bodies import KernelFunction
from opreg.readers.cpp.edits import BodyEdit, CodeEdit, is_spliced
from opreg.readers.cpp.includes import scanned
from opreg.readers.cpp.pasting import may_be_made_of, pieces_in
from opreg.readers.cpp.scanning import ScannedFile
from opreg.source.text import UnreadableFileError, decoded

Moves = dict[str, Callable[[Location], Location]]
"""For each file in which code has moved, where a location is now."""

_Edit = PythonEdit | CodeEdit


class Versions:
    def __init__(self, key: object, files: FileIndex) -> None:
        self._key, self._files = ("contents", key), files
        self._edits: dict[tuple[str, str, bool], _Edit | None] = {}
        self._mentions: dict[tuple[BodyEdit, str], bool] = {}
        self._unnamed_uses: dict[tuple[BodyEdit, frozenset[str]], bool] = {}
        self._scanned: dict[str, ScannedFile] = {}

    def save(self, paths: Mapping[str, str]) -> None:
        """Keeps these contents, each given by its digest with its file, and no others."""
        contents = {digest: self._contents[digest] for digest in paths.keys() & self._contents.keys()}
        for digest in paths.keys() - contents.keys():
            with suppress(UnreadableFileError):
                if cache.digest(content := self._files.content(paths[digest])) == digest:
                    contents[digest] = content
        cache.store(self._key, contents)

    def moves(
        self,
        outdated: Iterable[on.Dependency],
        others: Collection[on.Dependency],
        kernel: KernelFunction | None,
    ) -> Moves | None:
        """None unless the code behind the `outdated` dependencies of an outcome means what it did.

        `others` are all of its dependencies, and `kernel` is the function whose body it holds, if any.
        """
        names: dict[tuple[str, str], list[str]] = {}
        for each in outdated:
            if isinstance(each, on.CppCode | on.Global):
                names.setdefault((each.path, each.digest), []).extend(
                    [each.name] if isinstance(each, on.Global) else []
                )
        moves: Moves = {}
        for (path, digest), used in names.items():
            edit = self._edit(path, digest, for_bodies=kernel is not None)
            if edit is None or not (edit.keeps(used) if isinstance(edit, PythonEdit) else edit.keeps_code):
                return None
            if kernel and isinstance(edit, BodyEdit) and self._may_reach(edit, kernel, others):
                return None
            if edit.moves_anything:
                moves[path] = edit.moved
        return moves

    def _may_reach(self, edit: BodyEdit, kernel: KernelFunction, asked: Collection[on.Dependency]) -> bool:
        """Whether a kernel is among the edited functions, or the files that it has read may use one."""
        if not edit.functions:
            return False
        sought = [each.word for each in asked if isinstance(each, on.Search)]
        paths = frozenset(each.path for each in asked if isinstance(each, on.CppCode))
        if edit.touches(kernel, sought) or any(self._names(path, edit) for path in paths):
            return True
        if (edit, paths) not in self._unnamed_uses:
            holding = partial(self._holding, paths)
            pieces = pieces_in(holding)
            is_pasted = any(may_be_made_of(name, pieces) for name in edit.functions)
            self._unnamed_uses[edit, paths] = is_pasted or is_spliced(edit.path, holding)
        return self._unnamed_uses[edit, paths]

    def _names(self, path: str, edit: BodyEdit) -> bool:
        if (edit, path) not in self._mentions:
            self._mentions[edit, path] = any(map(edit.is_named_in, self._holding([path], edit.functions)))
        return self._mentions[edit, path]

    def _holding(self, paths: Iterable[str], words: Collection[str]) -> Iterator[ScannedFile]:
        for path in self._files.among(paths, *words):
            if path not in self._scanned:
                self._scanned[path] = scanned(path, decoded(self._files.content(path), "c++"))
            yield self._scanned[path]

    def _edit(self, path: str, digest: str, *, for_bodies: bool) -> _Edit | None:
        if (key := (path, digest, for_bodies)) not in self._edits:
            self._edits[key] = None
            with suppress(UnreadableFileError, RecursionError):
                # A file can be newer than its stamp says, and so than the digest that an outcome would get.
                content = self._files.content(path)
                if digest in self._contents and cache.digest(content) == self._files.digest(path):
                    self._edits[key] = _compared(path, (self._contents[digest], content), for_bodies)
        return self._edits[key]

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        return cache.fetch(self._key, dict[str, bytes]) or {}


def _compared(path: str, versions: Iterable[bytes], for_bodies: bool) -> _Edit:
    if path.endswith(".py"):
        return PythonEdit(*(parsed_module(path, decoded(each, "python")) for each in versions))
    return (BodyEdit if for_bodies else CodeEdit)(*(scanned(path, decoded(each, "c++")) for each in versions))
