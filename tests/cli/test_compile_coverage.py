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
    assert ["acme::fills", "undeclared-mutation", "(x)", "ops.py:7"] in map(str.split, text.splitlines())


def test_it_needs_inputs_and_no_backend(write, opreg_cli):
    write("ops.py", OPS)
    assert "needs inputs" in opreg_cli("coverage", "--compile").err
    assert "excludes" in opreg_cli("coverage", "--compile", "-r", ".", "--backend", "CPU").err
