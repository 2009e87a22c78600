"""Where a command gets its project."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opreg.dispatcher.dispatcher import Dispatcher
from opreg.workspace import remembered
from opreg.workspace.project import Progress, Project, Request
from opreg_cli import output


class Session:
    """One run of the program. The shell's subclass keeps its project between commands."""

    def open(self, request: Request, **options: Any) -> Project:
        """The project as requested; `options` are those of `Project`."""
        with _progress_bar() as progress:
            return Project(request, progress, **options)

    def open_to_lint(self, request: Request) -> Project:
        """Never with what `load` remembered, so that CI is reproducible."""
        return self.open(request, default_inputs=(".",))

    def query(self, request: Request) -> tuple[Project, Dispatcher]:
        """For a question: with what `load` remembered if no inputs are named, and the notices shown."""
        project = self.open(request.or_remembered())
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
def _progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from opreg_cli.progress import DelayedBar

    bar = DelayedBar()
    try:
        yield bar.update
    finally:
        bar.close()
