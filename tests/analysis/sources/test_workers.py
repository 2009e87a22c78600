"""Each case runs as a script, as this process may have threads and then never forks."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores on Linux"
)

SCRIPT = """
import os, sys, threading, time
from opreg.analysis.sources import SourceSet, workers
from opreg.project.config import find_config
from opreg.source.store import FileStore
workers._BYTES_FOR_A_WORKER = 1
done_here, do = [], workers.do
workers.do = lambda job, *rest: done_here.append(job) or do(job, *rest)
def read():
    files = SourceSet(FileStore(), ["."], find_config(FileStore()), ()).registrations.files
    print(bool(done_here), [file.reading.declarations[1].schema for file in files])
{change}
"""
SOURCE = '#include "schema.h"\nTORCH_LIBRARY_FRAGMENT(acme, m) {{ m.def("f{0}" REST); }}'
THREAD = "threading.Thread(target=time.sleep, args=[30], daemon=True).start()\n"


def start(project, change, rest="() -> ()"):
    project.write({f"{number}.cpp": SOURCE.format(number) for number in range(6)})
    project.write({"schema.h": f'#define REST "{rest}"', "../script.py": SCRIPT.format(change=change)})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "../script.py"], text=True, start_new_session=True, **pipes)


def printed(here, rest="() -> ()"):
    return f"{here} {[f'f{number}{rest}' for number in range(6)]}\n", ""


@pytest.mark.parametrize(
    ("change", "here"),
    [
        ("read()", False),
        (f"{THREAD}read()", True),
        (f"from opreg_cli.main import main\nif __name__ == '__main__':\n  {THREAD}  read()", False),
        ("def die(*_): os._exit(1)\nworkers._work = die\nread()", True),
        ("def fork(): raise BlockingIOError\nos.fork = fork\nread()", True),
    ],
    ids=["forked", "an unguarded script with a thread", "spawned", "a worker dies", "no room for a worker"],
)
def test_every_file_is_read_and_the_script_goes_on_once(project, change, here):
    assert start(project, change).communicate(timeout=60) == printed(here)


def test_a_spawned_worker_imports_nothing_from_the_project(project):
    project.write({"signal.py": "open('ran', 'w')"})
    change = f"from opreg_cli.main import main\nif __name__ == '__main__':\n  {THREAD}  read()"
    assert start(project, change).communicate(timeout=60) == printed(False)
    assert not os.path.exists("ran")


def test_ctrl_c_is_quiet_and_leaves_no_process(project):
    change = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
def wait(*_): print(flush=True); time.sleep(120)
workers._work = wait
try: read()
except KeyboardInterrupt: pass
"""
    script = start(project, change)
    script.stdout.readline()
    os.killpg(script.pid, signal.SIGINT)
    assert script.communicate(timeout=60)[1] == ""
    with pytest.raises(ProcessLookupError):
        os.killpg(script.pid, 0)


def test_the_readings_of_workers_are_cached_with_what_they_depend_on(project):
    for rest in ("() -> ()", "() -> int"):
        assert start(project, "read()", rest).communicate(timeout=60) == printed(False, rest)
    again = start(project, "workers.do = workers._work = None\nread()", "() -> int")
    assert again.communicate(timeout=60) == printed(False, "() -> int")


@pytest.mark.parametrize(
    ("change", "here"), [("", False), ("def fork(): raise BlockingIOError\nos.fork = fork", True)]
)
def test_build_files_are_read_while_the_sources_are_searched(project, change, here):
    project.write({"CMakeLists.txt": "project(p)\nadd_library(ops SHARED 0.cpp)"})
    script = f"""
from opreg.analysis.sources import code
code._FILES_FOR_A_PROCESS = 1
{change}
names = SourceSet(FileStore(), ["."], find_config(FileStore()), ()).builds.plan.names
print(list(names), "opreg.readers.builds.cmake" in sys.modules)
"""
    assert start(project, script).communicate(timeout=60) == (f"['ops'] {here}\n", "")
