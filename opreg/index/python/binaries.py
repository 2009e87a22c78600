"""Where Python code loads compiled code, which may register anything."""

import ast
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from opreg import cache
from opreg.diagnostics import Location
from opreg.index.files import FileIndex
from opreg.index.python.imports import ImportedName, locate
from opreg.index.python.module import PythonModule, module_of
from opreg.index.python.nodes import dotted_name
from opreg.model.imports import Binaries
from opreg.source.text import UnreadableFileError

_LOADERS = ("load_library", "load_inline", "LoadLibrary")
_BUILDER = "torch.utils.cpp_extension.load"
_ABSOLUTE_IMPORT = re.compile(rb"(?:import|from) (\w+)(?:[\w.]*\.| import )_")
_WORDS = (*_LOADERS, "cpp_extension", "._", "import _")


class _Seen(Struct):
    """What a file with this digest gave. Parsing them all again would be half the cost of an edit."""

    digest: str
    loads: list[Location] | None = None
    """The first, if any. None until it is asked for."""
    foreign: dict[str, Location] | None = None


def binaries_in(paths: Iterable[str], files: FileIndex) -> Binaries:
    modules = files.paths.module_names
    private = {path for word, path in files.imported.private if word not in modules}
    key = "binaries by file", files.store.key, sorted(files.roots), list(files.files)
    known = cache.fetch(key, dict[str, _Seen]) or {}

    def seen(path: str) -> _Seen:
        if path not in known or known[path].digest != files.digest(path):
            known[path] = _Seen(files.digest(path))
        return known[path]

    first, foreign = None, dict[str, Location]()
    for path in paths:
        with suppress(UnreadableFileError):
            if first is None and (path in private or files.among([path], *_LOADERS, "cpp_extension")):
                if (each := seen(path)).loads is None:
                    each.loads = list(islice(_loads_in(module_of(path, files), modules, files), 1))
                first = next(iter(each.loads), None)
            if path in private:
                if (each := seen(path)).foreign is None:
                    each.foreign = _foreign_in(path, modules, files)
                foreign = each.foreign | foreign
    cache.store(key, known)
    return Binaries(first, foreign)


def _foreign_in(path: str, modules: Container[str], files: FileIndex) -> dict[str, Location]:
    imports = _ABSOLUTE_IMPORT.findall(files.content(path))
    may_have = any(package.decode() not in modules and package != b"torch" for package in imports)
    return dict(_foreign_modules(module_of(path, files), modules)) if may_have else {}


def _foreign_modules(module: PythonModule, modules: Container[str]) -> Iterator[tuple[str, Location]]:
    for node in module.nodes_with(("._", "import _"), only_statements=True):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            for alias in node.names:
                package, *parts = f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".").split(".")
                if package not in modules and package != "torch":
                    yield from ((part, module.location(node)) for part in parts if _is_private(part))


def _loads_in(module: PythonModule, modules: Container[str], files: FileIndex) -> Iterator[Location]:
    for node in module.nodes_with(_WORDS):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = (
                [module.imported(each.name) for each in node.names] if isinstance(node, ast.Import) else []
            )
            if any(
                _is_compiled(name, modules, files) for name in names or dict(module.bound_by(node)).values()
            ):
                yield module.location(node)
        elif isinstance(node, ast.Call) and (parts := dotted_name(node.func)):
            meanings = (".".join([name.dotted, *parts[1:]]) for name in module.imports.get(parts[0], ()))
            if parts[-1] in _LOADERS or _BUILDER in meanings:
                yield module.location(node)


def _is_compiled(name: ImportedName, modules: Container[str], files: FileIndex) -> bool:
    """Its own package's private module, or by PyTorch's convention another package's `_C`."""
    parts = name.dotted.split(".")
    if name.dotted == _BUILDER:
        return True
    if name.relative:
        located = locate(name, files)
        is_absent = located is None or located.attributes[0] == parts[0]
        return _is_private(parts[0]) and parts[0] not in modules and is_absent
    return parts[0] != "torch" and any(
        part.partition("_C")[:2] == ("", "_C") and part[2:3] in ("", "_") and part not in modules
        for part in parts[1:]
    )


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.startswith("__")
