"""What `lint` checks, with which rules, and its exit status."""

import pytest

import opreg
from tests.cli.lint.conftest import ERROR, FAULTY, WARNING

OPT_IN = "warning missing-backend ops.yaml:7"


@pytest.mark.parametrize(
    ("settings", "flags", "expected"),
    [
        ("", "", [ERROR, WARNING]),
        ('select = ["refused"]', "", [ERROR]),
        ('select = []\nextend-select = ["missing-k*"]', "", [WARNING]),
        ('ignore = ["Missing_Kernel"]', "", [ERROR]),
        ('ignore = ["missing-kernel"]', "--select missing-kernel,duplicate-def", [ERROR, WARNING]),
        ('ignore = ["missing-kernel"]', "--extend-select missing-kernel", [ERROR, WARNING]),
        ('select = ["default"]', "--ignore refused", [WARNING]),
        ('per-file-ignores = {"*.yaml" = ["suspect"], "other/" = ["all"]}', "", [ERROR]),
        ("", "--per-file-ignores ./ops.yaml:duplicate-def", [WARNING]),
        ('severity = {suspect = "error"}', "", [ERROR, WARNING.replace("warning", "error")]),
        ('severity = {suspect = "error"}', "--severity missing-kernel=warning", [ERROR, WARNING]),
        ('required-backends = ["cuda"]', "", [ERROR, OPT_IN, WARNING]),
        ("", "--required-backends CUDA,CPU", [ERROR, OPT_IN, WARNING]),
    ],
)
def test_flags_go_on_top_of_settings(faulty, configure, found, settings, flags, expected):
    configure(settings)
    assert found(*flags.split()) == expected


@pytest.mark.parametrize(
    ("settings", "flags", "status"),
    [
        ("", "", 1),
        ("", "--ignore refused", 0),
        ("", "--ignore refused --fail-on-warnings", 1),
        ("fail-on-warnings = true", "--ignore refused", 1),
        ("fail-on-warnings = true", "--ignore refused --no-fail-on-warnings", 0),
        ("fail-on-warnings = true", "--severity all=note", 0),
    ],
)
def test_the_exit_status(faulty, configure, opreg_cli, settings, flags, status):
    configure(settings)
    assert opreg_cli("lint", *flags.split()).status == status


@pytest.mark.parametrize(
    ("settings", "flags", "words"),
    [
        ('\nignore = ["missing-kernal"]', "", "pyproject.toml:3: there is no rule 'missing-kernal'"),
        ('[tool.opreg.severity]\n\nnope = "note"', "", "pyproject.toml:4: there is no rule"),
        ('severity = {all = "fatal"}', "", "pyproject.toml:2: tool.opreg.severity.all must be"),
        ('required-backends = ["CUDO"]', "", "pyproject.toml:2: there is no dispatch key"),
        ("", "--select missing-kernal", "did you mean missing-kernel"),
        ("", "--severity all", "RULE=LEVEL"),
        ("", "--per-file-ignores ops.yaml", "PATTERN:RULES"),
    ],
)
def test_a_wrong_setting_is_named(faulty, configure, opreg_cli, settings, flags, words):
    configure(settings)
    result = opreg_cli("lint", *flags.split())
    assert (result.status, result.out) == (2, "")
    assert words in result.err


def test_inputs_are_the_arguments_else_the_sources_and_never_what_was_loaded(
    faulty, write, configure, found, opreg_cli
):
    write("clean/ops.py", "import torch\n")
    opreg_cli("load", "clean")
    assert found() == [ERROR, WARNING]
    configure('sources = ["clean"]')
    assert found() == []
    assert found(faulty) == [ERROR, WARNING]


def test_nothing_to_check_is_no_success(write, opreg_cli):
    write("notes.yaml", "a: 1")
    result = opreg_cli("lint")
    assert (result.status, result.out) == (2, "")
    assert "nothing to check" in result.err


def test_patterns_hold_from_the_folder_of_the_configuration(write, configure, found, monkeypatch):
    write("src/ops.yaml", FAULTY)
    configure('per-file-ignores = {"src/ops.yaml" = ["refused"]}')
    monkeypatch.chdir("src")
    assert found() == [WARNING]


def test_a_warm_run_misses_no_edit(write, found):
    write("ops.yaml", FAULTY)
    write("caller.py", "import torch\ntorch.ops.acme.f(1)\n")
    assert found() == found() == [ERROR, WARNING]
    write("caller.py", "import torch\ntorch.ops.acme.h(1)\n")
    assert found() == ["warning undefined-use caller.py:2", ERROR, WARNING]
    write("ops.yaml", FAULTY.replace("- f(", "- h("))
    assert found() == ["warning missing-kernel ops.yaml:6", WARNING]


def test_the_summary_counts_what_was_not_read(write, opreg_cli):
    write("ops.py", "import torch\n" + "torch.library.define(input(), '() -> ()')\n" * 4)
    assert "(4 places not read)" in opreg_cli("lint").out
    assert "ops.py:5" not in opreg_cli("lint").out
    assert "not read: ops.py:5" in opreg_cli("lint", "--not-read").out


def test_the_python_api_agrees(faulty, configure):
    assert [each.rule for each in opreg.lint_files(faulty)] == ["duplicate-def", "missing-kernel"]
    configure('ignore = ["refused"]')
    assert [str(each.location) for each in opreg.lint_files()] == ["ops.yaml:7"]
    assert [each.severity for each in opreg.lint_files(select=["refused"])] == ["error"]


def test_rules_are_listed_and_explained(opreg_cli):
    heading, first, *_ = opreg_cli("rules").out.splitlines()
    assert heading.startswith("Refused by PyTorch") and "`refused`" in heading
    assert first.split()[:2] == ["duplicate-def", "error"]
    assert opreg_cli("rules", "missing-kernel").out.startswith(
        "missing-kernel: warning, in the group suspect"
    )
    rules = opreg_cli("rules", "opt-in", "--format", "json").json["rules"]
    assert {each["is_default"] for each in rules} == {False}
    assert opreg_cli("rules", "nope").status == 2
