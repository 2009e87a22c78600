"""Finds Python modules in folders, as an import would. It needs no index of the project, and runs nothing."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.index.python.imports import ImportedName, Located
from opreg.index.python.module import PythonModule, parsed_module
from opreg.places.python_names import Resolver
from opreg.places.records import OperatorPlaces, PythonReference
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError


class Modules(NamedTuple):
    store: FileStore
    is_file: Callable[[str], bool]
    text: Callable[[str], str]
    """An editor has its own of these two."""

    def parsed(self, path: str) -> PythonModule | None:
        try:
            return parsed_module(path, self.text(path))
        except UnreadableFileError:
            return None

    def resolver(self, search_path: Callable[[ImportedName], Iterable[str]]) -> Resolver:
        def locate(name: ImportedName) -> Located | None:
            folders = [name.folder] if name.relative else search_path(name)
            return next((each for folder in folders for each in self._holders(folder, name)), None)

        return Resolver(self.parsed, locate)

    def import_roots(self, folders: Iterable[str]) -> Iterator[str]:
        """These folders and those above them, but for packages."""
        above = dict.fromkeys(chain.from_iterable(map(self.store.upwards, folders)))
        return (each for each in above if not self.is_file(f"{each}/__init__.py"))

    def _holders(self, folder: str, name: ImportedName) -> Iterator[Located]:
        """The deepest module first."""
        parts = name.dotted.split(".")
        for length in reversed(range(0 if name.relative else 1, len(parts))):
            stem = "/".join([folder or ".", *parts[:length]])
            for path in [f"{stem}/__init__.py", f"{stem}.py"][: 2 if length else 1]:
                if self.is_file(path):
                    yield Located(self.store.shown(path), tuple(parts[length:]))


def with_python_functions(operator: OperatorPlaces, modules: Modules) -> OperatorPlaces:
    """Adds the function of each kernel that a registry names as `python:`."""
    kernels = (
        replace(each, function=function_of(each.python, modules)) if each.python else each
        for each in operator.kernels
    )
    return replace(operator, kernels=tuple(kernels))


def function_of(reference: PythonReference, modules: Modules) -> Location | None:
    """None unless one statement binds the name. The folders are those in which `opreg call` looks."""
    resolver = modules.resolver(lambda _: [reference.folder, *sys.path])
    found = list(resolver.imported(ImportedName(reference.name.replace(":", "."))))
    while len(found) == 1 and (binding := found[0]):
        if not binding.attributes:
            return binding.location
        found = binding.members()
    return None
