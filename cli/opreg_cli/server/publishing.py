"""Tells the editor what was found in one folder, and how far the first read has come."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from opreg.diagnostics import Diagnostic
from opreg.editor.buffers import Texts
from opreg.editor.records import Findings
from opreg_cli.server.positions import Positions

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}


def diagnostic(finding: Diagnostic, positions: Positions) -> types.Diagnostic:
    lines = [finding.message, *(f"assumes: {each}" for each in finding.assumptions)]
    return types.Diagnostic(
        positions.range(finding.location),
        "\n".join([*lines, f"help: {finding.help}"] if finding.help else lines),
        _SEVERITIES[finding.severity],
        code=finding.rule,
        source="opreg",
        related_information=[
            types.DiagnosticRelatedInformation(positions.location(each.location), each.message)
            for each in finding.related
            if positions.texts.exists(each.location.path)
        ],
    )


class Publisher:
    def __init__(
        self, server: LanguageServer, positions: Callable[[Texts], Positions], is_own: Callable[[str], bool]
    ) -> None:
        """`is_own` says whether a file, by its URI, is this folder's to report on."""
        self._server, self._positions, self._is_own = server, positions, is_own
        self._published: dict[str, tuple[list[Diagnostic], str | None]] = {}
        """By URI: the findings, and the buffer that they were for."""
        self._notices: list[str] = []
        self._problems: list[str] = []
        self._token: str | None = None
        self._last_percent = -1
        window = server.client_capabilities.window
        self._beginning = asyncio.create_task(self._begin()) if window and window.work_done_progress else None

    def checked(self, findings: Findings, texts: Texts) -> None:
        """An open file gets word of every change, even if it has no findings."""
        positions = self._positions(texts)
        buffers = {positions.uri(path): text for path, text in texts.buffers.items()}
        by_uri: dict[str, list[Diagnostic]] = {each: [] for each in (*buffers, *self._published)}
        for each in findings.diagnostics:
            by_uri.setdefault(positions.uri(each.location.path), []).append(each)
        for uri in filter(self._is_own, by_uri):
            state = by_uri[uri], buffers.get(uri)
            if state != self._published.get(uri):
                self._publish(uri, [diagnostic(each, positions) for each in by_uri[uri]])
            self._published[uri] = state
            if not by_uri[uri] and uri not in buffers:
                del self._published[uri]
        for text in (each for each in findings.notices if each not in self._notices):
            self._server.window_log_message(types.LogMessageParams(types.MessageType.Info, text))
        self._notices = findings.notices
        self._show(findings.problems)

    def failed(self, problem: str) -> None:
        self._show([problem])

    def withdraw(self) -> None:
        self.became_ready()
        for uri in self._published:
            self._publish(uri, [])

    def progressed(self, done: int, total: int) -> None:
        """The work comes in several rounds, so a share of one would tell nothing."""
        if self._token and (percent := 100 * done // max(total, 1)) != self._last_percent:
            self._last_percent = percent
            report = types.WorkDoneProgressReport(message=f"{done:,} of {total:,}")
            self._server.work_done_progress.report(self._token, report)

    def became_ready(self) -> None:
        if self._beginning:
            self._beginning.add_done_callback(lambda _: self._end())
            self._beginning = None

    async def _begin(self) -> None:
        token, progress = str(uuid4()), self._server.work_done_progress
        with suppress(JsonRpcException):
            await progress.create_async(token)
            progress.begin(token, types.WorkDoneProgressBegin("Reading the operators"))
            self._token = token

    def _end(self) -> None:
        if self._token:
            self._server.work_done_progress.end(self._token, types.WorkDoneProgressEnd())
            self._token = None

    def _show(self, problems: list[str]) -> None:
        """Each once, for as long as it lasts."""
        for text in (each for each in problems if each not in self._problems):
            self._server.window_show_message(
                types.ShowMessageParams(types.MessageType.Error, f"opreg: {text}")
            )
        self._problems = problems

    def _publish(self, uri: str, diagnostics: list[types.Diagnostic]) -> None:
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))
