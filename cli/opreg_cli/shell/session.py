"""What the shell keeps between commands."""

import copy
import os
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from opreg.analysis.live import LiveProject
from opreg.analysis.project import Progress, Project, Request
from opreg.whatif import Edit
from opreg_cli import output
from opreg_cli.session import Session, progress_bar

_INHERIT_INPUTS = ("load", "lint", "export")
"""The other commands ask `query`, or name their inputs themselves."""


class ShellSession(Session):
    """Each command looks at the files anew, and loads them again only if they have changed."""

    def __init__(self, request: Request, is_interactive: bool) -> None:
        self.is_interactive = is_interactive
        self.edits: list[Edit] = []
        self._flags = replace(request, inputs=())
        """Those of `opreg shell` itself, which hold for every command."""
        self._loaded = _absolute(request.or_remembered())
        self._last: LiveProject | None = None
        self._has_changed = False
        self._saved: tuple[str, list[Edit]] = "", []
        """The file of the last `save`, and the edits in it."""

    def context_settings(self) -> dict[str, Any]:
        defaults = {
            **{name: {"inputs": self._loaded.inputs} for name in _INHERIT_INPUTS},
            "diff": {"torch": self._flags.torch},
        }
        return {**super().context_settings(), "default_map": defaults}

    def or_loaded(self, request: Request) -> Request:
        return request if request.inputs else replace(request, inputs=self._loaded.inputs)

    def open(self, request: Request, **options: Any) -> Project:
        project = super().open(request, **options)
        self._tell_of_changes()
        return project

    def project(self, request: Request, progress: Progress | None = None, **options: Any) -> Project:
        if not options.get("use_configured_sources", True):
            # A side of a comparison has the edits only if it names the loaded inputs.
            is_loaded = request.inputs and _absolute(request).inputs == self._loaded.inputs
            return LiveProject(request, progress, self.edits if is_loaded else (), **options)
        project = self._live(request, progress, self.edits, **options)
        saved = self._saved_in(project)
        return self._live(request, progress, self.edits[saved:], **options) if saved else project

    def open_to_lint(self, request: Request) -> Project:
        return self.open(request) if self.edits else super().open_to_lint(request)

    def with_edits(self, edits: Sequence[Edit]) -> LiveProject:
        with progress_bar() as progress:
            project = self._live(self._loaded, progress, edits)
        self._tell_of_changes()
        return project

    def without_edits(self) -> "ShellSession":
        other = copy.copy(self)
        other.edits = []
        return other

    def note_saved(self, path: str) -> None:
        self._saved = path, list(self.edits)
        self._drop_saved_edits()

    def remember(self, request: Request) -> None:
        self._loaded = _absolute(self._with_options(request))
        self._drop_saved_edits()
        super().remember(self._loaded)

    def forget(self) -> tuple[str, ...] | None:
        inputs, self._loaded = self._loaded.inputs, self._flags
        forgotten = super().forget()
        return inputs or forgotten

    def _live(
        self, request: Request, progress: Progress | None, edits: Sequence[Edit], **options: Any
    ) -> LiveProject:
        project = LiveProject(self._with_options(request), progress, edits, **options)
        if last := self._last:
            project.reuse(last)
            is_same = last.request == project.request and last.inputs == project.inputs
            self._has_changed |= is_same and last.inputs_identity != project.inputs_identity
        self._last = project
        return project

    def _saved_in(self, project: LiveProject) -> int:
        """How many of the edits it has already, as it reads the file that they were saved to."""
        path, saved = self._saved
        return len(saved) if saved and self.edits[: len(saved)] == saved and project.reads(path) else 0

    def _drop_saved_edits(self) -> None:
        if self.edits and (saved := self._saved_in(self.with_edits([]))):
            output.notices([f"{self._saved[0]} is among the inputs, so it now stands in for the saved edits"])
            self.edits, self._saved = self.edits[saved:], ("", [])

    def _tell_of_changes(self) -> None:
        """Not where they are noticed, which can be in the middle of completing a word."""
        if self._has_changed:
            output.notices(["the inputs have changed, and were read again"])
        self._has_changed = False

    def _with_options(self, request: Request) -> Request:
        """The options of the last `load` go with its inputs."""
        given = self._loaded if request.inputs == self._loaded.inputs else self._flags
        return replace(
            request,
            torch=request.torch or given.torch,
            builtins=request.builtins and given.builtins,
            target=request.target or given.target,
            config=request.config or given.config,
        )


def _absolute(request: Request) -> Request:
    return replace(request, inputs=tuple(map(os.path.abspath, request.inputs)))
