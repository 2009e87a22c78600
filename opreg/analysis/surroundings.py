"""What lies around the inputs and may define their operators. It is read only on demand."""

import os
import re
from functools import cached_property
from pathlib import Path

from opreg import cache
from opreg.analysis.project import Project
from opreg.analysis.sources import Gathered, gather
from opreg.diagnostics import Location
from opreg.lint.inputs import EnclosingProject
from opreg.project.walk import find_files, project_around
from opreg.source.text import UnreadableFileError, read_source

_NATIVE_FOLDER = "csrc"
_COMMENT = re.compile(rb"#.*")
_LOADS_BINARY = re.compile(
    rb"(?:load_library|load_inline|LoadLibrary|cpp_extension\.load)\(|cpp_extension import [\w, ]*\bload\b"
)
_IMPORTS_PRIVATE = re.compile(
    rb"(?:from \.+(?: import )?|(?:import|from) (?!torch\b)[\w.]+(?:\.| import )(?=_C(?:\b|_[a-z])))"
    rb"(_[^\W_]\w*)"
)


class Surroundings:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.were_consulted = False

    def outside(self) -> EnclosingProject:
        self.were_consulted = True
        inputs = {unit.path for unit in self._project.loaded.files}
        units = [unit for unit in self._whole.units() if unit.path not in inputs] if self._whole else []
        return EnclosingProject(units, None if self._project.loaded.inventory.has_cpp else self._loads_binary)

    def identity(self, *, has_cpp: bool) -> str:
        """Changes whenever `outside` does, for inputs with or without registrations in C++."""
        parts = self._whole and self._whole.fingerprint, None if has_cpp else self._loads_binary
        return cache.digest(ascii(parts).encode())

    @cached_property
    def _whole(self) -> Gathered | None:
        """The configured sources, else the projects around the inputs. None if the inputs are all of that."""
        project = self._project
        inputs = [
            Path(os.path.abspath(path)) for path in project.inputs if not path.endswith((".yaml", ".yml"))
        ]
        places = [Path(os.path.abspath(path)) for path in project.config.sources if inputs]
        places = places or [place for path in inputs for place in _places_around(path)]
        rest = [str(each) for each in dict.fromkeys(places) if each.exists() and each not in inputs]
        return gather(project.store, rest, project.config, project.request.target) if rest else None

    @cached_property
    def _loads_binary(self) -> Location | None:
        files, _ = find_files(self._project.store, self._project.inputs, self._project.config)
        python = [file for file in files if file.kind == "python"]
        modules = {part for file in python for part in file.absolute.removesuffix(".py").split("/")}
        return next(filter(None, (_loading_in(file.path, modules) for file in python)), None)


def _places_around(path: Path) -> list[Path]:
    """A package that no marked folder holds may still have its native sources beside it."""
    folder = path if path.is_dir() else path.parent
    root = project_around(folder)
    if root is None:
        return []
    return [root, root.parent / _NATIVE_FOLDER] if (root / "__init__.py").exists() else [root]


def _loading_in(path: str, modules: set[str]) -> Location | None:
    """A call that loads a library, or the import of a private module that has no Python source."""
    try:
        code = _COMMENT.sub(b"", read_source(path))
    except UnreadableFileError:
        return None
    imports = (each for each in _IMPORTS_PRIVATE.finditer(code) if each[1].decode() not in modules)
    match = next(imports, None) or _LOADS_BINARY.search(code)
    return Location(path, code.count(b"\n", 0, match.start()) + 1, 1) if match else None
