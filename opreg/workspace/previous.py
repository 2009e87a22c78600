"""The older version of the inputs that `lint --against` compares with."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from opreg.diagnostics import Diagnostic, InputError, Location
from opreg.loader import Loaded
from opreg.workspace import git
from opreg.workspace.files import read_bytes, shown_path
from opreg.workspace.project import Project
from opreg.workspace.sources import kinds

Rename = Callable[[Diagnostic], Diagnostic]
"""Spells the older version's paths for the user."""

_GUIDES_THE_WALK = (".gitignore", "pyproject.toml")


def previous_version(project: Project, against: str) -> "OlderCopy | OlderRevision":
    """An existing path beats a revision."""
    return OlderCopy(project, against) if os.path.exists(against) else OlderRevision(project, against)


class OlderCopy:
    def __init__(self, project: Project, path: str) -> None:
        self._older = _on_base_of(project, (path,), project.request.config)
        self.identity = self._older.identity

    @contextmanager
    def opened(self) -> Iterator[tuple[Loaded, Rename]]:
        yield self._older.loaded, lambda diagnostic: diagnostic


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
        self.identity: object = revision, tree, project.inputs, project.request.target, repr(project.config)

    @contextmanager
    def opened(self) -> Iterator[tuple[Loaded, Rename]]:
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="opreg-") as name:
            folder = Path(name).resolve()
            git.copy_tree(self._repository, self._tree, folder, _is_read)
            (folder / ".git").mkdir(exist_ok=True)
            inputs = tuple(
                filter(os.path.exists, (self._then(path, folder) for path in self._project.inputs))
            )
            older = _on_base_of(self._project, inputs or (f"{folder}/.git",), self._config_in(folder))
            prefix = shown_path(folder) + "/"
            yield older.loaded, lambda diagnostic: _renamed(diagnostic, prefix, f"{self._revision}:")

    def _then(self, path: str | Path, folder: Path) -> str:
        """What lies outside the repository has no older version."""
        absolute = Path(os.path.abspath(path))
        is_inside = absolute.is_relative_to(self._repository)
        return str(folder / absolute.relative_to(self._repository) if is_inside else absolute)

    def _config_in(self, folder: Path) -> str | None:
        """A copy of today's settings, so that their patterns hold for the older files."""
        if (path := self._project.config.path) is None:
            return None
        copy = Path(self._then(path, folder))
        if not copy.resolve().is_relative_to(folder):
            return str(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(read_bytes(path))
        return str(copy)


def _on_base_of(project: Project, inputs: tuple[str, ...], config: str | None) -> Project:
    """On one base, every difference is the inputs' own."""
    older = Project(replace(project.request, inputs=inputs, torch=project.base_choice.path, config=config))
    older.base_choice, older.builtins = project.base_choice, project.builtins
    return older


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
