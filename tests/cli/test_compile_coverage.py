"""`coverage --compile`."""

OPS = """\
import torch
lib = torch.library.Library("acme", "DEF")
lib.define("fine(Tensor! x) -> ()")
lib.impl("fine", lambda x: g(x), "CPU")
lib.define("uncalled(Tensor x) -> Tensor")  # opreg: ignore[missing-fake]
lib.impl("uncalled", lambda x: x + 1, "CPU")
lib.define("fills(Tensor x) -> ()")
lib.impl("fills", lambda x: g(x.zero_()), "CPU")
torch.ops.acme.fine(x)
"""


def test_each_operator_has_its_reasons_whether_or_not_lint_shows_them(write, opreg_cli):
    write("ops.py", OPS)
    report = opreg_cli("coverage", "--compile", "-r", ".", "--format", "json").json
    reasons = {
        each["name"]: [(r["rule"], r["outcome"], r["line"]) for r in each["reasons"]]
        for each in report["operators"]
    }
    assert reasons == {
        "acme::fills": [("undeclared-mutation", "wrong", 7)],
        "acme::uncalled": [("missing-fake", "fails", 5)],
    }
    text = opreg_cli("coverage", "--compile", "-r", ".").out
    assert "cannot take 2 of 3 operators" in text
    assert ["acme::fills", "undeclared-mutation:", "x", "ops.py:7"] in map(str.split, text.splitlines())


def test_an_inferred_schemas_argument_has_the_kernels_name_in_text_only(write, opreg_cli):
    kernel = "void f(at::Tensor x, at::Tensor total) { total.data_ptr<float>()[0] = 1; }"
    write("a.cpp", kernel + '\nTORCH_LIBRARY(n, m) { m.def("f", f); }')
    assert "undeclared-mutation: total (_1)" in opreg_cli("coverage", "--compile", "-r", ".").out
    assert "total (_1)  written at a.cpp:1" in opreg_cli("where", "f").out
    (operator,) = opreg_cli("where", "f", "--format", "json").json["operators"]
    assert operator["arguments"][1] == {"name": "_1", "effect": "written"}


def test_it_needs_inputs_and_no_backend(write, opreg_cli):
    write("ops.py", OPS)
    assert "needs inputs" in opreg_cli("coverage", "--compile").err
    assert "excludes" in opreg_cli("coverage", "--compile", "-r", ".", "--backend", "CPU").err
