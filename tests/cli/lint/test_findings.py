"""What a finding says of itself: where it is, what it assumes, and that it stands alone."""

from pathlib import Path

import pytest

PYTHON = 'import torch\nlib = torch.library.Library("n", "DEF")\n'


@pytest.fixture
def diagnostics(opreg_cli, write):
    def run(name, text, *arguments, command="lint"):
        write(name, text)
        return opreg_cli(command, name, "--format", "json", *arguments).json["diagnostics"]

    return run


def marked(diagnostic):
    assert diagnostic["line"] == diagnostic["end_line"]
    line = Path(diagnostic["path"]).read_text().splitlines()[diagnostic["line"] - 1]
    return line[diagnostic["column"] - 1 : diagnostic["end_column"] - 1]


@pytest.mark.parametrize(
    ("name", "text", "rule", "expected"),
    [
        (
            "a.cpp",
            'TORCH_LIBRARY(n, m) { m.def("f(Tensor x, "\n  "int k=None, float y=None) -> ()"); }',
            "none-default",
            [("k", "int k=None"), ("y", "float y=None")],
        ),
        ("a.py", f'{PYTHON}lib.define("f(int x, float x) -> ()")', "repeated-argument", [("x", "float x")]),
        (
            "a.yaml",
            'libraries:\n- {kind: def, namespace: n, ops: ["f.out(Tensor x, int size) -> ()"]}',
            "int-size,missing-kernel",
            [(None, "f.out"), ("size", "int size")],
        ),
        (
            "a.cpp",
            'void f(at::Tensor x, double k);\nTORCH_LIBRARY(n, m) { m.def("f(Tensor x, int n) -> ()", f); }',
            "schema-mismatch",
            [("n", "double k")],
        ),
    ],
)
def test_it_marks_the_narrowest_text(diagnostics, name, text, rule, expected):
    assert [
        (each["argument"], marked(each)) for each in diagnostics(name, text, "--select", rule)
    ] == expected


def test_a_certain_finding_assumes_nothing_and_names_its_release(diagnostics):
    (found,) = diagnostics("a.py", f'{PYTHON}lib.define("f(Tensor x")', "--torch", "2.14")
    assert [found[name] for name in ("severity", "assumptions", "releases", "fix")] == [
        "error",
        [],
        ["2.14"],
        None,
    ]


@pytest.mark.parametrize("command", ["load", "lint"])
@pytest.mark.parametrize(
    ("code", "severity"),
    [
        ('lib.impl("f", abs, "Future")', "error"),
        ('LATER = torch.__version__ > "2.90"\nif LATER:\n    lib.impl("f", abs, "Future")', "warning"),
        ('try:\n    lib.impl("f", abs, "Future")\nexcept RuntimeError:\n    pass', "warning"),
        ('try:\n    lib.impl("f", abs, "Future")\nexcept ImportError:\n    pass', "error"),
        ('try:\n    lib.define("f(int x) -> int")\nexcept RuntimeError:\n    pass', "note"),
    ],
)
def test_load_and_lint_agree_on_a_refusal(diagnostics, command, code, severity):
    text = f'{PYTHON}lib.define("f(int x) -> int")\nlib.impl("f", abs)\n{code}\n'
    (found,) = diagnostics("a.py", text, "--torch", "2.16", command=command)
    assert (found["severity"], bool(found["assumptions"])) == (severity, severity != "error")


def test_a_setting_raises_every_finding_but_a_note_for_unread_code(diagnostics):
    text = f"""{PYTHON}aten = torch.library.Library("aten", "IMPL")
if input():
    aten.impl("sin", abs, "CPU")
lib.define("f() -> ()")
lib.impl(input(), abs)
"""
    found = diagnostics("a.py", text, "--severity", "all=error")
    assert {each["rule"]: each["severity"] for each in found} == {
        "overridden-kernel": "error",
        "missing-kernel": "note",
    }


def test_only_the_text_view_folds(write, opreg_cli):
    write("a.py", PYTHON + "".join(f'lib.define("f{n}() -> ()")\n' for n in range(12)))
    text = opreg_cli("lint").out
    assert (text.count("[missing-kernel]"), "11 more" in text, "12 warnings" in text) == (1, True, True)
    assert opreg_cli("lint", "--format", "concise").out.count("[missing-kernel]") == 12
