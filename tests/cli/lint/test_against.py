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


REMOVED = "error removed-operator HEAD:my src/ops.cpp:4"


def commit_all(folder="."):
    git("-C", folder, "add", ".")
    git("-C", folder, "commit", "-m", "More")


def test_a_tracked_file_in_an_ignored_folder_has_an_older_version(repository, write, found):
    write("my src/ops.cpp", OLD)
    write(".gitignore", "my src/")
    commit_all()
    write("my src/ops.cpp", NEW)
    assert found(*ONLY, "--against", "HEAD") == [REMOVED, CHANGED]


@pytest.fixture
def with_submodule(write, monkeypatch):
    """The submodule names the operator, and has one of its own that is not the project's."""
    write("upstream/name.h", '#define SCHEMA "first(Tensor x) -> Tensor"\n')
    write("upstream/own.cpp", 'TORCH_LIBRARY(theirs, m) { m.def("h() -> ()"); }')
    write("main/ops.cpp", '#include "ext/name.h"\nTORCH_LIBRARY(acme, m) { m.def(SCHEMA); }\n')
    git("init", "upstream")
    commit_all("upstream")
    monkeypatch.chdir("main")
    git("init")
    git("-c", "protocol.file.allow=always", "submodule", "add", "../upstream", "ext")
    commit_all()


def test_a_submodule_is_read_at_its_recorded_commit(with_submodule, found):
    assert found(*ONLY, "--against", "HEAD") == []
    Path("ext/name.h").write_text('#define SCHEMA "second(Tensor x) -> Tensor"\n')
    commit_all("ext")
    assert found(*ONLY, "--against", "HEAD") == ["error removed-operator HEAD:ops.cpp:2"]


def test_a_submodule_that_is_gone_is_still_read(with_submodule, found):
    git("rm", "ext")
    Path("ops.cpp").write_text('TORCH_LIBRARY(acme, m) { m.def("second() -> ()"); }')
    assert found(*ONLY, "--against", "HEAD") == ["error removed-operator HEAD:ops.cpp:2"]


def test_a_submodule_that_cannot_be_read_is_named(with_submodule, opreg_cli):
    git("update-index", "--cacheinfo", f"160000,{'1' * 40},ext")
    git("commit", "-m", "A commit that was never fetched")
    result = opreg_cli("lint", *ONLY, "--against", "HEAD")
    assert result.status == 0 and "lacks the recorded commit, so read at its HEAD: ext" in result.err
    git("submodule", "deinit", "--force", "ext")
    result = opreg_cli("lint", *ONLY, "--against", "HEAD")
    assert result.status == 0 and "not checked out, so not read: ext" in result.err


@pytest.mark.parametrize("choice", [("--cone", "my src", "include"), ("--no-cone", "/*", "!/far/")])
def test_what_a_sparse_checkout_leaves_out_is_not_removed(repository, write, found, opreg_cli, choice):
    write("my src/ops.cpp", OLD)
    write("far/away/ops.cpp", OLD.replace("NAMESPACE", "far"))
    commit_all()
    git("sparse-checkout", "set", *choice)
    write("my src/new.cpp", NEW)
    Path("my src/ops.cpp").unlink()
    assert found(*ONLY, "--against", "HEAD") == [REMOVED, CHANGED.replace("ops.cpp", "new.cpp")]
    assert "not compared: far/away/ops.cpp" in opreg_cli("lint", "--against", "HEAD").err


def test_a_partial_clone_names_what_it_lacks_and_fetches_nothing(repository, found, opreg_cli, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    commit_all()
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "--filter=blob:none", Path.cwd().as_uri(), "clone")
    monkeypatch.chdir("clone")
    before = everything()
    result = opreg_cli("lint", "--against", "v1")
    assert result.status == 2 and "lacks the old my src/ops.cpp" in result.err
    result = opreg_cli("lint", "include", "--against", "v1")
    assert result.status == 0 and "not fetched, so not read: my src/ops.cpp" in result.err
    assert everything() == before
    git("diff", "--stat", "v1")
    assert CHANGED in found(*ONLY, "--against", "v1")


def test_what_was_not_read_in_the_older_version_is_listed(repository, write, opreg_cli):
    write("my src/ops.cpp", OLD.replace('"g(Tensor x) -> Tensor"', "schema_from_elsewhere()"))
    commit_all()
    write("my src/ops.cpp", OLD)
    assert "HEAD:my src/ops.cpp:4" in opreg_cli("lint", "--against", "HEAD", "--not-read").out


@pytest.mark.parametrize("name", ["ops.cpp", "renamed.cpp"])
def test_ci_formats_name_files_that_exist(repository, opreg_cli, name):
    Path("my src/ops.cpp").rename(f"my src/{name}")
    command = ("lint", "--select", "removed-operator", "--against", "v1", "--format")
    assert f"::error file=my src/{name}," in opreg_cli(*command, "github").out
    (issue,) = opreg_cli(*command, "gitlab").json
    assert issue["location"]["path"] == f"my src/{name}" and "v1:my src/ops.cpp:4" in issue["description"]
    (result,) = opreg_cli(*command, "sarif").json["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == f"my%20src/{name}"
