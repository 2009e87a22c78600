"""Keeps a folder's findings and its index up to date, and answers from the last of them meanwhile."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from opreg.analysis.request import Request
from opreg.diagnostics import Location, OpregError
from opreg.editor.background import Background, described
from opreg.editor.buffers import Buffers, Texts
from opreg.editor.navigation import Navigator
from opreg.editor.records import Findings, OperatorIndex
from opreg.interruption import Interrupted
from opreg.source.kinds import kind_of
from opreg.source.store import FileStore

_PATIENCE_SECONDS = 1.0
"""How long a question waits for an edit to be taken in. For the first read it waits twice that."""
_SHORTEST_PAUSE_SECONDS = 2.0
_PAUSE_OVER_WORK = 20
"""So that looking for changes takes a twentieth of a core at most."""
_TRUSTED_SECONDS = 10.0
"""Editors do not report every change. So an edit this long after a look at the disk is followed by one."""
_SETTINGS = (".toml", ".txt", ".in", ".cmake", ".json", ".cfg", ".gitignore", ".gitmodules")


class Listener(Protocol):
    def progressed(self, done: int, total: int) -> None: ...

    def checked(self, findings: Findings, texts: Texts) -> None: ...

    def failed(self, problem: str) -> None: ...

    def became_ready(self) -> None:
        """The first read has ended."""


class Workspace:
    def __init__(
        self,
        request: Request,
        folder: str,
        buffers: Callable[[], Buffers],
        listener: Listener,
        *,
        polls: bool,
    ) -> None:
        """With `polls` it looks for changes on disk by itself."""
        self.store = FileStore(folder)
        self.findings = Findings()
        self.navigator = Navigator(OperatorIndex(None, {}, {}))
        self._buffers, self._listener, self._polls = buffers, listener, polls
        self._checked: Buffers | None = None
        self._indexed: Buffers | None = None
        self._disk_may_differ, self._last_look = True, 0.0
        self._background = Background(request, folder, listener.progressed)
        self._is_stale, self._is_current, self._is_ready = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(self._follow())

    def changed(self, *, only_buffers: bool = False) -> None:
        self._disk_may_differ |= not only_buffers
        if only_buffers and self._is_ready.is_set():
            self._background.set_outdated(True)
        self._is_current.clear()
        self._is_stale.set()

    def may_depend_on(self, path: str) -> bool:
        """On a file or folder that has been made, changed or deleted."""
        is_read = kind_of(path) is not None or path.endswith(_SETTINGS)
        return "/.git/" not in path and (is_read or not self.store.is_file(path))

    def close(self) -> None:
        self._task.cancel()
        self._background.close()

    async def texts(self, *, is_urgent: bool = False) -> Texts:
        """The files as they are, after a short wait for the analysis; if urgent, only for the first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS * (1 if self._is_ready.is_set() else 2)):
                await (self._is_ready if is_urgent else self._is_current).wait()
        return Texts(self.store, self._buffers())

    def is_checked(self, texts: Texts) -> bool:
        """Whether the findings' positions and edits hold for these texts."""
        return self._checked == texts.buffers

    def is_indexed(self, texts: Texts, path: str) -> bool:
        return Texts(self.store, self._indexed or {}).text(path) == texts.text(path)

    async def callers(self, names: Sequence[str]) -> list[Location]:
        try:
            return list(await self._background.ask("callers", names)) if names else []
        except OpregError as error:
            self._listener.failed(described(error))
            self.changed()  # If the process has ended, the next one knows nothing yet.
            return []

    async def _follow(self) -> None:
        """An edit ends the analysis under way. Those that come meanwhile are taken in together."""
        buffers: Buffers = {}
        while True:
            is_looking = self._is_ready.is_set() and not self._is_stale.is_set()
            self._is_stale.clear()
            self._background.set_outdated(False)
            start, buffers, before = time.monotonic(), self._buffers(), buffers
            self._disk_may_differ |= buffers == before  # With nothing typed, it is there to look.
            try:
                with suppress(Interrupted):
                    await self._take_in(buffers)
            except Exception as error:  # Nobody awaits this task, so it would end in silence.
                self._checked = None
                self._listener.failed(described(error))
            if start > self._last_look + _TRUSTED_SECONDS:
                self._is_stale.set()
            if not self._is_stale.is_set():
                self._is_current.set()
            if not self._is_ready.is_set():
                self._is_ready.set()
                self._listener.became_ready()
            pause = max(_SHORTEST_PAUSE_SECONDS, _PAUSE_OVER_WORK * (time.monotonic() - start) * is_looking)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause if self._polls else None):
                    await self._is_stale.wait()

    async def _take_in(self, buffers: Buffers) -> None:
        """After an edit the findings are what is awaited. The first ones say that all is ready."""
        self._background.forget_if_ended()
        if looks_at_disk := self._disk_may_differ:
            self._disk_may_differ, self._last_look = False, time.monotonic()
        elif early := await self._background.ask("check_early", buffers):
            self._listener.checked(early, Texts(self.store, buffers))
        findings = await self._background.ask("check", buffers, looks_at_disk)
        is_first = self._indexed is None
        if is_first:
            await self._index(buffers)
        self.findings, self._checked = findings, buffers
        self._listener.checked(findings, Texts(self.store, buffers))
        if not (is_first or self._is_stale.is_set()):
            await self._index(buffers)

    async def _index(self, buffers: Buffers) -> None:
        self._indexed = self._indexed or {}  # If this fails, the next findings do not wait for it.
        if index := await self._background.ask("index"):
            self.navigator = self.navigator.on(index)
        self._indexed = buffers
