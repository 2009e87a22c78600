"""Where Python code loads compiled code, which may register anything."""

import re
from collections.abc import Sequence

from opreg import cache
from opreg.diagnostics import Location
from opreg.project.config import Config
from opreg.project.walk import find_files
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError

_COMMENT = re.compile(rb"#.*")
_LOADS_BINARY = re.compile(
    rb"(?:load_library|load_inline|LoadLibrary|cpp_extension\.load)\(|cpp_extension import [\w, ]*\bload\b"
)
_IMPORTS_PRIVATE = re.compile(
    rb"(?:from \.+(?: import )?|(?:import|from) (?!torch\b)[\w.]+(?:\.| import )(?=_C(?:\b|_[a-z])))"
    rb"(_[^\W_]\w*)"
)


def first_load_of_a_binary(store: FileStore, inputs: Sequence[str], config: Config) -> Location | None:
    python = [file for file in find_files(store, inputs, config)[0] if file.kind == "python"]
    key = ("binary", store.key, python)
    found = cache.fetch(key, tuple[Location | None])
    if found is None:
        modules = {part for file in python for part in file.absolute.removesuffix(".py").split("/")}
        found = (next(filter(None, (_loading_in(store, file.path, modules) for file in python)), None),)
        if all(file.stamp for file in python):
            cache.store(key, found)
    return found[0]


def _loading_in(store: FileStore, path: str, modules: set[str]) -> Location | None:
    """A call that loads a library, or the import of a private module that has no Python source."""
    try:
        code = _COMMENT.sub(b"", store.read_source(path))
    except UnreadableFileError:
        return None
    imports = (each for each in _IMPORTS_PRIVATE.finditer(code) if each[1].decode() not in modules)
    match = next(imports, None) or _LOADS_BINARY.search(code)
    return Location(path, code.count(b"\n", 0, match.start()) + 1, 1) if match else None
