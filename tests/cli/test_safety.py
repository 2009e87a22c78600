"""Nothing is run, nothing is lost, and users' text stays text."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from opreg_cli.main import cli

OPREG = [sys.executable, "-m", "opreg_cli"]
EXAMPLES = Path(__file__).parents[2] / "registries" / "examples"
QUESTIONS = {
    "load": ["project"],
    "dump-state": ["n::f"],
    "dispatch": ["n::f"],
    "ops": [],
    "where": ["n::f"],
    "keys": [],
    "targets": ["project"],
    "coverage": [],
    "stub": ["n::f", "--key", "CUDA"],
    "diff": ["2.16", "project"],
    "why": ["error.txt"],
    "lint": ["project", "--against", "project"],
    "rules": [],
    "export": ["project"],
    "shell": [],
    "unload": [],
}
HOSTILE = "[bold]:100:\x1b[2J\x9b\x07\n::error::x\r##[error]y\u202e"


def opreg(*arguments, **options):
    return subprocess.run([*OPREG, *map(str, arguments)], capture_output=True, text=True, **options)


def test_only_call_record_and_snapshot_run_anything_from_the_inputs(write):
    assert {*QUESTIONS, "call", "record", "server", "snapshot"} == set(cli.list_commands(None))
    trap = "open('ran', 'w')\nimport torch\ntorch.library.define('m::g', '() -> ()')\nkernel = abs\n"
    for name in ("kernels.py", "setup.py", "__init__.py", "sitecustomize.py"):
        write(f"project/{name}", trap)
    write("project/tagged.yaml", "libraries: !!python/object/apply:os.system ['touch ran']  # namespace")
    write(
        "project/r.yaml",
        "libraries: [{kind: def, namespace: n, python_module: kernels, "
        "ops: [{schema: f(Tensor x) -> Tensor, backward: 'kernels:kernel'}], "
        "impls: [{op: f, key: CPU, python: 'kernels:kernel'}]}]",
    )
    write("error.txt", "'_OpNamespace' 'n' object has no attribute 'f'")
    for command, arguments in QUESTIONS.items():
        assert opreg(command, *arguments, input="dispatch n::f\nlint\n").returncode in (0, 1), command
        assert not os.path.exists("ran"), command
    opreg("call", "n::f", "[1]", "-r", "project/r.yaml")
    assert os.path.exists("ran")


@pytest.mark.parametrize(
    "arguments",
    [
        ["dump-state", "n::f"],
        ["dump-state", "n::f", "--table"],
        ["dump-state", "n::f", "--format", "torch"],
        ["dump-state", "n::f", "--format", "json"],
        ["dispatch", "n::f", "--tensor", "cuda"],
        ["dispatch", "n::f", "--under", f"mode:{HOSTILE}"],
        ["dispatch", HOSTILE],
        ["call", "n::f", "[1]"],
        ["where", "n::f"],
        ["load"],
        *(["lint", ".", "--format", name] for name in ("text", "concise", "json", "sarif", "gitlab")),
    ],
    ids=lambda arguments: " ".join(arguments).replace(HOSTILE, "hostile"),
)
def test_hostile_text_comes_out_as_plain_text(write, opreg_cli, arguments):
    kernel = {"op": "f", "key": "CPU", "kernel": HOSTILE, "debug": HOSTILE}
    library = {
        "kind": "def",
        "namespace": "n",
        "ops": ["f(Tensor x) -> Tensor"],
        "impls": [kernel],
        HOSTILE: 1,
    }
    opreg_cli("load", write("r.yaml", f"libraries: {json.dumps([library])}"))
    result = opreg_cli(*arguments)
    text = result.out + result.err
    assert "[bold]:100:" in text.replace("\\\\", "")  # SARIF escapes brackets, which make links there.
    assert text.replace("\n", "").isprintable()
    assert not re.search(r"(?m)^\s*::|##\[", text)


def test_a_closed_pipe_ends_quietly():
    with subprocess.Popen([*OPREG, "ops"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_ends_quietly(tmp_path):
    os.mkfifo(tmp_path / "paste")
    command = [*OPREG, "why", tmp_path / "paste"]
    # A background job starts with the signal ignored, and would hand that on.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    # Opening the pipe returns once opreg is waiting to read it.
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, **options) as process,
        open(tmp_path / "paste", "w"),
    ):
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == (b"", 130)


@pytest.mark.parametrize(
    "arguments",
    [["export", "-o", "kept"], ["lint", "--write-baseline", "--baseline", "kept"]],
    ids=["export", "baseline"],
)
@pytest.mark.parametrize("ending", ["full disk", "kill"])
def test_a_failed_write_leaves_the_old_file(write, arguments, ending):
    assert opreg(*arguments, EXAMPLES / "extension.yaml").returncode == 0
    before = Path("kept").read_bytes()
    arguments = [*arguments, str(EXAMPLES / "mistakes.yaml")]
    if ending == "full disk":
        result = opreg(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
        assert result.returncode == 2 and "cannot write kept" in result.stderr
        assert os.listdir() == ["kept"]
    else:
        script = (
            "import os, signal; os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL); import "
            "opreg_cli.__main__"
        )
        opreg(
            *arguments[:1], arguments[-1]
        )  # Fills the cache, so that the next write is the one that matters.
        assert (
            subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True).returncode == -9
        )
    assert Path("kept").read_bytes() == before


def test_processes_can_share_a_cold_cache_and_a_damaged_one(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    command = [*OPREG, "dump-state", "blur::box", "-r", EXAMPLES / "project"]
    processes = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for _ in range(3)
    ]
    (answer,) = {process.communicate()[0] for process in processes}
    assert b"box_cuda" in answer
    for entry in (tmp_path / "opreg").iterdir():
        entry.write_bytes(entry.read_bytes().replace(b"box_cuda", b"box_XXXX")[: 10**6])
    assert subprocess.run(command, capture_output=True).stdout == answer


def test_an_ascii_terminal_gets_escapes_and_no_crash(write):
    write("größe.yaml", "libraries: [{kind: def, namespace: n}]")
    result = opreg("load", "größe.yaml", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 0 and "gr\\xf6\\xdfe.yaml" in result.stdout


def test_an_internal_error_is_a_message_with_status_2(opreg_cli, monkeypatch):
    monkeypatch.delenv("OPREG_TRACEBACK")
    monkeypatch.setattr("opreg_cli.commands.keys.list_keys", lambda _: 1 / 0)
    result = opreg_cli("keys")
    assert (result.status, result.out) == (2, "") and "internal error" in result.err


@pytest.mark.parametrize(
    "arguments", [["dispatch", "aten::mm"], ["dump-state", "acme::scale", "-r", EXAMPLES / "extension.yaml"]]
)
def test_a_warm_query_imports_nothing_heavy(arguments):
    opreg(*arguments)
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *OPREG[1:], *arguments], capture_output=True, text=True
    )
    imported = set(re.findall(r"\| +([\w.]+)$", run.stderr, re.MULTILINE))
    assert "opreg.dispatcher.dispatcher" in imported
    heavy = {"numpy", "prompt_toolkit", "rich", "yaml", "torch", "pathspec", "opreg.loader", "opreg.lint"}
    assert not imported & {*heavy, "opreg.runtime", "opreg.readers.cpp.reader", "opreg.readers.python.reader"}
