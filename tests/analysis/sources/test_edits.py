"""The real readers on projects of several files."""

import os

import pytest

from opreg.analysis.sources import SourceSet
from opreg.model.declarations import DefDecl
from opreg.project.config import Config
from opreg.readers import cpp, python
from opreg.source.store import FileStore

HELPERS = """import torch
NAMESPACE = "acme"
def before():
    return 1
def prefix():
    return "op_"
def add_op(name):
    torch.library.define(f"{NAMESPACE}::{prefix()}{name}", "() -> ()")
def after():
    return 2
"""


@pytest.fixture
def read_paths(monkeypatch):
    paths, read = [], python.read
    monkeypatch.setattr(python, "read", lambda path, *rest: paths.append(path) or read(path, *rest))
    return paths


def readings():
    return {
        unit.path: unit.reading for unit in SourceSet(FileStore(), ["."], Config(), ()).registrations.files
    }


def schemas(path):
    return [d.schema for d in readings()[path].declarations if isinstance(d, DefDecl)]


@pytest.mark.parametrize(
    ("old", "new", "read_again"),
    [
        ("return 2", "return 3", []),
        ("return 2", "x = 2\n    return x", []),
        ("return 2\n", "return 2\n# the end", []),
        ("def before", "\n# a comment\nUNRELATED = 1\ndef before", []),
        ("def add_op(name):", "def add_op(\n    name,  # without the namespace\n):", []),
        ("return 1", "x = 1\n    return x", []),
        ("() -> ()", "() -> int", ["user.py"]),
        ("op_", "my_", ["user.py"]),
        ("acme", "other", ["user.py"]),
        ("return 2", "global NAMESPACE", ["user.py"]),
        ("return 2", "from x import y", []),
        ("def after", "def prefix", ["user.py"]),
        ("def before():\n    return 1", "def before():\n    add_op('b')", []),
        ("def before():\n    return 1", "def before(n='b'):\n    add_op(n)", ["bystander.py"]),
    ],
)
def test_a_reading_depends_on_what_it_used_of_a_module(write, read_paths, monkeypatch, old, new, read_again):
    write("helpers.py", HELPERS)
    write("user.py", "from helpers import add_op\nadd_op('f')")
    write("bystander.py", "# torch.library\nfrom helpers import before\nbefore()")
    assert schemas("user.py") == ["op_f() -> ()"]
    write("helpers.py", HELPERS.replace(old, new))
    read_paths.clear()
    warm = readings()
    assert sorted(read_paths) == sorted(["helpers.py", *read_again])
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath(".cold"))
    assert warm == readings()


@pytest.mark.parametrize(
    ("module", "name"), [("second", "add_twice"), ("third", "add_thrice"), ("package", "add_op")]
)
def test_a_wrapper_is_followed_through_modules_without_a_trigger_word(write, read_paths, module, name):
    write("helpers.py", HELPERS)
    write("second.py", "from helpers import add_op\ndef add_twice(name):\n    add_op(name)")
    write("third.py", "from second import add_twice\ndef add_thrice(name):\n    add_twice(name)")
    write("package/__init__.py", "from helpers import add_op")
    write("user.py", f"# torch.library\nfrom {module} import {name}\ndef set_up():\n    {name}('f')")
    assert schemas("user.py") == ["op_f() -> ()"]
    read_paths.clear()
    assert (schemas("user.py"), read_paths) == (["op_f() -> ()"], [])


def test_a_long_chain_of_wrappers(write):
    write("m0.py", f"{HELPERS}add_op0 = add_op")
    for i in range(1, 8):
        write(f"m{i}.py", f"from m{i - 1} import add_op{i - 1}\ndef add_op{i}(n):\n    add_op{i - 1}(n)")
    write("user.py", "from m7 import add_op7\nadd_op7('f')")
    assert schemas("user.py") == ["op_f() -> ()"]


def test_a_comment_in_a_header_spares_the_files_that_include_it(write, monkeypatch):
    paths, read = [], cpp.read
    monkeypatch.setattr(cpp, "read", lambda path, *rest: paths.append(path) or read(path, *rest))
    header = '#define NAME \\\n  "f"\nvoid kernel(at::Tensor x,\n  int64_t n);\n'
    write("ops.h", header)
    write("ops.cpp", '#include "ops.h"\nTORCH_LIBRARY(a, m) { m.def(NAME, &kernel); }')
    readings()
    for edited, read_again in [
        ("// more\n\n" + header.replace("x,", "/* input */ x,  // why"), []),
        (header.replace('"f"', '"f "'), ["ops.cpp"]),
        (header.replace("\\\n", "\\\n\n"), ["ops.cpp"]),
    ]:
        write("ops.h", edited)
        paths.clear()
        warm = readings()
        assert paths == read_again
        with monkeypatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", os.path.abspath(f".cold{len(edited)}"))
            assert warm == readings()
