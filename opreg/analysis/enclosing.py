"""The project around the inputs, which may define their operators. It is read only on demand."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from opreg.analysis.inputs import Inputs, InternalError
from opreg.model.imports import Binaries
from opreg.project.config import Config
from opreg.source.kinds import kind_of
from opreg.source.store import FileStore

if TYPE_CHECKING:
    from opreg.lint.inputs import EnclosingProject

_NATIVE_FOLDER = "csrc"
"""PyTorch's convention for the C++ sources that lie beside a package."""


class Consulted(Struct, frozen=True):
    """What an answer saw of the enclosing project."""

    fingerprint: str | None
    binaries: Binaries
    internal_errors: tuple[InternalError, ...]


class EnclosingReader:
    """Reads the enclosing project, and notes which answers depended on it."""

    def __init__(self, store: FileStore, inputs: Inputs, config: Config, targets: tuple[str, ...]) -> None:
        self._store, self._inputs, self._config, self._targets = store, inputs, config, targets
        self.consulted: list[Consulted] = []
        """An item for each time that an answer depended on it."""

    def read(self) -> EnclosingProject:
        from opreg.lint.inputs import EnclosingProject

        seen = self._consult()
        own = {file.path for file in self._inputs.files}
        around = self._whole.files if self._whole else []
        files = [file for file in around if file.path not in own]
        return EnclosingProject(files, seen.binaries)

    def is_still(self, seen: Consulted) -> bool:
        return self._consult() == seen

    def _consult(self) -> Consulted:
        whole = self._whole
        seen = Consulted(
            whole.fingerprint if whole else None, self._binaries, whole.internal_errors if whole else ()
        )
        self.consulted.append(seen)
        return seen

    @cached_property
    def _whole(self) -> Inputs | None:
        """The configured sources, else the projects around the inputs. None if the inputs are all of that."""
        store = self._store
        own = [store.absolute(path) for path in self._inputs.paths if kind_of(path) != "yaml"]
        if not own:
            return None
        places = [store.absolute(path) for path in self._config.sources] or _places_around(store, own)
        rest = [place for place in places if store.exists(place) and place not in own]
        return Inputs(store, rest, self._config, self._targets, with_registries=False) if rest else None

    @cached_property
    def _binaries(self) -> Binaries:
        return self._inputs.sources.binaries if self._inputs.sources else Binaries()


def _places_around(store: FileStore, paths: list[str]) -> list[str]:
    """A package that no marked folder holds may still have its native sources beside it."""
    from opreg.project.walk import projects_around

    roots = projects_around(store, paths)
    packages = [root for root in roots if store.exists(f"{root}/__init__.py")]
    return roots + [f"{os.path.dirname(package)}/{_NATIVE_FOLDER}" for package in packages]
