"""`record` and `coverage`, against what a real PrivateUse1 backend is asked for."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bundling
from bundling.observing.device import build

TRAINING = Path(__file__).with_name("training.py")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not shutil.which("c++"):
        pytest.skip("it builds a backend")
    return build(tmp_path_factory.mktemp("backend"))


def recorded(path="ops.txt"):
    return {line.split()[0] for line in Path(path).read_text().splitlines()[1:]}


@pytest.mark.parametrize("model", ["mlp", "convolutional", "transformer"])
def test_the_todo_list_is_what_a_real_backend_is_asked_for(model, library, live_snapshot, opreg_cli, write):
    environment = os.environ | {"PYTHONPATH": str(Path(bundling.__file__).parents[1])}
    output = subprocess.check_output([sys.executable, TRAINING, model, library], env=environment, text=True)
    asked = set(output.split())
    assert opreg_cli("record", "-o", "ops.txt", "--", TRAINING, model).status == 0
    question = "--backend", "PrivateUse1", "--ops", "ops.txt", "--torch", live_snapshot, "--format", "json"
    named = {task["name"] for task in opreg_cli("coverage", *question).json["todo"]}
    print(len(asked), "asked; missed", asked - named, "others", named - asked)
    assert len(asked) > 15
    assert len(asked & named) >= 0.95 * len(asked), asked - named
    assert len(named - asked) <= 3, named - asked


def test_a_script_runs_as_it_would_alone(write, opreg_cli):
    write("my code/helper.py", "FACTOR = 3")
    script = """\
        import atexit, os, sys, threading, torch, helper
        assert os.path.isabs(__file__)

        @torch.library.custom_op("acme::twice", mutates_args=(), device_types="cpu")
        def twice(x: torch.Tensor) -> torch.Tensor:
            return x * 2

        x = torch.arange(4.0)
        assert twice(x % helper.FACTOR).tolist() == [0, 2, 4, 0]
        assert (x.to_sparse() * 2).to_dense().tolist() == [0, 2, 4, 6]
        assert torch.where(x > 1, 0.5, x).dtype == torch.float32
        assert torch.ones(2, device="meta").cos().is_meta
        with torch.inference_mode():
            torch.nn.functional.dropout(x)
        torch.nn.LSTM(4, 2)(x[None])[0].sum().backward()
        threading.Thread(target=x.erf).start()
        log = open("log.txt", "w")
        atexit.register(lambda: log.write(f"{__name__} {sys.argv[1:]} {x.sum().item()}") and log.close())
        sys.exit()
    """
    result = opreg_cli("record", "-o", "ops.txt", "--", write("my code/run.py", script), "-o", "a b")
    assert result.status == 0, result.err
    assert Path("log.txt").read_text().endswith("['-o', 'a b'] 6.0")
    wanted = {"acme::twice.default", "aten::erf.out", "aten::native_dropout.default", "aten::lstm.input"}
    assert wanted <= recorded() and "aten::cos.out" not in recorded()


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("1 / 0", "failed with ZeroDivisionError"),
        ("raise SystemExit(3)", "ended with status 3"),
        ("import os; os._exit(0)", "before its end"),
    ],
)
def test_a_script_that_fails_leaves_the_old_list(write, opreg_cli, ending, words):
    write("ops.txt", "old")
    write("run.py", f"import torch\ntorch.ones(1)\n{ending}")
    result = opreg_cli("record", "-o", "ops.txt", "--", "-m", "run")
    assert (result.status, Path("ops.txt").read_text()) == (2, "old") and words in result.err
