"""A project that outlives a command: its inputs as they are now, with the what-if edits on top."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from opreg import cache, whatif
from opreg.analysis.bases import base_identity
from opreg.analysis.project import Progress, Project, Request
from opreg.analysis.registry_files import Outline, Registry
from opreg.diagnostics import Diagnostic, counted
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.source.files import write_atomically
from opreg.whatif import Edit, SlotChange

if TYPE_CHECKING:
    from opreg.loader import Build
    from opreg.readers.registry import RegistryFile


class _EditsRegistry(Registry, frozen=True):
    content: bytes = b""

    def parsed(self) -> "RegistryFile":
        from opreg.readers import registry

        return registry.read(self.path, self.content)


class LiveProject(Project):
    """The edits are one more registry, which registers last."""

    def __init__(
        self, request: Request, progress: Progress | None, edits: Sequence[Edit], **options: Any
    ) -> None:
        super().__init__(request, progress, **options)
        self.edits = tuple(edits)
        self.inputs_identity = super().identity
        """The same with and without edits."""
        del self.identity
        self._notices_of_loading: list[str] = []
        if edits:
            content, outline = whatif.registry_content(edits), Outline(None, None, (), False)
            self.registries.append(
                _EditsRegistry(whatif.PATH, len(self.inputs), cache.digest(content), outline, content=content)
            )

    @property
    def title(self) -> str:
        return super().title + (f" + {counted(len(self.edits), 'edit')}" if self.edits else "")

    @cached_property
    def loaded(self) -> "Build":
        known = len(self.notices)
        loaded = super().loaded
        self._notices_of_loading = self.notices[known:]
        return loaded

    @cached_property
    def dispatcher(self) -> Dispatcher:
        if self.edits and not self.inputs:
            return Dispatcher(self.base, self.store_outcome().changes)
        return super().dispatcher

    def reads(self, path: str) -> bool:
        """Whether that file is one of its registries."""
        return os.path.realpath(path) in (os.path.realpath(each.path) for each in self.registries)

    def reuse(self, earlier: "LiveProject") -> None:
        """Takes over what `earlier` has in memory and is still true."""
        if (base_identity(earlier.base_choice), earlier.builtins) != (
            base_identity(self.base_choice),
            self.builtins,
        ):
            return
        self.base = earlier.base
        if earlier.identity == self.identity and "loaded" in vars(earlier):
            self.loaded, self._notices_of_loading = earlier.loaded, earlier._notices_of_loading
            self.notices += self._notices_of_loading


class Effects(Struct, frozen=True):
    slots: list[SlotChange]
    appeared: list[Diagnostic]
    resolved: list[Diagnostic]


def refusals(project: LiveProject) -> list[Diagnostic]:
    """Why PyTorch would refuse the last edit, if it would."""
    place = whatif.PATH, len(project.edits)
    return [
        each
        for each in project.loaded.diagnostics
        if each.severity == "error" and (each.location.path, each.location.line) == place
    ]


def effects(edit: Edit, before: LiveProject, after: LiveProject) -> Effects:
    """Of making the edit, or of undoing it."""
    old, new = _findings(before), _findings(after)
    return Effects(
        whatif.slot_changes(edit, before.loaded.dispatcher, after.loaded.dispatcher),
        appeared=[each for identity, each in new.items() if identity not in old],
        resolved=[each for identity, each in old.items() if identity not in new],
    )


def save(edits: Sequence[Edit], path: str) -> None:
    from opreg.writers.registry import write_registry

    text = write_registry("Saved from `opreg shell`.", {}, whatif.merged_libraries(edits))
    write_atomically(path, text.encode())


def _findings(project: LiveProject) -> dict[object, Diagnostic]:
    """By what they are about: one whose wording changes with the edit is still the same finding."""
    from opreg.analysis.lint_settings import LintFlags
    from opreg.analysis.linting import Linter
    from opreg.analysis.previous import has_something_to_check

    if not has_something_to_check(project):
        return {}
    diagnostics = Linter(project, LintFlags(use_baseline=False)).report().diagnostics
    return {(each.rule, each.location, each.operator): each for each in diagnostics}
