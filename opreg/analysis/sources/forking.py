"""Sharing a list of jobs with a second process, where forking is safe and the work is long enough.

The copy works from the last job backwards until the two meet. At worst both do the same one.
"""

import contextlib
import mmap
import os
import signal
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

import msgspec

# By then the first jobs have loaded what most of the others share, and the copy inherits it.
_ALONE_SECONDS = 0.1
_MIN_JOBS_LEFT = 4

_FREE, _TAKEN, _DONE = range(3)


def run_jobs(
    count: int,
    run: Callable[[int], None],
    run_in_copy: Callable[[int], bytes],
    progress: Callable[[int], None],
) -> dict[int, bytes]:
    """Runs each job here or in the copy, and gives the results of the latter."""
    deadline = time.monotonic() + _ALONE_SECONDS
    for index in range(count):
        if time.monotonic() >= deadline and count - index >= _MIN_JOBS_LEFT and _can_fork():
            return _share(range(index, count), run, run_in_copy, progress)
        progress(index)
        run(index)
    return {}


def _can_fork() -> bool:
    """Only Linux lists all threads, a library's included. A copy would inherit their locks, held for ever."""
    try:
        return len(os.listdir("/proc/self/task")) == 1 and len(os.sched_getaffinity(0)) > 1
    except (OSError, AttributeError):
        return False


def _share(
    jobs: range,
    run: Callable[[int], None],
    run_in_copy: Callable[[int], bytes],
    progress: Callable[[int], None],
) -> dict[int, bytes]:
    left = list(jobs)
    with (
        mmap.mmap(-1, len(jobs)) as states,
        _copy(lambda: _work_backwards(jobs, states, run_in_copy)) as wait,
    ):
        for position, index in enumerate(jobs):
            if states[position] != _FREE:
                break
            states[position] = _TAKEN
            progress(jobs.start + states[:].count(_DONE))
            run(index)
            states[position] = _DONE
            left.remove(index)
        results = wait()
    for index in left:
        # The copy died, or could not be made.
        if index not in results:
            run(index)
    return {index: results[index] for index in left if index in results}


def _work_backwards(jobs: range, states: mmap.mmap, run: Callable[[int], bytes]) -> dict[int, bytes]:
    results = {}
    for position in reversed(range(len(jobs))):
        if states[position] != _FREE:
            break
        states[position] = _TAKEN
        results[jobs[position]] = run(jobs[position])
        states[position] = _DONE
    return results


@contextlib.contextmanager
def _copy(work: Callable[[], dict[int, bytes]]) -> Iterator[Callable[[], dict[int, bytes]]]:
    """Gives a function that waits for the work's results. The copy does not outlive the block."""
    reading_end, writing_end = os.pipe()
    process = None
    with open(reading_end, "rb") as pipe:

        def wait() -> dict[int, bytes]:
            try:
                return msgspec.msgpack.decode(pipe.read(), type=dict[int, bytes])
            except msgspec.DecodeError:
                return {}

        # The copy never sees Ctrl-C, and so never unwinds into its caller's code: the original ends it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            with contextlib.suppress(OSError):
                process = os.fork()
            if process == 0:
                _be_the_copy(work, reading_end, writing_end)
            os.close(writing_end)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            yield wait
        finally:
            if process:
                with contextlib.suppress(ProcessLookupError, ChildProcessError):
                    os.kill(process, signal.SIGKILL)
                    os.waitpid(process, 0)


def _be_the_copy(work: Callable[[], dict[int, bytes]], reading_end: int, writing_end: int) -> NoReturn:
    try:
        os.close(reading_end)
        with open(writing_end, "wb") as pipe:
            pipe.write(msgspec.msgpack.encode(work()))
    finally:
        os._exit(0)
