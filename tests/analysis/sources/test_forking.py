"""Each case runs as an unguarded script, as this process may have threads and then never forks."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores on Linux"
)

JOBS = """
import os, threading, time
from opreg.analysis.sources import forking
forking._ALONE_SECONDS = 0
here = []
def run(index):
    time.sleep(0.02)
    here.append(index)
def run_in_copy(index):
    time.sleep(0.02)
    return b"done"
{change}
try:
    there = forking.run_jobs(20, run, run_in_copy, lambda count: None)
except KeyboardInterrupt:
    there = {{}}
print(sorted([*here, *there]) == list(range(20)), bool(there), os.getpid())
"""

GATHER = """
import sys
from opreg.project.config import find_config
from opreg.source.store import FileStore
from opreg.analysis.sources import forking
from opreg.analysis.sources import gather
forking._ALONE_SECONDS = float(sys.argv[1])
units = gather(FileStore(), ["."], find_config(FileStore()), None).units()
print([unit.reading.declarations[1].schema for unit in units])
"""


def start(change):
    command = [sys.executable, "-c", JOBS.format(change=change)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, start_new_session=True, **pipes)


@pytest.mark.parametrize(
    ("change", "shared"),
    [
        ("", True),
        ("threading.Thread(target=time.sleep, args=[9], daemon=True).start()", False),
        ("run_in_copy = lambda index: os._exit(1)", False),
        ("def fork(): raise BlockingIOError\nos.fork = fork", False),
    ],
    ids=["two processes", "a thread", "the copy dies", "no room for a copy"],
)
def test_every_job_is_done_once_and_the_script_goes_on_once(change, shared):
    script = start(change)
    assert script.communicate(timeout=20) == (f"True {shared} {script.pid}\n", "")


def test_ctrl_c_is_quiet_and_leaves_no_process():
    change = "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script = start(change + "def run_in_copy(index): print(flush=True); time.sleep(60)")
    script.stdout.readline()
    os.killpg(script.pid, signal.SIGINT)
    assert script.communicate(timeout=20) == (f"False False {script.pid}\n", "")
    with pytest.raises(ProcessLookupError):
        os.killpg(script.pid, 0)


def test_the_copy_s_readings_are_cached_with_what_they_depend_on(project):
    source = '#include "schema.h"\nTORCH_LIBRARY_FRAGMENT(acme, m) {{ m.def("f{0}" REST); }}'
    project.write({f"{number}.cpp": source.format(number) for number in range(10, 40)})
    for rest, alone_seconds in [("() -> ()", "0"), ("() -> int", "99")]:
        project.write({"schema.h": f'#define REST "{rest}"'})
        printed = subprocess.check_output([sys.executable, "-c", GATHER, alone_seconds], text=True)
        assert printed.strip() == str([f"f{number}{rest}" for number in range(10, 40)])
