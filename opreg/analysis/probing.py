"""Running the probe in the user's interpreter."""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from opreg import probe
from opreg.diagnostics import InputError
from opreg.schema import GRAMMAR_PROBES

_LINES_OF_OUTPUT = 8
# Run from standard input, the probe finds modules as the user's own `python -c` would.
START_PROBE = """
import sys
sys.path.insert(0, sys.argv.pop())
from opreg_probe.main import main
del sys.path[0]
main()
"""


def default_python() -> str:
    """Our own interpreter if it has PyTorch. Installed as a tool, opreg has an environment to itself."""
    return (
        sys.executable
        if find_spec("torch")
        else shutil.which("python") or shutil.which("python3") or sys.executable
    )


def run_probe(
    python: str, task: Literal["snapshot", "facts", "on-import"], imports: tuple[str, ...] = ()
) -> Any:
    with probe_folder() as (folder, output):
        request = {"task": task, "imports": imports, "grammar": GRAMMAR_PROBES, "output": str(output)}
        try:
            finished = subprocess.run(
                [python, "-", json.dumps(request), folder],
                input=START_PROBE.encode(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=False,
            )
        except OSError as error:
            raise unrunnable(python, error) from None
        if finished.returncode or not output.exists():
            raise _crash(python, finished)
        answer = json.loads(output.read_bytes())
    if "error" in answer:
        raise InputError(f"in {python}, {answer['error']}", help="`--python` names the interpreter to use")
    return answer


@contextmanager
def probe_folder() -> Iterator[tuple[str, Path]]:
    """A folder with a copy of the probe, and the path for its answer."""
    with tempfile.TemporaryDirectory() as folder:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(probe.__path__[0], Path(folder, "opreg_probe"), ignore=ignored)
        yield folder, Path(folder, "answer.json")


def unrunnable(python: str, error: OSError) -> InputError:
    help = "give `--python` the interpreter that has PyTorch"
    return InputError(f"cannot run {python}: {error.strerror}", help=help)


def ending_of(code: int) -> str:
    return f"was killed by a signal ({signal.strsignal(-code)})" if code < 0 else f"ended with status {code}"


def _crash(python: str, finished: subprocess.CompletedProcess[bytes]) -> InputError:
    how = ending_of(finished.returncode)
    lines = finished.stdout.decode(errors="replace").strip().splitlines()
    # A C++ abort puts its reason first, and a Python traceback last.
    shown = lines if len(lines) <= _LINES_OF_OUTPUT else [*lines[:4], "...", *lines[-4:]]
    said = "".join(f"\n  {line}" for line in shown)
    return InputError(
        f"{python} {how} before the snapshot was complete" + (f". It said:{said}" if said else "")
    )
