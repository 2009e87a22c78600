"""Whole-process measurements: wall time and peak memory."""

import math
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

OPREG = str(Path(sys.executable).with_name("opreg"))
BASELINE = [sys.executable, "-c", "import torch; torch._C._dispatch_dump('aten::add.Tensor')"]
BASELINES = []
"""The seconds of each baseline so far."""
# Until a file's time stamp is this old, opreg does not trust it and hashes the content.
SETTLING_SECONDS = 2.1

# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURE = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    mib: float
    ratio: float = math.nan
    """To the baseline, where that was taken."""


def cost(command, cwd=None, statuses=(0, 1)):
    """Of one run. Memory is that of the largest process."""
    report = subprocess.check_output([sys.executable, "-S", "-c", _MEASURE, *command], cwd=cwd)
    status, seconds, kib = map(float, report.split())
    assert status in statuses, f"{command} ended with status {status:g}"
    return Cost(seconds, kib / 1024)


def over_baseline(seconds):
    """A shared machine's speed can halve for a while, so each time gets a baseline of the same moment."""
    BASELINES.append(cost(BASELINE).seconds)
    return seconds / BASELINES[-1]


def timed(command, cwd=None):
    run = cost(command, cwd)
    return run._replace(ratio=over_baseline(run.seconds))


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def warm(command, cwd=None, runs=5):
    cost(command, cwd)
    return median([timed(command, cwd) for _ in range(runs)])


def warm_in_turns(commands, runs=15):
    """For a ratio of short runs, on which a change in the machine's speed must fall alike."""
    rounds = [[cost(command) for command in commands] for _ in range(runs + 1)]
    return [median(costs) for costs in zip(*rounds[1:], strict=True)]


def cold(command, cwd=None, runs=3):
    """Each run starts with an empty cache."""
    costs = []
    for _ in range(runs):
        with empty_home():
            costs.append(timed(command, cwd))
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
