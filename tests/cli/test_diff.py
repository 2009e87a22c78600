import pytest

LIBRARY = "libraries: [{kind: def, namespace: n, ops: ['%s']}]\n"
PLAIN = LIBRARY % "f(Tensor x) -> Tensor"


def test_exit_status(write, opreg_cli):
    write("a.yaml", PLAIN)
    write("b.yaml", LIBRARY % "f(Tensor x, int k) -> Tensor")
    result = opreg_cli("diff", "a.yaml", "b.yaml")
    assert result.status == 0
    assert "n::f  breaking: the new argument k has no default" in result.out
    assert opreg_cli("diff", "a.yaml", "b.yaml", "--exit-code").status == 1
    same = opreg_cli("diff", "a.yaml", "a.yaml", "--exit-code")
    assert (same.status, same.out.splitlines()[-1]) == (0, "No differences.")


@pytest.mark.parametrize(
    ("arguments", "versions"),
    [
        (["2.4", "plain.yaml"], ["2.4", "2.4"]),
        (["plain.yaml", "old.yaml"], ["2.4", "2.4"]),
        (["old.yaml", "plain.yaml", "--torch", "2.16"], ["2.4", "2.16"]),
        (["plain.yaml", "plain.yaml"], ["2.14", "2.14"]),
        (["plain.yaml", "2.16.1+cu128"], ["2.16", "2.16"]),
    ],
)
def test_each_sides_base(write, opreg_cli, arguments, versions):
    write("pyproject.toml", '[tool.opreg]\ntorch = "2.14"\nsources = ["old.yaml"]\n')
    write("plain.yaml", PLAIN)
    write("old.yaml", f"torch: 2.4\n{PLAIN}")
    report = opreg_cli("diff", *arguments, "--format", "json").json
    assert [report["old"]["torch"], report["new"]["torch"]] == versions


def test_an_existing_path_beats_a_version(write, opreg_cli):
    write("2.4/ops.cpp", 'TORCH_LIBRARY(n, m) { m.def("f() -> ()"); }')
    report = opreg_cli("diff", "2.16", "2.4", "--format", "json").json
    assert (report["added"], report["removed"], report["changed"]) == (["n::f"], [], [])


def test_only_an_explicit_registry_narrows(write, opreg_cli):
    write("mine.yaml", "libraries: [{kind: impl, namespace: aten, key: XLA, impls: [histogram.bin_ct, mm]}]")
    narrowed = opreg_cli("diff", "2.14", "2.16", "-r", "mine.yaml", "--format", "json").json
    assert (narrowed["added"], [each["name"] for each in narrowed["changed"]]) == (
        [],
        ["aten::histogram.bin_ct"],
    )
    opreg_cli("load", "mine.yaml")
    assert opreg_cli("diff", "2.14", "2.16", "--format", "json").json["added"]


def test_the_text_is_short_unless_all_is_asked_for(opreg_cli):
    added = opreg_cli("diff", "2.14", "2.16", "--format", "json").json["added"]
    assert len(opreg_cli("diff", "2.14", "2.16").out.splitlines()) < 80
    everything = opreg_cli("diff", "2.14", "2.16", "--all").out
    assert all(name in everything for name in added)


@pytest.mark.parametrize(("side", "words"), [("absent.yaml", "neither an existing path"), ("1.9", "too old")])
def test_a_side_that_is_nothing(opreg_cli, side, words):
    result = opreg_cli("diff", "2.16", side)
    assert (result.status, result.out) == (2, "")
    assert words in result.err


def test_a_long_schema_is_shown_where_it_differs(write, opreg_cli):
    arguments = ", ".join(f"Tensor x{number}" for number in range(12))
    write("a.yaml", LIBRARY % f"f({arguments}) -> ()")
    write("b.yaml", LIBRARY % f"f({arguments.replace('Tensor x5', 'int x5')}) -> ()")
    lines = [line.strip() for line in opreg_cli("diff", "a.yaml", "b.yaml").out.splitlines()]
    assert "- (..., Tensor x4, Tensor x5, Tensor x6, ..." in lines
    assert "+ (..., Tensor x4, int x5, Tensor x6, ..." in lines


def test_narrowing_keeps_only_the_fallbacks_and_keys_of_the_inputs_backends(write, opreg_cli):
    source = 'TORCH_LIBRARY(n, m) { m.def("f() -> ()"); m.impl("f", c10::DispatchKey::KEY, f); }'
    write("cpu.cpp", source.replace("KEY", "CPU"))
    write("npu.cpp", source.replace("KEY", "PrivateUse1"))
    assert opreg_cli("diff", "2.4", "2.16", "-r", "cpu.cpp", "--exit-code").status == 0
    report = opreg_cli("diff", "2.4", "2.16", "-r", "npu.cpp", "--format", "json").json
    assert [each["key"] for each in report["fallbacks"]] == ["AutogradPrivateUse1"]
