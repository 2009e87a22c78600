"""The three things that a store serves: the disk, buffers on top, and a Git revision."""

import os
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest

from opreg.project.config import find_config
from opreg.project.walk import find_files
from opreg.source import git
from opreg.source.excerpts import SourceLines
from opreg.source.revision import Revision
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="it makes a repository")


def walked(store):
    return [file.path for file in find_files(store, ["."], find_config(store))[0]]


def run_git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout


def committed():
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run_git(*command)
    return at_head()


def at_head():
    return FileStore(tree=Revision(os.getcwd(), git.tree_of(os.getcwd(), "HEAD")))


def test_paths_are_seen_from_the_stores_folder(write, tmp_path):
    write("project/src/a.py", "a")
    store = FileStore(str(tmp_path / "project"))
    assert (walked(store), store.text("src/a.py")) == (["src/a.py"], "a")
    assert [store.shown(path) for path in ("src/..", "../b.py")] == [".", str(tmp_path / "b.py")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.cpp", "\ufeffé\r\nb\r\n".encode()),
        ("a.py", "é # coding: none\rb".encode()),
        ("a.yaml", "é\nb\n".encode("utf-16")),
    ],
)
def test_an_excerpt_is_decoded_as_its_file_is(write, name, content):
    lines = SourceLines(FileStore())
    write(name, content)
    assert (lines.line(name, 1)[0], lines.line(name, 2), lines.line(name, 3)) == ("é", "b", None)


def test_a_buffer_stands_in_for_its_file_until_it_is_dropped(write):
    store = FileStore()
    write("a.py", "saved")
    store.set_buffer("a.py", b"typed")
    assert pickle.loads(pickle.dumps(store)).text("a.py") == "typed"
    stamp = store.stamp("a.py")
    store.set_buffer("a.py", b"typos")
    assert store.stamp("a.py") not in (stamp, None)
    store.set_buffer("a.py", None)
    assert store.text("a.py") == "saved"


def test_the_walk_and_the_configuration_see_files_that_were_never_saved(write):
    store = FileStore()
    write("a.py", "")
    for name in ("b.py", "new/deep/c.cpp", "old/d.py"):
        store.set_buffer(name, b"")
    store.set_buffer("pyproject.toml", b'[tool.opreg]\nexclude = ["old"]')
    assert walked(store) == ["a.py", "b.py", "new/deep/c.cpp"]


@needs_git
def test_a_revision_is_what_was_on_disk_then(write, tmp_path):
    for name in ("src/a.py", "src/é b.cpp", "third_party/lib/c.h", "third_party/d.h"):
        write(name, f"// {name}")
    Path("src/lib").symlink_to("../third_party/lib")
    Path("src/d.h").symlink_to(tmp_path / "third_party/d.h")
    Path("src/loop").symlink_to("loop")
    on_disk = FileStore()
    then = {path: on_disk.text(path) for path in walked(on_disk)}
    store = committed()
    for folder in ("src", "third_party"):
        shutil.rmtree(folder)
    write("later.py", "")
    assert "src/lib/c.h" in then
    for each in (store, pickle.loads(pickle.dumps(store))):
        assert {path: each.text(path) for path in walked(each)} == then
    with pytest.raises(UnreadableFileError, match="No such file"):
        store.text("later.py")


@needs_git
def test_a_part_of_an_old_file_leaves_the_next_whole(write):
    write("a.py", "a" * 3_000_000)
    write("b.py", "b")
    store = committed()
    assert (store.read_start("a.py", 2), store.read_source("b.py")) == (b"aa", b"b")
    assert store.stamp("a.py") != store.stamp("b.py")


@needs_git
def test_a_revision_knows_which_files_it_lacks(write, tmp_path):
    write("a.py", "a")
    committed()
    blob = run_git("rev-parse", "HEAD:a.py").strip()
    os.remove(f".git/objects/{blob[:2]}/{blob[2:]}")
    store = at_head()
    assert store.tree.missing == {str(tmp_path / "a.py")}
    with pytest.raises(UnreadableFileError, match="lacks its content"):
        store.text("a.py")
