import os
import shutil
from pathlib import Path

import pytest

from opreg.analysis.request import Request
from opreg.editor.project import Project
from opreg.loader.inventory import MAX_SEARCHES
from tests.editor.random_typing import differences

ROOT = Path(__file__).parents[2]
WRAPPER = """\
import torch
def define(name):
    torch.library.define(f"acme::{name}", "(Tensor x) -> Tensor")
"""


@pytest.fixture
def typed(write, tmp_path):
    """Gives the rules that find something with these buffers, without a look at the disk."""
    project = Project(Request(), str(tmp_path))

    def check(looks_at_disk=False, **texts):
        buffers = {str(tmp_path / f"{name}.py"): text for name, text in texts.items()}
        return [each.rule for each in project.check(buffers, looks_at_disk).diagnostics]

    check.project = project
    return check


def test_random_typing_finds_what_the_saved_files_do(tmp_path, fuzz_rounds):
    for each in ("tests/oracle/extension", "tests/oracle/python_extension", "registries/examples/norms"):
        shutil.copytree(ROOT / each, tmp_path / "all" / Path(each).name)
    rounds = list(differences(tmp_path / "all", 1, fuzz_rounds(30)))
    assert rounds
    assert [each for each in rounds if each[1]] == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "from tools import define\ndefine('f')\ndefine('f')\n"),
        ("import tools\n", "import tools\ntools.define('f')\ntools.define('f')\n"),
        ("import torch\n", "import torch\n" + "torch.library.define('acme::f', '() -> ()')\n" * 2),
    ],
)
def test_a_file_is_read_as_soon_as_typing_makes_it_register(write, typed, before, after):
    write("tools.py", WRAPPER)
    write("user.py", before)
    assert "duplicate-def" not in typed()
    assert "duplicate-def" in typed(user=after)
    assert "duplicate-def" not in typed()


def test_a_file_that_is_only_a_buffer_comes_and_goes(write, typed):
    write("tools.py", WRAPPER + "define('f')\n")
    assert "duplicate-def" not in typed()
    assert "duplicate-def" in typed(new="import tools\ntools.define('f')\n")
    assert "duplicate-def" not in typed()


def test_a_new_file_on_disk_waits_for_a_look_at_it(write, typed):
    write("tools.py", WRAPPER + "define('f')\n")
    typed()
    write("new.py", "import tools\ntools.define('f')\n")
    assert "duplicate-def" not in typed()
    assert "duplicate-def" in typed(looks_at_disk=True)


def test_typing_writes_nothing_to_the_cache(write, typed, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home := tmp_path_factory.mktemp("own")))
    write("tools.py", WRAPPER + "define('f')\n")

    def entries_after(**texts):
        typed(**texts)
        typed.project.write_cache()
        return {each.name: each.inode() for each in os.scandir(home / "opreg")}

    first = entries_after()
    assert entries_after(tools=WRAPPER + "define('g')\n") == first
    write("tools.py", WRAPPER + "define('g')\n")
    assert entries_after() != first


def test_advice_does_not_run_out_while_names_are_typed(write, tmp_path):
    write("tools.py", WRAPPER + "define('normalize')\n")
    write("user.py", "")
    project = Project(Request(), str(tmp_path))
    for number in range(MAX_SEARCHES + 1):
        text = f"import torch\ntorch.ops.acme.normalize_v{number}(x)\n"
        found = project.check({str(tmp_path / "user.py"): text}, looks_at_disk=False).diagnostics
        assert [e.help for e in found if e.rule == "undefined-use"] == ["did you mean acme::normalize?"]
