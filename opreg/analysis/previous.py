"""The older version of the inputs that `lint --against` compares with."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from opreg import cache
from opreg.analysis.project import Project
from opreg.analysis.units import input_units
from opreg.diagnostics import Diagnostic, InputError, Location
from opreg.loader import Build, load
from opreg.model.declarations import InputFile
from opreg.source import git, kinds
from opreg.source.files import read_bytes, shown_path

Rename = Callable[[Diagnostic], Diagnostic]
"""Spells the older version's paths for the user."""

_GUIDES_THE_WALK = (".gitignore", "pyproject.toml")


def has_something_to_check(project: Project) -> bool:
    return bool(project.registries or (project.sources and project.sources.file_count))


def previous_version(project: Project, against: str) -> "OlderCopy | OlderRevision":
    """An existing path beats a revision."""
    return OlderCopy(project, against) if os.path.exists(against) else OlderRevision(project, against)


class OlderCopy:
    def __init__(self, project: Project, path: str) -> None:
        self._project, self._path = project, path
        self._older = _opened(project, (path,), project.request.config)
        if not has_something_to_check(self._older):
            raise InputError(f"there is nothing to compare with in {path}")
        self.identity = self._older.identity

    def loaded(self) -> tuple[Build, Rename]:
        roots = [*self._project.inputs, "."]
        return _loaded(
            self._project, _units_of(self._older), self._path, roots
        ), lambda diagnostic: diagnostic


class _Read(Struct, frozen=True):
    folder: str
    """Where the files were while they were read, which their locations still say."""
    units: list[InputFile]


class OlderRevision:
    """The same inputs at a Git revision, read with today's settings."""

    def __init__(self, project: Project, revision: str) -> None:
        first = next(iter(project.inputs), ".")
        repository = git.repository_around(first)
        if repository is None:
            raise InputError(f"there is no {revision}, and {first} is in no Git repository")
        tree = git.tree_of(repository, revision)
        if tree is None:
            help = "a shallow clone has few revisions: `git fetch` this one first"
            raise InputError(f"{revision!r} is neither an existing path nor a Git revision", help=help)
        self._project, self._revision, self._repository, self._tree = project, revision, repository, tree
        self._key = (
            "revision",
            tree,
            os.getcwd(),
            project.inputs,
            project.request.target,
            repr(project.config),
        )
        self.identity: object = revision, self._key

    def loaded(self) -> tuple[Build, Rename]:
        read = cache.fetch(self._key, _Read)
        if read is None:
            read = self._read()
            cache.store(self._key, read)
        older = _loaded(self._project, read.units, read.folder, [str(self._repository)])
        return older, lambda diagnostic: _renamed(diagnostic, f"{read.folder}/", f"{self._revision}:")

    def _read(self) -> _Read:
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="opreg-") as name:
            folder = Path(name).resolve()
            git.copy_tree(self._repository, self._tree, folder, _is_read)
            # It marks the project's root, where the search for headers and modules ends.
            (folder / ".git").mkdir(exist_ok=True)
            copies = (self._copy_of(path, folder) for path in self._project.inputs)
            inputs = tuple(str(copy) for copy in copies if copy and copy.exists())
            units = _units_of(_opened(self._project, inputs, self._config_in(folder))) if inputs else []
            return _Read(shown_path(folder), units)

    def _copy_of(self, path: str | Path, folder: Path) -> Path | None:
        """What lies outside the repository has no older version."""
        absolute = Path(os.path.abspath(path))
        is_inside = absolute.is_relative_to(self._repository)
        return folder / absolute.relative_to(self._repository) if is_inside else None

    def _config_in(self, folder: Path) -> str | None:
        """A copy of today's settings, so that their patterns hold for the older files."""
        if (path := self._project.config.path) is None:
            return None
        copy = self._copy_of(path, folder)
        if copy is None or not copy.resolve().is_relative_to(folder):
            return str(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(read_bytes(path))
        return str(copy)


def _opened(project: Project, inputs: tuple[str, ...], config: str | None) -> Project:
    """Whatever base the older files name is overruled, and so need not exist."""
    return Project(replace(project.request, inputs=inputs, torch=project.base_choice.path, config=config))


def _units_of(older: Project) -> list[InputFile]:
    return input_units(older.registries, older.sources)[0]


def _loaded(project: Project, units: Iterable[InputFile], old_root: str, roots: list[str]) -> Build:
    """On today's base, so that every difference is the inputs' own.

    Each unit goes by the path of today's file, by which rules pair the defs of different builds.
    """
    current = {unit.path for unit in project.loaded.files}

    def paired(unit: InputFile) -> InputFile:
        paths = (shown_path(os.path.join(root, os.path.relpath(unit.path, old_root))) for root in roots)
        return replace(unit, path=next((path for path in paths if path in current), unit.path))

    external, is_exact = project.config.external_namespaces, project.base_choice.is_exact
    return load(project.base, list(map(paired, units)), external, exact_base=is_exact)


def _is_read(name: str) -> bool:
    return kinds.kind_of(name) is not None or name in _GUIDES_THE_WALK


def _renamed(diagnostic: Diagnostic, old: str, new: str) -> Diagnostic:
    def moved(location: Location) -> Location:
        return replace(location, path=location.path.replace(old, new))

    return replace(
        diagnostic,
        message=diagnostic.message.replace(old, new),
        location=moved(diagnostic.location),
        related=tuple(replace(each, location=moved(each.location)) for each in diagnostic.related),
    )
