"""A project in a process of its own, so that reading it never keeps an editor waiting."""

import asyncio
import gc
import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ctypes import c_bool
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Literal

from opreg.analysis.inputs import Progress
from opreg.analysis.request import Request
from opreg.analysis.spawning import safe_imports
from opreg.diagnostics import OpregError
from opreg.interruption import Interrupted

Question = Literal["check", "check_early", "index", "callers"]
"""The methods of `Project`."""

_IDLE_SECONDS = 0.5
_OBJECTS_FOR_A_PAUSE = 50_000
"""Collecting all garbage is slow. It is done when nobody waits, once there are so many more objects."""
_OBJECTS_AT_MOST = 500_000


class Background:
    """Asks one question at a time. If the process ends, the next question starts another."""

    def __init__(self, request: Request, folder: str, progress: Progress) -> None:
        self._request, self._folder, self._progress = request, folder, progress
        self._thread = ThreadPoolExecutor(1)
        self._is_outdated = multiprocessing.RawValue(c_bool)
        self._running: tuple[BaseProcess, Connection] | None = None

    async def ask(self, question: Question, *arguments: object) -> Any:
        """The answer; else OpregError, or Interrupted while `set_outdated` holds."""
        loop = asyncio.get_running_loop()
        _, connection = self._running = self._running or self._start()
        try:
            kind, value = await loop.run_in_executor(
                self._thread, self._exchange, loop, connection, question, arguments
            )
        except (EOFError, OSError):
            if self._running and self._running[1] is connection:
                self._stop()
            raise OpregError(
                "the process that reads the project has ended; the next edit starts another"
            ) from None
        if kind == "interrupted":
            raise Interrupted
        if kind == "failure":
            raise OpregError(value)
        return value

    def forget_if_ended(self) -> None:
        """So that the next question starts another process, and is not lost on one that ended while idle."""
        if self._running and not self._running[0].is_alive():
            self._stop()

    def set_outdated(self, is_outdated: bool) -> None:
        """The other process sees it in the midst of its work."""
        self._is_outdated.value = is_outdated

    def close(self) -> None:
        self._stop()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _start(self) -> tuple[BaseProcess, Connection]:
        # A fork would inherit the locks of the threads that talk to the editor.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(
            target=_serve, args=(theirs, self._request, self._folder, self._is_outdated)
        )
        with safe_imports():
            process.start()
        theirs.close()
        return process, ours

    def _stop(self) -> None:
        if self._running:
            self._running[0].kill()
            self._running[0].join()
            self._running = None

    def _exchange(
        self, loop: asyncio.AbstractEventLoop, connection: Connection, *message: object
    ) -> tuple[str, Any]:
        connection.send(message)
        while True:
            kind, value = connection.recv()
            if kind != "progress":
                return kind, value
            loop.call_soon_threadsafe(self._progress, *value)


def _serve(connection: Connection, request: Request, folder: str, is_outdated: c_bool) -> None:
    from opreg.editor.project import Project

    # The standard streams are the editor's, and neither this process nor Git may touch them.
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(_OBJECTS_AT_MOST, 0, 0)
    project = Project(
        request, folder, lambda *counts: connection.send(("progress", counts)), lambda: is_outdated.value
    )
    growth = 0
    with suppress(EOFError, OSError):
        while True:
            kind, value = _answer(project, *connection.recv())
            connection.send((kind, value))
            if kind == "interrupted":
                continue  # An edit waits.
            # Most of a check's cycles die with it, and collecting only the new objects is quick.
            growth += max(0, gc.get_count()[0] - gc.collect(0))
            if is_idle := not connection.poll(_IDLE_SECONDS):
                project.write_cache()
            if growth > (_OBJECTS_FOR_A_PAUSE if is_idle else _OBJECTS_AT_MOST):
                growth = 0
                gc.collect()


def _answer(project: object, question: Question, arguments: tuple[object, ...]) -> tuple[str, object]:
    try:
        return "answer", getattr(project, question)(*arguments)
    except Interrupted:
        return "interrupted", None
    except Exception as error:
        return "failure", described(error)


def described(error: Exception) -> str:
    if isinstance(error, OpregError):
        return "; ".join(filter(None, [error.message, error.help]))
    return f"internal error: {type(error).__name__}: {error}; please report it"
