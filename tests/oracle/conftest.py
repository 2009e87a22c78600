"""Tests against real PyTorch. Without it they are left out, unless OPREG_REQUIRE_TORCH is set."""

import os
import sys
from importlib.util import find_spec

import pytest

from opreg.analysis.registry_files import read_snapshot
from opreg.analysis.snapshot import take_snapshot
from opreg.readers.snapshot.layers import whole_base

if find_spec("torch") is None:
    if os.environ.get("OPREG_REQUIRE_TORCH"):
        raise RuntimeError("OPREG_REQUIRE_TORCH is set, and PyTorch is not installed")
    collect_ignore_glob = ["*"]


@pytest.fixture(scope="session")
def live_snapshot(tmp_path_factory):
    """The path of a snapshot of the installed PyTorch, right after `import torch`."""
    path = tmp_path_factory.mktemp("snapshot") / "live.yaml"
    path.write_text(take_snapshot(sys.executable, ()).text, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def live_base(live_snapshot):
    return whole_base(*read_snapshot(str(live_snapshot)))
