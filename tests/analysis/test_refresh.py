"""An analysis that outlives edits, and a warm answer against a cold one."""

import random
import shutil
from pathlib import Path

import pytest

from opreg import cache
from opreg.analysis.core import Analysis
from opreg.analysis.lint_settings import LintFlags
from opreg.analysis.linting import lint
from opreg.analysis.request import Request
from opreg.diagnostics import InputError
from opreg.source.store import FileStore
from tests.analysis.random_edits import differences

FAKE = """import torch
torch.library.define("n::own", "() -> ()")
torch.library.register_fake("n::f", lambda: 0)
"""


def cpp(*names):
    return "TORCH_LIBRARY_FRAGMENT(n, m) {" + "".join(f'm.def("{name}() -> ()");' for name in names) + "}"


def own(analysis):
    return analysis.dispatcher.changed_names()


def test_it_answers_as_before_until_it_is_refreshed(write):
    analysis = Analysis(Request(inputs=(write("a.cpp", cpp("f")),)))
    write("a.cpp", cpp("g"))
    assert own(analysis) == ["n::f"]
    assert analysis.refresh()
    assert own(analysis) == ["n::g"]


def test_an_edit_that_changes_no_registration_keeps_the_build(write):
    write("a.cpp", cpp("f"))
    analysis = Analysis(Request(inputs=(".",)))
    build = analysis.loaded
    write("notes.py", "# nothing")
    assert not analysis.refresh()
    assert analysis.loaded is build


def test_buffers_are_linted_from_another_folder(write, tmp_path):
    write("project/a.cpp", cpp("f"))
    store = FileStore(str(tmp_path / "project"))
    analysis = Analysis(Request(inputs=(".",)), store)

    def found():
        analysis.refresh()
        report = lint(analysis, LintFlags(select=("duplicate-*",)))
        return [each.location.path for each in report.diagnostics], report.suppressed

    store.set_buffer("new/b.cpp", cpp("g", "g").encode())
    assert found() == (["new/b.cpp"], 0)
    store.set_buffer("new/b.cpp", f"// opreg: ignore[duplicate-def]\n\n{cpp('g', 'g')}".encode())
    assert found() == ([], 1)
    store.set_buffer("new/b.cpp", None)
    assert found() == ([], 0)


def test_a_refresh_that_fails_leaves_it_usable(write):
    analysis = Analysis(Request(inputs=(write("a.cpp", cpp("f")),)))
    write("pyproject.toml", "[tool.opreg")
    with pytest.raises(InputError):
        analysis.refresh()
    assert own(analysis) == ["n::f"]


def test_an_error_goes_when_its_def_appears_beside_the_inputs(write):
    write("setup.py", "")
    write("pkg/a.py", FAKE)
    analysis = Analysis(Request(inputs=("pkg",)))
    assert analysis.error_count == 1
    write("csrc/a.cpp", cpp("f"))
    analysis.refresh()
    assert analysis.error_count == 0


def test_warm_answers_equal_cold_ones_on_both_streams(write, opreg_cli, monkeypatch, fuzz_rounds):
    versions = {
        "pkg/a.py": [FAKE, f"# moved\n{FAKE}", ""],
        "pkg/b.py": ["", "import torch\ntorch.ops.load_library('x.so')", "import torch\ntorch.ops.n.g()"],
        "pkg/c.cpp": ["", cpp("g"), cpp("g", "g")],
        "csrc/d.cpp": ["", cpp("f"), cpp("g")],
    }
    write("setup.py", "")
    write("pkg/a.py", FAKE)
    commands = [("ops", "-r", "pkg"), ("load", "pkg"), ("lint", "pkg")]
    fetch, chance = cache.fetch, random.Random(3)
    for _ in range(fuzz_rounds(12)):
        name = chance.choice(list(versions))
        write(name, chance.choice(versions[name]))
        warm = [opreg_cli(*command) for command in commands]
        with monkeypatch.context() as patch:
            # Only the base stays cached, which takes long to index.
            patch.setattr(
                cache,
                "fetch",
                lambda key, shape, series=None: fetch(key, shape) if key[0] == "base" else None,
            )
            assert warm == [opreg_cli(*command) for command in commands]


def test_so_do_they_after_random_edits_renames_and_deletions(tmp_path, fuzz_rounds):
    for name in ("extension", "python_extension"):
        shutil.copytree(Path(__file__).parents[1] / "oracle" / name, tmp_path / "both" / name)
    rounds = list(differences(tmp_path / "both", 1, fuzz_rounds(4)))
    assert rounds
    assert [each for each in rounds if each[1]] == []


def test_a_baseline_above_the_stores_folder_applies_from_any_current_folder(write, tmp_path):
    write("project/csrc/a.cpp", cpp("f", "f"))
    write("project/pyproject.toml", '[tool.opreg]\nbaseline = "accepted.json"\nselect = ["duplicate-def"]')
    entry = '{"path": "csrc/a.cpp", "rule": "duplicate-def"}'
    write("project/accepted.json", f'{{"version": 1, "entries": [{entry}]}}')
    analysis = Analysis(Request(inputs=(".",)), FileStore(str(tmp_path / "project/csrc")))
    report = lint(analysis, LintFlags())
    assert (report.diagnostics, report.in_baseline) == ([], 1)
