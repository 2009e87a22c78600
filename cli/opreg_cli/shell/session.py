"""The session of the shell. Its `Workbench` keeps the loaded inputs and the edits between commands."""

import copy
from typing import Any

from msgspec.structs import replace

from opreg.analysis.core import Analysis
from opreg.analysis.inputs import Progress
from opreg.analysis.request import Request
from opreg.analysis.workbench import Workbench
from opreg_cli import output
from opreg_cli.session import Session

_INHERIT_INPUTS = ("load", "lint", "export")
"""The other commands ask `query`, or name their inputs themselves."""


class ShellSession(Session):
    def __init__(self, request: Request, is_interactive: bool) -> None:
        super().__init__()
        self.is_interactive = is_interactive
        self.bench = Workbench(request, self.store)

    def context_settings(self) -> dict[str, Any]:
        defaults = {
            **{name: {"inputs": self.bench.loaded.inputs} for name in _INHERIT_INPUTS},
            "diff": {"torch": self.bench.flags.torch},
        }
        return {**super().context_settings(), "default_map": defaults}

    def or_loaded(self, request: Request) -> Request:
        return request if request.inputs else replace(request, inputs=self.bench.loaded.inputs)

    def open(self, request: Request, **options: Any) -> Analysis:
        analysis = super().open(request, **options)
        output.notices(self.bench.take_notices())
        return analysis

    def analyse(self, request: Request, progress: Progress | None = None, **options: Any) -> Analysis:
        return self.bench.analyse(request, progress, **options)

    def open_to_lint(self, request: Request) -> Analysis:
        return self.open(request) if self.bench.edits else super().open_to_lint(request)

    def open_loaded(self) -> Analysis:
        """The loaded inputs, with the edits."""
        return self.open(self.bench.loaded)

    def without_edits(self) -> "ShellSession":
        other = copy.copy(self)
        other.bench = self.bench.without_edits()
        return other

    def remember(self, request: Request) -> None:
        self.bench.load(request)
        output.notices(self.bench.take_notices())
        super().remember(self.bench.loaded)

    def forget(self) -> tuple[str, ...] | None:
        inputs = self.bench.loaded.inputs
        self.bench.unload()
        forgotten = super().forget()
        return inputs or forgotten
