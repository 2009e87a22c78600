"""The functions of `os`, `glob` and `pathlib` with which a setup script finds its files."""

import posixpath
from collections.abc import Callable
from functools import partial
from typing import Any

from opreg.readers.builds.files import BuildFiles, joined
from opreg.readers.python.builtin_methods import call_method
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import Arguments, Native, PathText, Unknown, Value
from opreg.source.kinds import kind_of

_OF_TEXT: dict[str, Callable[..., Value]] = {
    "basename": posixpath.basename,
    "dirname": posixpath.dirname,
    "isabs": posixpath.isabs,
    "join": posixpath.join,
    "normpath": posixpath.normpath,
    "split": posixpath.split,
    "splitext": posixpath.splitext,
}


class Paths:
    """Relative paths start at the script's folder, where it runs."""

    def __init__(self, interpreter: Interpreter, files: BuildFiles, folder: str) -> None:
        self._interpreter = interpreter
        self.files = files
        self.folder = folder

    def absolute(self, path: str) -> str:
        return joined(self.folder, path)

    def natives(self) -> dict[str, Native]:
        functions: dict[str, Callable[..., Value]] = {
            **{f"os.path.{name}": function for name, function in _OF_TEXT.items()},
            "os.path.abspath": self.absolute,
            "os.path.realpath": self.absolute,
            "os.path.relpath": self._relative,
            "os.path.exists": partial(self._is, ("file", "folder")),
            "os.path.isfile": partial(self._is, ("file",)),
            "os.path.isdir": partial(self._is, ("folder",)),
            "os.fspath": str,
            "os.getcwd": lambda: self.folder,
            "os.listdir": self._names,
            "os.walk": self._walk,
            "glob.glob": self._glob,
            "glob.iglob": self._glob,
            "pathlib.Path": self._path,
            "pathlib.PurePath": self._path,
            "pathlib.Path.cwd": lambda: self._path(self.folder),
        }
        return {name: self._native(function) for name, function in functions.items()}

    def _native(self, function: Callable[..., Value]) -> Native:
        """Its result is unknown unless the arguments are known and fit."""

        def apply(names: list[str | None], *values: Any) -> Value:
            pairs = list(zip(names, values, strict=True))
            if not all(isinstance(value, bool if name == "recursive" else str) for name, value in pairs):
                return Unknown()
            try:
                return function(*values[: names.count(None)], **{name: v for name, v in pairs if name})
            except (TypeError, ValueError):
                return Unknown()

        def run(arguments: Arguments) -> Value:
            if arguments.rest:
                return Unknown()
            names = [*(None for _ in arguments.args), *arguments.kwargs]
            return self._interpreter.each_forced(arguments.values, partial(apply, names))

        return Native(run)

    def _inside(self, path: str) -> str:
        if not self.files.is_inside(absolute := self.absolute(path)):
            raise ValueError(path)
        return absolute

    def _is(self, types: tuple[str, ...], path: str) -> Value:
        """A missing path may be generated or lie in a submodule, so it is unknown, unless it is C++."""
        found = self.files.type_of(self._inside(path))
        return found in types if found or kind_of(path) == "c++" else Unknown()

    def _relative(self, path: str, start: str = ".") -> str:
        return posixpath.relpath(self.absolute(path), self.absolute(start))

    def _glob(self, pattern: str, recursive: bool = False) -> list[Value]:
        absolute = self._inside(pattern if recursive else pattern.replace("**", "*"))
        paths = self.files.glob(f"{absolute}/*" if absolute.endswith("/**") else absolute)
        self._interpreter.step(len(paths))
        # The results start as the pattern does.
        fixed = posixpath.dirname(pattern[: min(f"{pattern}*?[".find(char) for char in "*?[")])
        return [
            posixpath.join(fixed, self._relative(path, fixed))
            for path in paths
            if "/." not in path[len(self.folder) :]
        ]

    def _names(self, folder: str = ".") -> list[Value]:
        return [posixpath.basename(path) for path in self.files.glob(f"{self._inside(folder)}/*")]

    def _walk(self, top: str) -> list[Value]:
        rows: list[Value] = []
        for folder in self.files.glob(f"{self._inside(top)}/**"):
            paths = self.files.glob(f"{folder}/*")
            self._interpreter.step(len(paths))
            folders: list[Value] = [
                posixpath.basename(p) for p in paths if self.files.was_listed_as_folder(p)
            ]
            names: list[Value] = [
                posixpath.basename(p) for p in paths if not self.files.was_listed_as_folder(p)
            ]
            rows.append((top + folder[len(self.absolute(top)) :], folders, names))
        return rows

    def _path(self, *parts: str) -> PathText:
        path = PathText(posixpath.normpath(posixpath.join("", *parts)))
        path.member = partial(self._member, path)
        return path

    def _member(self, path: PathText, name: str) -> Value:
        stem, suffix = posixpath.splitext(posixpath.basename(path))
        values: dict[str, Value] = {"name": stem + suffix, "stem": stem, "suffix": suffix}
        if name in ("parent", "parents"):
            parents: list[Value] = [
                self._path(path.rsplit("/", n + 1)[0] or "/") for n in range(path.count("/"))
            ]
            parents += [] if path.startswith("/") else [self._path(".")]
            return parents[0] if name == "parent" else parents

        def matching(pattern: str) -> list[Value]:
            return [self._path(str(each)) for each in self._glob(posixpath.join(path, pattern), True)]

        methods: dict[str, Callable[..., Value]] = {
            "absolute": lambda: self._path(self.absolute(path)),
            "resolve": lambda: self._path(self.absolute(path)),
            "as_posix": lambda: str(path),
            "joinpath": partial(self._path, path),
            "relative_to": lambda start: self._path(self._relative(path, start)),
            "with_suffix": lambda other: self._path(path.removesuffix(suffix) + other),
            "exists": partial(self._is, ("file", "folder"), path),
            "is_file": partial(self._is, ("file",), path),
            "is_dir": partial(self._is, ("folder",), path),
            "iterdir": partial(matching, "*"),
            "glob": matching,
            "rglob": lambda pattern: matching(f"**/{pattern}"),
        }
        if name in methods:
            return self._native(methods[name])
        return values.get(name, Native(partial(call_method, self._interpreter, path, name)))
