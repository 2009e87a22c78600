"""Imported names, and the project's files that they lead to."""

import posixpath
import sys
from collections.abc import Iterator

from msgspec import Struct

from opreg.index.files import FileIndex

_DEEPEST_MODULE = 32
_NEVER_IN_PROJECT = sys.stdlib_module_names | {"typing_extensions"}
# opreg has its own model of these, which holds even where the project is PyTorch itself.
_MODELLED = {"library", "_library", "_custom_op", "_C", "ops", "_ops", "types", "Tag", "DispatchKey"}


class ImportedName(Struct, frozen=True, array_like=True, gc=False):
    """A dotted name that starts at an import or a builtin. Nothing has been looked up yet."""

    dotted: str
    folder: str = ""
    """That of the importing file, or the one that a relative import starts from."""
    relative: bool = False
    search_path: tuple[str, ...] | None = None
    """If the importing file edits `sys.path`, the folder names that it spells there."""

    def child(self, attribute: str) -> "ImportedName":
        return ImportedName(
            f"{self.dotted}.{attribute}".lstrip("."), self.folder, self.relative, self.search_path
        )

    @property
    def last(self) -> str:
        return self.dotted.rpartition(".")[2]

    def is_called(self, qualified: str) -> bool:
        if self.relative:
            return f".{self.folder.replace('/', '.')}.{self.dotted}".endswith(f".{qualified}")
        return self.dotted == qualified

    @property
    def is_never_in_project(self) -> bool:
        first, *others = self.dotted.split(".")
        is_pytorch_api = first == "torch" and (len(others) < 2 or others[0] in _MODELLED)
        return not self.relative and (first in _NEVER_IN_PROJECT or is_pytorch_api)


class Located(Struct, frozen=True, array_like=True, gc=False):
    """The module that holds an imported name."""

    path: str
    attributes: tuple[str, ...]
    """Those that lead from the module to the name."""


def imported_module(
    importer: str, module: str, level: int, search_path: tuple[str, ...] | None
) -> ImportedName:
    folder = posixpath.dirname(importer)
    if level > 1:
        folder = posixpath.normpath(posixpath.join(folder, *[".."] * (level - 1)))
    return ImportedName(module, "" if folder == "." else folder, level > 0, search_path)


def locate(name: ImportedName, files: FileIndex) -> Located | None:
    """The last part of the name is taken for an attribute, and not for a module."""
    return files.derived(name, lambda: _locate(name, files))


def _locate(name: ImportedName, files: FileIndex) -> Located | None:
    parts = name.dotted.split(".")
    if name.relative:
        return _under(name.folder, parts, 0, files)
    for length in range(min(len(parts) - 1, _DEEPEST_MODULE), 0, -1):
        for suffix in _files_of(parts[:length]):
            if path := _nearest(suffix, name, length, files):
                return Located(path, tuple(parts[length:]))
    # A checkout, or a folder that `package_dir` names, is installed under a name that no folder has.
    found = (_under(folder, parts[1:], 1, files) for folder in _renamed_packages(name.folder, files))
    return next(filter(None, found), None) or _in_a_renamed_folder(parts[1:], files)


def _in_a_renamed_folder(parts: list[str], files: FileIndex) -> Located | None:
    """From outside such a package, only a module that defines the very name shows which folder is meant."""
    for length in range(min(len(parts) - 1, _DEEPEST_MODULE), 0, -1):
        suffix, attribute = f"{'/'.join(parts[:length])}.py", parts[length]
        paths = [p for p in files.ending_in(suffix) if _is_renamed(p.removesuffix(suffix).rstrip("/"), files)]
        if len(found := files.among(paths, f"\ndef {attribute}(")) == 1:
            return Located(found[0], tuple(parts[length:]))
    return None


def _is_renamed(folder: str, files: FileIndex) -> bool:
    """Whether it is an outermost package that no file imports under its own name."""
    is_outermost = posixpath.join(folder, "__init__.py") in files and (
        not folder or posixpath.join(posixpath.dirname(folder), "__init__.py") not in files
    )
    return is_outermost and not files.is_imported(folder)


def _files_of(module: list[str]) -> list[str]:
    stem = "/".join(module)
    return [f"{stem}/__init__.py", f"{stem}.py"] if module else ["__init__.py"]


def _under(folder: str, parts: list[str], fewest: int, files: FileIndex) -> Located | None:
    for length in range(min(len(parts) - 1, _DEEPEST_MODULE), fewest - 1, -1):
        for suffix in _files_of(parts[:length]):
            if (path := posixpath.join(folder, suffix)) in files:
                return Located(path, tuple(parts[length:]))
    return None


def _nearest(suffix: str, name: ImportedName, length: int, files: FileIndex) -> str | None:
    paths = list(files.ending_in(suffix))
    if length == 1 and name.search_path is None:
        # `import utils` does not mean the `utils` of some package.
        paths = [
            path
            for path in paths
            if path == suffix
            or path.removesuffix(suffix) + "__init__.py" not in files
            or _is_meant_beside(path, suffix, name, files)
        ]
    if len(paths) < 2:
        return paths[0] if paths else None
    folder = f"{name.folder}/"

    def nearness(path: str) -> tuple[bool, int, int]:
        is_spelled = posixpath.basename(path.removesuffix(suffix).rstrip("/")) in (name.search_path or ())
        return is_spelled, len(posixpath.commonprefix([path, folder])), -len(path)

    return max(paths, key=nearness)


def _is_meant_beside(path: str, suffix: str, name: ImportedName, files: FileIndex) -> bool:
    """A neighbour that defines the very name is meant: another file has put their folder on `sys.path`.

    One that imports the name too only wraps the package that it is named after.
    """
    module, attribute, *_ = name.dotted.split(".")
    if path != posixpath.join(name.folder, suffix) or not files.among([path], f"def {attribute}("):
        return False
    return not files.among([path], f"from {module} ", f"from {module}.", f"import {module}")


def _renamed_packages(folder: str, files: FileIndex) -> Iterator[str]:
    """The roots and outermost packages around a folder that no file imports under their own name."""
    while True:
        parent = posixpath.dirname(folder)
        if _is_renamed(folder, files) or (folder in files.roots and not files.is_imported(folder)):
            yield folder
        if parent == folder:
            return
        folder = parent
