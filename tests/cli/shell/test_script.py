"""The shell with piped input."""

import io

import pytest


@pytest.fixture
def piped(acme, opreg_cli, monkeypatch):
    def run_script(content, *options):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        return opreg_cli("shell", "-r", acme, *options)

    return run_script


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (b"", 0),
        (b"dispatch scale\n", 0),
        (b"dispatch scale --tensor cuda\n", 1),
        (b"dispatch nothing_like_it\ndispatch scale --tensor cuda\n", 2),
        (b"ops 'unclosed\n", 2),
        (b"shell\n", 2),
        (b"exit\nno-such-command\n", 0),
    ],
)
def test_the_status_is_the_worst_of_the_commands(piped, script, status):
    assert piped(script).status == status


def test_a_failure_does_not_stop_the_script(piped):
    result = piped(b"no-such-command\nedits\n")
    assert (result.status, result.out) == (2, "No edits.\n")


def test_a_script_as_an_editor_saves_it(piped):
    clean = piped(b"def f(Tensor x) -> Tensor\nimpl f CPU\nedits\n")
    assert (
        piped(b"\xef\xbb\xbfdef f(Tensor x) -> Tensor\r\n\r\n# why\r\nopreg impl f CPU  # too\r\nedits")
        == clean
    )


def test_the_flags_of_the_shell_outlast_a_load(piped):
    assert piped(b"load acme.yaml --format json", "--torch", "2.14").json["torch"] == "2.14"


@pytest.mark.parametrize("line", [b"why", b"coverage --ops -"])
def test_no_command_swallows_the_script(piped, line):
    result = piped(line + b"\nedits\n")
    assert (result.status, result.out) == (2, "No edits.\n")
    assert "name a file" in result.err


def test_closed_input(opreg_cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert "standard input is closed" in opreg_cli("shell").err
