import json
from pathlib import Path

import pytest

from tests.cli.lint.conftest import ERROR, FAULTY, WARNING


@pytest.fixture
def accepted(faulty, configure, opreg_cli):
    configure('baseline = "accepted.json"')
    assert opreg_cli("lint", "--write-baseline").status == 0
    return Path("accepted.json")


def test_the_file_format(accepted):
    assert json.loads(accepted.read_text()) == {
        "version": 1,
        "entries": [
            {"path": "ops.yaml", "rule": "duplicate-def", "operator": "acme::f"},
            {"path": "ops.yaml", "rule": "missing-kernel", "operator": "acme::g"},
        ],
    }


def test_moved_code_stays_accepted_and_new_faults_do_not(accepted, write, found):
    assert found("--no-baseline") == [ERROR, WARNING]
    write("ops.yaml", f"\n{FAULTY}      - h(Tensor x) -> Tensor\n")
    assert found() == ["warning missing-kernel ops.yaml:9"]


def test_one_more_of_a_kind_shows_them_all(accepted, write, found):
    write("ops.yaml", f"{FAULTY}      - f(Tensor y) -> Tensor\n")
    assert found() == [ERROR, "error duplicate-def ops.yaml:8"]


def test_a_fixed_fault_leaves_a_stale_entry_until_the_file_is_written_again(accepted, write, found):
    before = accepted.read_text()
    write("ops.yaml", FAULTY.replace("      - g(Tensor x) -> Tensor\n", ""))
    assert found() == ["warning stale-baseline-entry accepted.json:5"]
    assert accepted.read_text() == before
    assert found("--write-baseline") == found() == []


@pytest.mark.parametrize("narrowing", ["other.py", "--select=int-size,housekeeping"])
def test_a_partial_run_leaves_the_other_entries_alone(accepted, write, found, narrowing):
    write("other.py", "import torch\n")
    before = accepted.read_text()
    assert found(narrowing) == found(narrowing, "--write-baseline") == []
    assert accepted.read_text() == before


def test_it_holds_from_another_folder_and_as_an_editor_saves_it(accepted, found, monkeypatch):
    accepted.write_bytes(b"\xef\xbb\xbf" + accepted.read_bytes().replace(b"\n", b"\r\n"))
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert found("..") == []


@pytest.mark.parametrize(
    ("content", "words"),
    [("{\n<<<<<<< HEAD\n", "accepted.json:2: not valid JSON"), ('{"name": "x"}', "not a baseline")],
)
def test_a_file_that_is_no_baseline_is_never_overwritten(accepted, opreg_cli, content, words):
    accepted.write_text(content)
    result = opreg_cli("lint", "--write-baseline")
    assert (result.status, words in result.err, accepted.read_text()) == (2, True, content)


@pytest.mark.parametrize("flags", ["--baseline missing.json", "--write-baseline"])
def test_a_baseline_must_be_named_and_exist(faulty, opreg_cli, flags):
    assert opreg_cli("lint", *flags.split()).status == 2


def entries(*listed):
    return json.dumps({"version": 1, "entries": [{"rule": "missing-kernel", **each} for each in listed]})


def test_an_entry_for_one_argument_does_not_accept_another(write, found):
    flags = "--select", "int-size", "--baseline", "b.json"
    write("ops.cpp", 'TORCH_LIBRARY(n, m) { m.def("f(int rows) -> ()"); }')
    assert found(*flags, "--write-baseline") == []
    write("ops.cpp", 'TORCH_LIBRARY(n, m) { m.def("f(int rows, int width) -> ()"); }')
    assert found(*flags) == ["warning int-size ops.cpp:1"]


def test_an_entry_under_a_placeholder_holds_once_the_namespace_is_known(write, configure, found):
    write("ops.cpp", 'TORCH_LIBRARY(TORCH_EXTENSION_NAME, m) { m.def("f() -> ()"); }')
    assert found("--baseline", "b.json", "--write-baseline") == []
    configure('defines = { TORCH_EXTENSION_NAME = "_C" }')
    assert (found(), found("--baseline", "b.json")) == (["warning missing-kernel ops.cpp:1"], [])


@pytest.mark.parametrize(
    ("settings", "flags", "text", "is_checked"),
    [
        ("", "", "", True),
        ("", "", "TORCH_LIBRARY_FRAGMENT(n, m) { m.def(computed()); }", False),
        ("", "", "TORCH_LIBRARY_FRAGMENT(other, m) { m.def(computed()); }", True),
        ('exclude = ["old.cpp"]', "", "", False),
        ('per-file-ignores = { "old.cpp" = ["missing-kernel"] }', "", "", False),
        ('targets.a.files = ["old.cpp"]\ntargets.b.files = ["new.cpp"]', "--target=a", "", True),
        ('targets.a.files = ["old.cpp"]\ntargets.b.files = ["new.cpp"]', "--target=b", "", False),
        ('targets.a.files = ["old.cpp"]\ntargets.b.files = ["*.cpp"]', "--target=b", "", False),
    ],
)
def test_only_what_was_checked_goes_stale_or_is_dropped(
    write, configure, found, settings, flags, text, is_checked
):
    configure(f'baseline = "b.json"\n{settings}')
    write("b.json", entries({"path": "old.cpp", "operator": "n::f"}))
    write("old.cpp", text)
    write("new.cpp", "")
    assert found(*flags.split()) == ["warning stale-baseline-entry b.json:1"] * is_checked
    found("--write-baseline", *flags.split())
    assert ("n::f" in Path("b.json").read_text()) != is_checked
