import json
import os
import textwrap
from typing import NamedTuple

import pytest

from opreg_cli.main import cli as root_command
from opreg_cli.running import run
from opreg_cli.session import Session


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def private_home(monkeypatch, tmp_path_factory, shared_cache):
    """No test sees the user's state or cache, or another test's state."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared_cache))


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def opreg_cli(capsys, monkeypatch):
    """Runs one command line in this process."""
    monkeypatch.setenv("OPREG_TRACEBACK", "1")

    def run_command(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments], Session(), root_command)
        return Result(status, *capsys.readouterr())

    return run_command


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Moves to an empty folder, and writes files there."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return name

    return write_file


@pytest.fixture
def fuzz_rounds():
    """Scales a fuzz test's usual number of rounds by OPREG_FUZZ, for a longer run."""
    return lambda usual: usual * int(os.environ.get("OPREG_FUZZ", "1"))
