"""Whole-process measurements: wall time and peak memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

OPREG = str(Path(sys.executable).with_name("opreg"))
BASELINE = [sys.executable, "-c", "import torch; torch._C._dispatch_dump('aten::add.Tensor')"]
# Until a file's time stamp is this old, opreg does not trust it and hashes the content.
SETTLING_SECONDS = 2.1


class Cost(NamedTuple):
    seconds: float
    mib: float


def cost(command, cwd=None, statuses=(0, 1)):
    """Of one run. Memory is that of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in statuses, f"{command} ended with status {process.returncode}"
    return Cost(seconds, usage.ru_maxrss / 1024)


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def warm(command, cwd=None, runs=9):
    cost(command, cwd)
    return median([cost(command, cwd) for _ in range(runs)])


def cold(command, cwd=None, runs=3, prepare=None):
    """Each run starts with an empty cache, or with what `prepare` puts there."""
    costs = []
    for _ in range(runs):
        with empty_home():
            if prepare:
                cost(prepare, cwd)
            costs.append(cost(command, cwd))
    return median(costs)


@contextmanager
def empty_home():
    """A new cache and state folder for the processes that start meanwhile."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_CACHE_HOME=folder, XDG_STATE_HOME=folder)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)
