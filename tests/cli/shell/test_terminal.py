"""The shell in a real pseudo-terminal. Every step waits for output, and none for time to pass."""

import os
import sys
from pathlib import Path

import pexpect
import pytest

_PATIENCE_SECONDS = 60
# prompt_toolkit switches on bracketed paste once it reads keys, after the terminal is in raw mode.
_READY = "\x1b[?2004h"
_UP, _CTRL_C, _CTRL_D = "\x1b[A", "\x03", "\x04"


class Terminal:
    def __init__(self, *arguments):
        settings = {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "opreg_cli", "shell", *arguments],
            env=os.environ | settings,
            encoding="utf-8",
            timeout=_PATIENCE_SECONDS,
            dimensions=(40, 160),
        )
        self.child.delaybeforesend = None
        self.child.expect_exact(_READY)

    def type(self, keys, until):
        self.child.send(keys)
        self.child.expect_exact(until)
        return self.child.before

    def enter(self, keys=""):
        """All that is printed until the next prompt."""
        return self.type(keys + "\r", _READY)

    def leave(self):
        self.type(_CTRL_D, pexpect.EOF)
        return self.child.wait()


@pytest.fixture
def start(acme):
    terminals = []

    def start_terminal():
        terminals.append(Terminal("-r", acme))
        return terminals[-1]

    yield start_terminal
    for terminal in terminals:
        terminal.child.close(force=True)


def test_completion_what_if_and_undo(start):
    terminal = start()
    terminal.type("dispa\t", "tch")
    terminal.type(" acme::sc\t", "ale")
    terminal.type(" --ke\t", "ys")
    terminal.type(" PrivateUse1,AutogradX\t", "XPU")
    terminal.type(_CTRL_C, _READY)
    terminal.type("impl acme::scale Vulk\t", "an")
    assert "now kernel, edit 1" in terminal.enter()
    assert "ends in the Vulkan kernel" in terminal.enter("dispatch scale --keys Vulkan")
    assert "now empty" in terminal.enter("undo")
    assert "has no kernel for Vulkan" in terminal.enter("dispatch scale --keys Vulkan")
    assert terminal.leave() == 0


def test_history_outlasts_the_shell(start):
    first = start()
    first.enter("edits")
    first.leave()
    second = start()
    # The echo shows that the prompt is running, and so has its history.
    second.type("zz", "zz")
    second.type(_UP, "edits")
    assert "No edits." in second.enter()


def test_errors_and_ctrl_c_do_not_end_it(start):
    terminal = start()
    assert "did you mean dispatch?" in terminal.enter("dispach")
    terminal.type("impl scale CUDA", "CUDA")
    terminal.type(_CTRL_C, _READY)
    assert "No edits." in terminal.enter("edits")
    terminal.enter("impl scale XLA")
    before = Path("acme.yaml").read_text()
    terminal.type("save acme.yaml\r", "[y/N]: ")
    terminal.enter("n")
    assert Path("acme.yaml").read_text() == before
    assert "impl acme::scale XLA" in terminal.enter("edits")
    assert terminal.leave() == 0


def test_ctrl_c_stops_a_running_command_only(start, write):
    write(
        "slow.py",
        "import time\ndef wait(x):\n    print('waiting', flush=True)\n    while True: time.sleep(0.05)",
    )
    terminal = start()
    terminal.enter("impl scale CPU --python slow:wait")
    terminal.type("call scale [1]\r", "waiting")
    terminal.type(_CTRL_C, _READY)
    assert "impl acme::scale CPU" in terminal.enter("edits")
