"""Where a command gets its project."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opreg.analysis.project import Progress, Project, Request
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.project import remembered
from opreg_cli import output


class Session:
    """One run of the program. The shell's subclass keeps its project between commands."""

    def context_settings(self) -> dict[str, Any]:
        """For click's context."""
        return {"obj": self}

    def open(self, request: Request, **options: Any) -> Project:
        """The project as requested; `options` are those of `Project`."""
        with progress_bar() as progress:
            return self.project(request, progress, **options)

    def project(self, request: Request, progress: Progress | None = None, **options: Any) -> Project:
        """As `open`, and prints nothing."""
        return Project(request, progress, **options)

    def or_loaded(self, request: Request) -> Request:
        """With no inputs of its own, those of the last `load`."""
        return request.or_remembered()

    def open_to_lint(self, request: Request) -> Project:
        """Never with what `load` remembered, so that CI is reproducible."""
        return self.open(request, default_inputs=(".",))

    def query(self, request: Request) -> tuple[Project, Dispatcher]:
        """For a question: with what `load` remembered if no inputs are named, and the notices shown."""
        project = self.open(self.or_loaded(request))
        dispatcher = project.dispatcher
        output.notices(project.notices)
        return project, dispatcher

    def remember(self, request: Request) -> None:
        request.remember()

    def forget(self) -> tuple[str, ...] | None:
        """The inputs that were remembered, if anything was."""
        forgotten = remembered.forget()
        return None if forgotten is None else forgotten.inputs


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from opreg_cli.progress import DelayedBar

    bar = DelayedBar()
    try:
        yield bar.update
    finally:
        bar.close()
