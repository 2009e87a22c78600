"""Which base and inputs a command works on."""

import os
from pathlib import Path

import pytest

import opreg

STORED_SNAPSHOT = Path(__file__).parents[1] / "compatibility" / "version_1" / "snapshot.yaml"


def registry(name, top=""):
    return f"{top}\nlibraries: [{{kind: fragment, namespace: n, ops: ['{name}() -> ()']}}]"


@pytest.fixture
def ops(opreg_cli):
    def own(*arguments):
        return [
            each["name"]
            for each in opreg_cli("ops", "n::*", *arguments, "--format", "json").json["operators"]
        ]

    return own


@pytest.fixture
def version(opreg_cli):
    return lambda *arguments: opreg_cli("keys", *arguments, "--format", "json").json["torch"]


def test_the_flag_beats_the_inputs_which_beat_the_configuration(write, version):
    assert version() == "2.16"
    write("pyproject.toml", '[tool.opreg]\ntorch = "2.14"')
    assert version() == "2.14"
    write("r.yaml", registry("f", "torch: 2.4"))
    assert version("-r", "r.yaml") == "2.4"
    assert version("-r", "r.yaml", "--torch", "2.16") == "2.16"


@pytest.mark.parametrize(
    ("asked", "used", "has_notice"),
    [
        ("2.4.0", "2.4", False),
        ("2.14.1+cu128", "2.14", False),
        ("2.30", "2.16", True),
        ("2.10", "2.10", False),
        ("3.0", "2.16", True),
    ],
)
def test_versions(opreg_cli, asked, used, has_notice):
    result = opreg_cli("keys", "--torch", asked, "--format", "json")
    assert (result.json["torch"], "opreg snapshot" in result.err) == (used, has_notice)


@pytest.mark.parametrize(
    ("asked", "words"), [("2.1", "too old"), ("newest", "neither"), ("r.yaml", "not a snapshot")]
)
def test_a_base_that_cannot_be_had(write, opreg_cli, asked, words):
    write("r.yaml", registry("f"))
    result = opreg_cli("keys", "--torch", asked)
    assert (result.status, result.out) == (2, "") and words in result.err


def test_inputs_that_name_different_bases(write, opreg_cli):
    inputs = write("a.yaml", registry("f", "torch: 2.4")), write("b.yaml", registry("g", "torch: '2.16'"))
    result = opreg_cli("load", *inputs)
    assert result.status == 2 and "a.yaml:1" in result.err and "b.yaml:1" in result.err
    assert opreg_cli("load", *inputs, "--torch", "2.14").status == 0


def test_a_snapshot_path_is_relative_to_the_registry(write, tmp_path, version):
    write("sub/r.yaml", registry("f", "torch: ../old.yaml"))
    (tmp_path / "old.yaml").symlink_to(STORED_SNAPSHOT)
    assert version("-r", "sub/r.yaml") == "2.16.0+cu132"


def test_without_builtins_the_dispatcher_is_empty(write):
    dispatcher = opreg.load(write("r.yaml", registry("f", "builtins: false")))
    assert (dispatcher.operator_names(), opreg.dump_table(dispatcher, "n::f")) == (["n::f"], "")


def test_each_include_is_loaded_once_and_first(write):
    write(
        "sub/common.yaml", "libraries: [{kind: impl, namespace: n, impls: [{op: f, key: CPU, kernel: old}]}]"
    )
    write("sub/middle.yaml", "include: common.yaml")
    write(
        "r.yaml",
        "include: [sub/middle.yaml, sub/common.yaml]\nlibraries: "
        "[{kind: impl, namespace: n, impls: [{op: f, key: CPU, kernel: new}]}]",
    )
    kernels = opreg.load("r.yaml", "sub/common.yaml").operator("n::f").kernels()
    assert [each.kernel.name for each in kernels] == ["new", "old"]


def test_include_faults_are_located(write, opreg_cli):
    write("a.yaml", "include:\n  - b.yaml\n  - bb.yaml")
    write("b.yaml", "\ninclude: [a.yaml]")
    missing, cycle = opreg_cli("load", "a.yaml", "--format", "json").json["diagnostics"]
    assert (missing["path"], missing["line"]) == ("a.yaml", 3) and "b.yaml" in missing["help"]
    assert (cycle["path"], cycle["line"]) == ("b.yaml", 2) and "a.yaml -> b.yaml -> a.yaml" in cycle[
        "message"
    ]


def test_a_long_chain_of_includes_is_refused(write, opreg_cli):
    for index in range(2000):
        write(f"{index}.yaml", f"include: {index + 1}.yaml")
    assert "64 levels" in opreg_cli("load", "0.yaml").out


def test_load_remembers_paths_for_this_folder_and_below(
    write, opreg_cli, ops, version, tmp_path, monkeypatch
):
    write("project/sub/a.yaml", registry("f"))
    monkeypatch.chdir(tmp_path / "project")
    opreg_cli("load", "sub/a.yaml", "--torch", "2.4")
    monkeypatch.chdir("sub")
    write("project/sub/a.yaml", registry("g"))
    assert (ops(), version()) == (["n::g"], "2.4")
    monkeypatch.chdir(tmp_path)
    assert ops() == []
    monkeypatch.chdir("project/sub")
    assert opreg_cli("unload").status == 0
    assert (ops(), version()) == ([], "2.16")


def test_a_load_with_errors_replaces_the_last(write, opreg_cli, ops):
    opreg_cli("load", write("a.yaml", registry("f")))
    assert opreg_cli("load", write("b.yaml", registry("g", "typo: 1"))).status == 1
    assert ops() == ["n::g"]
    assert opreg_cli("ops").err.count("\n") == 1


def test_named_inputs_beat_remembered_ones_which_beat_configured_ones(write, opreg_cli, ops):
    for name in "abc":
        write(f"{name}.yaml", registry(name))
    write("pyproject.toml", '[tool.opreg]\nsources = ["c.yaml"]')
    assert ops() == ["n::c"]
    opreg_cli("load", "b.yaml")
    assert (ops(), ops("-r", "a.yaml")) == (["n::b"], ["n::a"])


def test_a_remembered_file_that_is_gone_says_how_to_go_on(write, opreg_cli):
    opreg_cli("load", write("a.yaml", registry("f")))
    os.remove("a.yaml")
    result = opreg_cli("ops")
    assert result.status == 2 and "opreg unload" in result.err


def test_an_edit_of_the_same_size_and_time_stamp_is_seen(write, ops):
    padding = "#" * 300_000
    write("big.yaml", registry("f", padding))
    status = os.stat("big.yaml")
    assert ops("-r", "big.yaml") == ["n::f"]
    write("big.yaml", registry("g", padding))
    os.utime("big.yaml", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert ops("-r", "big.yaml") == ["n::g"]


def test_a_home_that_cannot_be_written_changes_no_answer(write, opreg_cli, ops, monkeypatch, tmp_path):
    write("file", "")
    for variable in ("XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "file" / "below"))
    result = opreg_cli("load", write("a.yaml", registry("f")))
    assert result.status == 0 and "nothing is remembered" in result.err
    assert ops("-r", "a.yaml") == ["n::f"]


def test_a_damaged_snapshot_is_refused_as_an_input_too(write, opreg_cli):
    write("live.yaml", STORED_SNAPSHOT.read_bytes().replace(b"inert_aliases", b"inert"))
    result = opreg_cli("ops", "-r", "live.yaml")
    assert result.status == 2 and "live.yaml:" in result.err and "damaged" in result.err


def test_a_snapshot_that_is_both_base_and_input_registers_once(opreg_cli):
    result = opreg_cli("load", STORED_SNAPSHOT, "--torch", STORED_SNAPSHOT, "--format", "json")
    assert result.json["diagnostics"] == []


def test_a_schema_comes_out_of_the_cache_as_it_was_written(write):
    write("r.yaml", "libraries: [{kind: def, namespace: n, ops: ['f(int[] x=[1, 1, 1]) -> ()  # sizes']}]")
    for _ in ("cold", "warm"):
        assert opreg.load("r.yaml").operator("n::f").schema.arguments[0].default == (1, 1, 1)
