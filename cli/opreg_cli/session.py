"""Where a command gets its analysis."""

from typing import Any

from opreg.analysis.core import Analysis
from opreg.analysis.inputs import InternalError, Progress
from opreg.analysis.request import Request
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.project import remembered
from opreg.source.store import FileStore
from opreg_cli import output
from opreg_cli.progress import progress_line


class Session:
    """One run of the program. The shell's subclass keeps its analysis between commands."""

    def __init__(self) -> None:
        self.store = FileStore()
        self.other_internal_errors: list[InternalError] = []
        """Those that the present command met outside what it opened."""
        self._opened: list[Analysis] = []

    def context_settings(self) -> dict[str, Any]:
        """For click's context."""
        return {"obj": self}

    def open(self, request: Request, **options: Any) -> Analysis:
        """As requested; `options` are those of `Analysis`."""
        with progress_line() as progress:
            analysis = self.analyse(request, progress, **options)
        self._opened.append(analysis)
        return analysis

    def analyse(self, request: Request, progress: Progress | None = None, **options: Any) -> Analysis:
        """As `open`, and prints nothing."""
        return Analysis(request, self.store, progress, **options)

    def or_loaded(self, request: Request) -> Request:
        """With no inputs of its own, those of the last `load`."""
        return request.or_remembered(self.store)

    def open_to_lint(self, request: Request) -> Analysis:
        """Never with what `load` remembered, so that CI is reproducible."""
        return self.open(request, default_inputs=(".",))

    def query(self, request: Request, **options: Any) -> tuple[Analysis, Dispatcher]:
        """For a question: with what `load` remembered if no inputs are named, and the notices shown."""
        analysis = self.open(self.or_loaded(request), **options)
        dispatcher = analysis.dispatcher
        output.notices(analysis.query_notices)
        return analysis, dispatcher

    def take_internal_errors(self) -> list[InternalError]:
        """Those of the command that has just ended."""
        errors = {*self.other_internal_errors, *(e for each in self._opened for e in each.internal_errors)}
        self.other_internal_errors.clear()
        self._opened.clear()
        return sorted(errors)

    def remember(self, request: Request) -> None:
        request.remember(self.store)

    def forget(self) -> tuple[str, ...] | None:
        """The inputs that were remembered, if anything was."""
        forgotten = remembered.forget(self.store)
        return None if forgotten is None else forgotten.inputs
