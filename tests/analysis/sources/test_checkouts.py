"""The files of a Git checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from opreg.project.config import find_config
from opreg.project.walk import find_files
from opreg.source.store import FileStore

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="it makes repositories")

TRACKED = ["a.py", "lib/kept.py"]


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def walked(*inputs, store=None):
    store = store or FileStore()
    files, _ = find_files(store, inputs or ["."], find_config(store))
    return sorted(file.path for file in files if file.input is not None)


@pytest.fixture(autouse=True)
def checkout(write):
    for name in (*TRACKED, "tests/b.py", "third_party/c.py", "docs/_downloads/1f/d.py"):
        write(name, "")
    write(".gitignore", "lib/\ngen/\n*_pb.py\n")
    git("init")
    git("add", "--force", ".")
    git("commit", "-m", "All")
    for name in ("lib/made.py", "gen/deep/d.py", "gen/deep/d_pb.py", "protos/deep/e_pb.py"):
        write(name, "")


def test_files_are_tracked_or_not_ignored(write, tmp_path):
    for name in ("new/é.py", "new/f_pb.py", "scratch/g.py", "mine.py"):
        write(name, "")
    write(".git/info/exclude", "scratch\nlinked\n")
    write(".git/everywhere", "mine.py\n")
    git("config", "core.excludesFile", str(tmp_path / ".git/everywhere"))
    Path("linked").symlink_to("third_party")
    Path("a.py").unlink()
    assert walked() == ["lib/kept.py", "new/é.py"]
    assert (walked("new"), walked("scratch")) == (["new/é.py"], ["scratch/g.py"])


def test_a_named_folder_is_read_though_git_ignores_it(write):
    assert walked("gen") == walked("gen/deep") == ["gen/deep/d.py"]
    assert walked("lib") == ["lib/kept.py", "lib/made.py"]
    write("gen/deep/pyproject.toml", "")
    assert walked("gen/deep") == ["gen/deep/d.py"]
    write("gen/pyproject.toml", "")
    assert walked("gen") == ["gen/deep/d.py"]


def test_exclude_leaves_out_tracked_files_and_takes_back_ignored_ones(write):
    write("pyproject.toml", '[tool.opreg]\nexclude = ["lib", "!gen/", "!e_pb.py"]')
    assert walked() == ["a.py", "gen/deep/d.py", "protos/deep/e_pb.py"]


def test_unsaved_files_count():
    store = FileStore()
    for name in ("new/h.py", "protos/deep/i.py", "gen/j.py"):
        store.set_buffer(name, b"")
    assert walked(store=store) == [*TRACKED, "new/h.py", "protos/deep/i.py"]


def test_a_nested_repository_has_its_own_rules_even_in_a_hook(write, tmp_path, monkeypatch):
    for name in ("inner/k_pb.py", "inner/local.py"):
        write(name, "")
    git("init", "inner")
    write("inner/.git/info/exclude", "local.py")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))
    assert walked() == ["a.py", "inner/k_pb.py", "lib/kept.py"]


def test_a_worktree_is_a_checkout_of_its_own():
    git("worktree", "add", "other")
    assert (walked(), walked("other")) == (TRACKED, [f"other/{name}" for name in TRACKED])


@pytest.mark.parametrize(("name", "value"), [("PATH", ""), ("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")])
def test_where_git_does_not_answer_the_gitignore_files_decide(monkeypatch, name, value):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv(name, value)
    assert walked() == ["a.py"]


def test_no_monitor_runs_and_nothing_is_written(tmp_path):
    git("config", "core.fsmonitor", f"touch '{tmp_path}/ran'")
    git("config", "core.untrackedCache", "true")
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    assert (walked(), walked("lib")) == (TRACKED, ["lib/kept.py", "lib/made.py"])
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before


@pytest.mark.parametrize(
    ("leaving", "count"), [(("sparse-checkout", "set", "lib"), 2), (("rm", "-r", "extra"), 1)]
)
def test_a_baseline_keeps_the_entries_of_files_that_are_not_checked_out(write, opreg_cli, leaving, count):
    for folder, name in (("lib", "f"), ("extra", "g")):
        write(f"{folder}/ops.cpp", f'TORCH_LIBRARY_FRAGMENT(n, m) {{ m.def("{name}(int x) -> int"); }}')
    git("add", "--force", "lib/ops.cpp", "extra")
    git("commit", "-m", "More")
    opreg_cli("lint", "--baseline", "b.json", "--write-baseline")
    git(*leaving)
    opreg_cli("lint", "--baseline", "b.json", "--write-baseline")
    assert Path("b.json").read_text().count("missing-kernel") == count
