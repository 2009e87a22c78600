"""What opreg reads from the sample Python extension equals what PyTorch holds after importing it."""

import json
import os
import subprocess
import sys
from pathlib import Path

SAMPLE = Path(__file__).parent / "python_extension"


def opreg(*arguments):
    command = [sys.executable, "-m", "opreg_cli", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(SAMPLE), "PYTHONDONTWRITEBYTECODE": "1"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def operators(source):
    dump = json.loads(opreg("dump-state", "--all", "--format", "json", "-r", source))
    return {
        op["name"]: (
            op["schema"],
            sorted(op["tags"]),
            sorted((kernel["key"], kernel["active"], kernel["convention"]) for kernel in op["kernels"]),
        )
        for op in dump["operators"]
        if op["name"].startswith("acme_py::")
    }


def test_the_sample_extension(tmp_path):
    opreg("snapshot", "--python", sys.executable, "--import", "acme_py", "-o", tmp_path / "live.yaml")
    live = operators(tmp_path / "live.yaml")
    assert len(live) == 13
    assert operators(SAMPLE) == live
    assert json.loads(opreg("load", SAMPLE, "--format", "json"))["diagnostics"] == []
