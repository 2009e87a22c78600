"""Finding the older version. The rules for breaking changes have their own tests."""

import shutil
import subprocess
from pathlib import Path

import pytest

OLD = """\
#include "names.h"
TORCH_LIBRARY(NAMESPACE, m) {
  m.def("f(Tensor x) -> Tensor");
  m.def("g(Tensor x) -> Tensor");
}
"""
NEW = OLD.replace("f(Tensor x)", "f(Tensor x, int n)").replace('  m.def("g(Tensor x) -> Tensor");\n', "")
ONLY = ("--select", "breaking")
CHANGED = "error incompatible-schema my src/ops.cpp:3"


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def repository(write):
    write("my src/ops.cpp", OLD)
    write("include/names.h", "#define NAMESPACE acme\n")
    git("init")
    git("add", ".")
    git("commit", "-m", "Old")
    git("tag", "v1")
    write("my src/ops.cpp", NEW)


def test_a_revision(repository, found):
    assert found(*ONLY) == []
    assert found(*ONLY, "--against", "v1") == [CHANGED, "error removed-operator v1:my src/ops.cpp:4"]


def test_from_a_folder_below_with_a_header_outside_it(repository, found, monkeypatch):
    monkeypatch.chdir("my src")
    assert found(*ONLY, "--against", "HEAD") == [
        "error removed-operator HEAD:my src/ops.cpp:4",
        "error incompatible-schema ops.cpp:3",
    ]


def test_a_moved_branch_is_read_anew(repository, found):
    assert CHANGED in found(*ONLY, "--against", "HEAD")
    git("commit", "-am", "New")
    assert found(*ONLY, "--against", "HEAD") == []


def test_a_path_beats_a_revision(repository, write, found):
    shutil.copytree("my src", "v1")
    assert found("my src", *ONLY, "--against", "v1") == []
    write("v1/ops.cpp", OLD)
    assert found("my src", *ONLY, "--against", "v1") == [CHANGED, "error removed-operator v1/ops.cpp:4"]


@pytest.mark.parametrize("against", ["HEAD", "copy"])
def test_a_def_is_compared_with_that_of_its_own_file(repository, write, found, against):
    write("my src/other_build.cpp", NEW)
    write("my src/ops.cpp", OLD)
    git("add", ".")
    git("commit", "-m", "Two builds")
    shutil.copytree("my src", "copy")
    write("my src/ops.cpp", OLD.replace("f(Tensor x)", "f(Tensor x, int n)"))
    assert found("my src", *ONLY, "--against", against) == [CHANGED]


def test_todays_settings_hold_for_the_revision(repository, configure, write, found):
    write("other.py", "import torch\n")
    configure('exclude = ["/my src"]')
    assert found(*ONLY, "--against", "v1") == []


def test_an_input_that_is_new_breaks_nothing(repository, write, found):
    write("new/ops.cpp", NEW)
    assert found("new", *ONLY, "--against", "v1") == []


def test_nothing_changes_and_no_filter_runs(repository, write, found):
    write(".git/info/attributes", "* filter=marker\n")
    git("config", "filter.marker.smudge", f"touch '{Path.cwd()}/ran'; cat")
    before = everything()
    assert CHANGED in found(*ONLY, "--against", "v1")
    assert everything() == before


@pytest.mark.parametrize("revision", ["v2", "--help"])
def test_an_unknown_revision(repository, opreg_cli, revision):
    result = opreg_cli("lint", f"--against={revision}")
    assert (result.status, result.out) == (2, "")
    assert "neither an existing path nor a Git revision" in result.err


def test_an_empty_older_copy_is_no_success(repository, opreg_cli):
    Path("empty").mkdir()
    assert opreg_cli("lint", "--against", "empty").status == 2
