"""A fault of opreg's own in one file is never a clean result."""

from pathlib import Path

import pytest

import opreg
from opreg.readers import cpp

GOOD = 'TORCH_LIBRARY(n, m) { m.def("f() -> ()"); }'
TWICE = 'TORCH_LIBRARY(other, m) { m.def("g() -> ()"); m.def("g() -> ()"); }'


@pytest.fixture(autouse=True)
def failing_reader(write, monkeypatch):
    def read(path, provider, *arguments, real=cpp.read, **options):
        if "FAIL" in provider.text(path):
            raise KeyError("planted")
        return real(path, provider, *arguments, **options)

    monkeypatch.setattr(cpp, "read", read)
    write("src/good.cpp", GOOD)
    write("src/bad.cpp", f"{TWICE} // FAIL")


@pytest.mark.parametrize(
    ("command", "rest"),
    [
        ("load src", "1 operator"),
        ("lint src", "1 operator"),
        ("ops -r src", "n::f"),
        ("dump-state n::f -r src", "n::f"),
        ("coverage -r src", "1 operator"),
        ("export src", "f() -> ()"),
        ("diff 2.16 src", "n::f"),
    ],
)
def test_a_command_prints_the_rest_and_names_the_file(opreg_cli, command, rest):
    cold, warm = opreg_cli(*command.split()), opreg_cli(*command.split())
    assert cold == warm
    assert cold.status == 2 and rest in cold.out and "error: src/bad.cpp: " in cold.err


def test_a_file_of_the_older_version_counts_too(write, opreg_cli):
    write("new/good.cpp", GOOD)
    result = opreg_cli("lint", "new", "--against", "src")
    assert result.status == 2 and "src/bad.cpp" in result.err


def test_the_help_works(write, opreg_cli):
    write("pyproject.toml", '[tool.opreg]\nexclude = ["bad.cpp"]')
    assert opreg_cli("load", "src").status == 0


def test_a_baseline_loses_no_entry(write, opreg_cli):
    write("src/bad.cpp", TWICE)
    options = ("lint", "src", "--baseline", "accepted.json")
    assert opreg_cli(*options, "--write-baseline").status == 0
    before = Path("accepted.json").read_text()
    write("src/bad.cpp", f"{TWICE} // FAIL")
    result = opreg_cli(*options, "--write-baseline")
    assert result.status == 2 and "stale" not in result.out
    assert "duplicate-def" in before == Path("accepted.json").read_text()


@pytest.mark.parametrize(
    "call",
    [opreg.load, opreg.lint_files, lambda path: opreg.why("", path), lambda path: opreg.diff(path, path)],
)
def test_the_api_raises(call):
    with pytest.raises(opreg.InputError, match=r"src/bad\.cpp"):
        call("src")
