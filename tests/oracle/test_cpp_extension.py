"""What opreg reads from the sample extension's C++ is what PyTorch holds once it is built and loaded."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

SOURCES = [
    path for path in (Path(__file__).parent / "extension").iterdir() if path.suffix in (".cpp", ".h", ".inc")
]
DEFINES = {"TORCH_EXTENSION_NAME": "cpp_sample", "SAMPLE_LEVEL": "2"}
AUTOCAST_OPERATORS = ("aten::mm", "aten::pow.Scalar")

pytestmark = pytest.mark.skipif(shutil.which("g++") is None, reason="needs g++")


def opreg(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(folder), "XDG_STATE_HOME": str(folder / "state")}
    environment["XDG_CACHE_HOME"] = str(folder / "cache")
    command = [sys.executable, "-m", "opreg_cli", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with the sources in `src`, and a snapshot of their loaded build in `live.yaml`."""
    folder = tmp_path_factory.mktemp("extension")
    (folder / "src").mkdir()
    copies = [shutil.copy(source, folder / "src") for source in SOURCES]
    torch = Path(find_spec("torch").origin).parent
    command = ["g++", "-std=c++20", "-O0", "-shared", "-fPIC", f"-I{torch / 'include'}", "-o", "sample.so"]
    command += (f"-D{name}={value}" for name, value in DEFINES.items())
    command += (copy for copy in copies if copy.endswith(".cpp"))
    subprocess.run([*command, f"-L{torch / 'lib'}", "-ltorch_cpu", "-lc10"], cwd=folder, check=True)
    (folder / "built.py").write_text("import torch\ntorch.ops.load_library('sample.so')\n")
    settings = "".join(f'{name} = "{value}"\n' for name, value in DEFINES.items())
    (folder / "pyproject.toml").write_text(f"[tool.opreg.defines]\n{settings}")
    opreg(folder, "snapshot", "--import", "built", "-o", "live.yaml")
    return folder


@pytest.fixture(scope="module")
def states(project):
    """The operators, as PyTorch has them and as opreg reads them."""
    dumps = (opreg(project, "dump-state", "--all", "--format", "json", "-r", r) for r in ("live.yaml", "src"))
    return [{operator["name"]: operator for operator in json.loads(dump)["operators"]} for dump in dumps]


def comparable(operator):
    kernels = [
        # PyTorch infers no schema for a boxed kernel, though opreg knows that of a TORCH_BOX.
        (k["key"], k["active"], k["convention"], k["signature"] if k["convention"] == "unboxed" else None)
        for k in operator["kernels"]
    ]
    signature = operator["schema"].partition("(")[2]
    return signature, operator["tags"], operator["alias_analysis"], kernels


def test_the_extensions_own_operators(states):
    live, read = (
        {n: comparable(o) for n, o in state.items() if n.startswith("cpp_sample")} for state in states
    )
    assert len(live) == 26
    assert read == live


def test_autocast_macros(states):
    for state in states:
        for name in AUTOCAST_OPERATORS:
            (kernel,) = (
                kernel for kernel in state[name]["kernels"] if kernel["key"] == "AutocastPrivateUse1"
            )
            assert kernel["convention"] == "unboxed"


def test_all_is_read_and_nothing_is_refused(project):
    assert json.loads(opreg(project, "load", "src", "--format", "json"))["diagnostics"] == []
