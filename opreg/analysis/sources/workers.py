"""Does jobs on all cores, once there are enough of them to pay for the processes."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import suppress
from itertools import groupby, islice
from multiprocessing.context import BaseContext
from typing import TypeVar

import msgspec

from opreg.analysis.sources.jobs import Job, Outcome, Settings, do
from opreg.analysis.spawning import safe_imports
from opreg.index.files import FileIndex
from opreg.index.provider import Exports, Provider
from opreg.memo import RARE_COLLECTION

_BYTES_FOR_A_WORKER = 150_000
"""So much source takes about as long to read as a process takes to start."""
_BYTES_FOR_A_BODY = 20_000
"""The same for one kernel's body, whatever the size of the file that registers it."""
_MAX_WORKERS = 16
_BODIES_IN_A_BATCH = 32
_NO_WORKER = BrokenExecutor, OSError, NotImplementedError
"""A system without semaphores refuses a pool, and a process can be killed."""

T = TypeVar("T")

_worker: tuple[Settings, Provider]
"""In a worker process, what its jobs share."""


class Workers:
    """A process pool that starts only when the jobs are large enough."""

    def __init__(self, files: FileIndex, settings: Settings) -> None:
        self._files = files
        self._settings = settings
        self._provider = Provider(files)
        self._pool: ProcessPoolExecutor | None = None

    def run(self, jobs: Sequence[tuple[Job, Exports]]) -> Iterator[tuple[Job, Outcome]]:
        """In any order. What no worker process does is done here."""
        left = dict(jobs)
        sizes = {job: self._files.size(job.path) for job in left}
        total = sum(_BYTES_FOR_A_BODY if job.kernel else size for job, size in sizes.items())
        with suppress(*_NO_WORKER), safe_imports():
            if len(left) > 1 and (pool := self._pool or self._start(total)):
                longest_first = sorted(left, key=sizes.__getitem__, reverse=True)
                batches = _batches(longest_first)
                futures = {pool.submit(_work, [(job, left[job]) for job in each]): each for each in batches}
                for future in as_completed(futures):
                    outcomes = msgspec.msgpack.decode(future.result(), type=list[Outcome])
                    for job, outcome in zip(futures[future], outcomes, strict=True):
                        del left[job]
                        yield job, outcome
        for job, exports in left.items():
            yield job, do(job, exports, self._settings, self._provider)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _start(self, size: int) -> ProcessPoolExecutor | None:
        count = min(_cores(), _MAX_WORKERS, size // _BYTES_FOR_A_WORKER)
        if count > 1 and (context := _context()):
            self._pool = ProcessPoolExecutor(count, context, _begin, (self._files, self._settings))
        return self._pool


def _batches(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """Kernels that are registered side by side share their code, which one process then parses once."""
    for _, group in groupby(jobs, lambda job: job.path if job.kernel else job):
        while batch := list(islice(group, _BODIES_IN_A_BATCH)):
            yield batch


def beside(work: Callable[[], T], meanwhile: Callable[[], object]) -> T:
    """`work()`, in another process if there can be one, while this one does something that it needs next."""
    if _cores() > 1 and (context := _context()):
        with suppress(*_NO_WORKER), safe_imports(), ProcessPoolExecutor(1, context, _become_a_worker) as pool:
            future = pool.submit(work)
            meanwhile()
            return future.result()
    return work()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _context() -> BaseContext | None:
    """A fork would inherit other threads' locks. A spawned process imports the main module again.

    That would rerun a user's script that calls the API, so only opreg's own program spawns.
    """
    if multiprocessing.current_process().daemon:
        return None
    if sys.platform == "linux" and threading.active_count() == 1:
        return multiprocessing.get_context("fork")
    program = getattr(getattr(sys.modules["__main__"], "main", None), "__module__", "")
    return multiprocessing.get_context("spawn") if program.startswith("opreg_cli.") else None


def _begin(files: FileIndex, settings: Settings) -> None:
    global _worker
    _worker = settings, Provider(files)
    _become_a_worker()


def _become_a_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker at once, and without a traceback.
    gc.freeze()
    gc.set_threshold(*RARE_COLLECTION)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(jobs: Sequence[tuple[Job, Exports]]) -> bytes:
    return msgspec.msgpack.encode([do(job, exports, *_worker) for job, exports in jobs])
