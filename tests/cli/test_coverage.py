from pathlib import Path

import pytest

from opreg.query.coverage.matrix import Matrix, MatrixRow
from opreg_cli.page import Page
from opreg_cli.render.coverage import render_matrix

EXAMPLES = Path(__file__).parents[2] / "registries" / "examples"


def test_the_matrix_is_legible_without_colour(opreg_cli):
    result = opreg_cli("coverage", "-r", EXAMPLES / "extension.yaml")
    rows = [line.split() for line in result.out.splitlines()]
    assert result.status == 0
    assert ["CPU", "CUDA", "fake", "autograd", "autocast"] in rows
    assert ["acme::scale", "yes", "-", "yes", "-", "-"] in rows
    assert "\x1b[" in opreg_cli("coverage", "-r", EXAMPLES / "extension.yaml", "--color", "always").out


def test_a_long_matrix_is_folded(write, opreg_cli):
    ops = ", ".join(f"f{number}(Tensor x) -> Tensor" for number in range(50))
    write("r.yaml", f"libraries: [{{kind: def, namespace: n, ops: [{ops}], impls: [stray]}}]")
    folded = opreg_cli("coverage", "-r", "r.yaml").out
    assert "n::f0 +49" in folded
    assert "1 operator with kernels and no def" in folded
    assert opreg_cli("coverage", "-r", "r.yaml", "--all").out.count("n::f") == 50


def test_the_matrix_fits_a_narrow_terminal():
    backends = dict.fromkeys(("CPU", "CUDA", "XPU"), "kernel")
    rows = [
        MatrixRow(f"a_long_namespace::{'f' * size}", backends, "missing", "missing", "missing")
        for size in (5, 60)
    ]
    page = Page(70, colour=False)
    render_matrix(page, Matrix(tuple(backends), tuple(rows)), 0, everything=False)
    assert max(map(len, page.text().splitlines())) <= 70


def test_a_backend_in_json(opreg_cli):
    arguments = "--backend", "kPrivateUse1", "-r", EXAMPLES / "backend.yaml", "--format", "json"
    report = opreg_cli("coverage", *arguments).json
    statuses = {each["name"]: each["status"] for each in report["operators"]}
    assert [statuses[f"aten::{name}"] for name in ("add.out", "add.Tensor", "sin")] == [
        "kernel",
        "composite",
        "missing",
    ]
    assert (report["version"], report["backend"], report["gaps"]) == (1, "PrivateUse1", [])
    assert sum(report["counts"].values()) == len(statuses)


@pytest.mark.parametrize("view", [[], ["--backend", "XLA"]])
def test_code_that_was_not_read_is_counted(write, opreg_cli, view):
    write("k.cpp", "TORCH_LIBRARY_IMPL(aten, XLA, m) { m.impl(name(), kernel); }")
    assert "1 place could not be read" in opreg_cli("coverage", "-r", "k.cpp", *view).out


def test_gaps_come_first(opreg_cli):
    lines = opreg_cli("coverage", "--backend", "PrivateUse1", "--torch", "2.4").out.splitlines()
    assert lines[2].startswith("warning: AutogradPrivateUse1 has no fallback")
    assert len(lines) < 30


def test_a_file_of_names(write, opreg_cli):
    lines = [
        "# model",
        "aten::mm.default",
        "\ttorch.ops.aten.relu.default # hot",
        "relu7",
        "gather_backward(Tensor)",
    ]
    write("my ops.txt", "\r\n".join([*lines, "aten::rsub"]).encode("utf-8-sig"))
    result = opreg_cli("coverage", "--backend", "XLA", "--ops", "my ops.txt", "--format", "json")
    names = [each["name"].removeprefix("aten::") for each in result.json["operators"]]
    assert names == [
        "gather_backward",
        "mm",
        "relu",
        "rsub.Scalar",
        "rsub.Scalar_out",
        "rsub.Tensor",
        "rsub.Tensor_out",
    ]
    assert "my ops.txt:4: there is no operator named relu7; did you mean" in result.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--backend", ""], "no dispatch key"),
        (["--backend", "CUDO"], "did you mean CUDA"),
        (["--backend", "AutogradXLA"], "did you mean XLA"),
        (["--backend", "CompositeExplicitAutograd"], "not the key of a backend"),
        (["--backend", "XLA", "--tag", "cor"], "did you mean core"),
        (["--backend", "XLA", "--namespace", "atne"], "did you mean aten"),
        (["--backend", "XLA", "--ops", "absent.txt"], "cannot read absent.txt"),
        (["--backend", "XLA", "--ops", "wide.txt"], "not UTF-8"),
        (["--backend", "XLA", "--ops", "empty.txt"], "names no operator"),
    ],
)
def test_what_cannot_be_answered(write, opreg_cli, arguments, words):
    write("wide.txt", "mm".encode("utf-16"))
    write("empty.txt", "")
    result = opreg_cli("coverage", *arguments)
    assert (result.status, result.out) == (2, "")
    assert words in result.err


def test_with_no_inputs_the_matrix_is_the_bases(write, opreg_cli):
    result = opreg_cli("coverage", "--format", "json")
    rows = {row["name"]: row["backends"] for row in result.json["operators"]}
    assert (result.status, rows["aten::nonzero"]) == (0, {"CPU": "kernel", "CUDA": "kernel"})
    assert "-r PATH" in result.err
    assert "QuantizedCPU" in opreg_cli("coverage", "--namespace", "quantized").out


def test_a_bare_name_means_all_overloads(write, opreg_cli):
    write("ops.txt", "aten::all\nrelu")
    report = opreg_cli("coverage", "--backend", "XLA", "--ops", "ops.txt", "--format", "json").json
    names = {each["name"] for each in report["operators"]}
    assert names >= {"aten::all", "aten::all.out", "aten::all.dim", "aten::relu", "aten::relu.out"}


def test_a_recorded_list_is_ranked_by_its_calls(write, opreg_cli):
    write("ops.txt", "aten::add.out  # 1 call\naten::acos.out  # 1,200 calls\naten::acos.default # 5 calls")
    report = opreg_cli("coverage", "--backend", "PrivateUse1", "--ops", "ops.txt", "--format", "json").json
    assert [(task["name"], task["calls"]) for task in report["todo"]] == [
        ("aten::acos.out", 1205),
        ("aten::empty.memory_format", 5),
        ("aten::add.out", 1),
    ]


def test_the_headline_leaves_out_the_fallback(write, opreg_cli):
    write("r.yaml", "libraries: [{kind: impl, namespace: _, key: PrivateUse1, fallback: boxed}]")
    write("ops.txt", "aten::linear.default\naten::relu.default\naten::detach.default")
    result = opreg_cli("coverage", "-r", "r.yaml", "--backend", "PrivateUse1", "--ops", "ops.txt")
    assert "PrivateUse1 is known to run 1 of 3 operators" in result.out


COMPUTED = """\
    import os, torch
    key = os.environ["VENDOR"].upper() if os.environ.get("VENDOR") else vendor().key
    library = torch.library.Library("aten", "IMPL")
    for name in ("relu", "add.out"):
        library.impl(name, abs, key)
"""


def test_a_setting_names_a_computed_key(write, opreg_cli):
    write("k.py", COMPUTED)
    assert "`computed-key`" in opreg_cli("lint", "--not-read").out
    write("pyproject.toml", '[tool.opreg]\ncomputed-key = "PrivateUse1"')
    report = opreg_cli(
        "coverage", "-r", ".", "--backend", "PrivateUse1", "--namespace", "aten", "--format", "json"
    ).json
    assert (report["counts"]["kernel"], report["not_read"], report["out_of_sight"]) == (2, 0, None)


@pytest.mark.parametrize(("key", "why"), [("XPU", "PyTorch's own tree"), ("PrivateUse1", "k.cpp:1")])
def test_a_backend_that_is_out_of_sight_is_not_judged(write, opreg_cli, key, why):
    write("k.cpp", f"TORCH_LIBRARY_IMPL(aten, {key}, m) {{ m.impl(name(), kernel); }}")
    text = opreg_cli("coverage", "-r", "k.cpp", "--backend", key).out
    assert "cannot be judged" in text and why in text and "To do" not in text
    assert "To do" in opreg_cli("coverage", "-r", "k.cpp", "--backend", key, "--all").out


def test_an_unknown_field_of_a_backend_file_costs_only_itself(write, opreg_cli):
    fields = "backend: TOY\ncpp_namespace: a\nsupported: [relu, {func: sin.out, fast: true}]\nours: [f]"
    write("toy.yaml", fields)
    report = opreg_cli(
        "coverage", "-r", "toy.yaml", "--backend", "PrivateUse1", "--namespace", "aten", "--format", "json"
    ).json
    served = {row["name"] for row in report["operators"] if row["status"] == "kernel"}
    assert (served, report["not_read"]) == (
        {f"aten::{n}" for n in ("relu", "relu_", "relu.out", "sin.out")},
        1,
    )


def test_a_fallback_that_no_call_would_miss_is_no_gap(write, opreg_cli):
    assert opreg_cli("coverage", "--backend", "CPU", "--no-builtins", "--format", "json").json["gaps"] == []
