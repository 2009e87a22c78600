"""Several releases in one run of lint, and what an upgrade breaks."""

import pytest

from opreg.analysis.bases import bundled_versions, choose_base, open_base
from opreg.loader import loading
from opreg.readers.python.pytorch.annotations import IN_EVERY_RELEASE

TAGGED = """\
import torch
lib = torch.library.Library("n", "DEF")
lib.define("f(Tensor x) -> Tensor", tags=[torch.Tag.needs_exact_strides])
lib.define("g(Tensor x) -> Tensor")
lib.define("g(Tensor x) -> Tensor")
"""


@pytest.fixture
def lint(opreg_cli):
    def run(*options):
        found = opreg_cli("lint", "--format", "json", *options).json["diagnostics"]
        return [(each["rule"], each["line"], each["releases"]) for each in found]

    return run


@pytest.fixture
def breaks(opreg_cli):
    def run(old, new):
        found = opreg_cli("diff", old, new, "-r", ".", "--format", "json").json["breaks"]
        return [(each["line"], each["severity"], each["operator"]) for each in found]

    return run


@pytest.mark.parametrize(
    ("wanted", "releases"),
    [
        ("2.6..2.10", ["2.6", "2.7", "2.8", "2.9", "2.10"]),
        ("2.16, 2.7.1", ["2.7", "2.16"]),
        ("..2.5,2.15..", ["2.4", "2.5", "2.15", "2.16"]),
        ("2.7,2.15..2.40", ["2.7", "2.15", "2.16"]),
    ],
)
def test_a_finding_stands_once_with_its_releases(write, lint, wanted, releases):
    write("ops.py", TAGGED)
    without_the_tag = [each for each in releases if each in ("2.4", "2.5", "2.6", "2.7")]
    found = lint("--torch", wanted, "--select", "refused")
    assert found == [("invalid-tag", 3, without_the_tag), ("duplicate-def", 5, releases)]


def test_the_text_names_the_releases(write, opreg_cli):
    write("ops.py", TAGGED)
    write("pyproject.toml", '[tool.opreg]\ntorch = "2.5..2.9"\nselect = ["refused"]')
    title, tag, repeat, *_ = opreg_cli("lint", "--format", "concise").out.splitlines()
    assert title == "PyTorch 2.5..2.9 (from pyproject.toml) + ."
    assert tag.endswith("(on PyTorch 2.5..2.7)") and "on PyTorch" not in repeat
    assert opreg_cli("keys").out.startswith("PyTorch 2.9 (newest from pyproject.toml)")


def test_a_suppression_that_one_release_needs_is_used(write, lint):
    write("ops.py", "\n".join(TAGGED.splitlines()[:3]) + "  # opreg: ignore[invalid-tag]")
    options = "--select", "refused,unused-suppression", "--torch"
    assert lint(*options, "2.7..2.8") == []
    assert [rule for rule, _, _ in lint(*options, "2.8")] == ["unused-suppression"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["lint", "--torch", "2.10..2.8"], "backwards"),
        (["lint", "--torch", "2.1..2.8"], "too old"),
        (["lint", "--torch", "2.8..two"], "neither a PyTorch version"),
        (["diff", "2.8..2.9", "2.16"], "is several"),
    ],
)
def test_a_wrong_range_is_refused(write, opreg_cli, arguments, reason):
    write("ops.py", TAGGED)
    result = opreg_cli(*arguments)
    assert result.status == 2 and reason in result.err


def test_other_releases_load_only_the_operators_that_an_error_is_about(write, lint, monkeypatch):
    defs = "".join(f'lib.define("f{number}() -> ()")\n' for number in range(50))
    write(
        "ops.py",
        f'import torch\nlib = torch.library.Library("n", "DEF")\nlib.define("bad(Tensr x) -> ()")\n{defs}',
    )
    sizes, register = [], loading._registered
    monkeypatch.setattr(
        loading, "_registered", lambda build: sizes.append(len(build.plan)) or register(build)
    )
    assert lint("--select", "refused") == [("invalid-schema", 3, ["2.16"])]
    assert sizes == [52] + [2] * 12  # The def, and its library.


@pytest.mark.parametrize(
    ("code", "missing_on"),
    [
        ("aten.qr(x)", ["2.14"]),
        ("aten.add.Tensr(x, x)", ["2.4", "2.13", "2.14"]),
        ("aten._grouped_mm.default(x, x)", ["2.4"]),
        ("torch.ops.quantized_decomposed.quantise(x)", ["2.4", "2.13", "2.14"]),
        ("aten.len([1]), aten.add.int(1, 2), torch.ops.prim.min(1, 2)", None),
        ("torch.ops.quantized_decomposed.quantize_per_tensor.default(x)", None),
        ("hasattr(aten, 'qr') and aten.qr(x)", None),
        ("aten.qr(x) if torch.__version__ < '2.14' else None", None),
        ("if not IS_OLD: return\n    aten.qr(x)", None),
        ("if x: aten.qr(x)", ["2.14"]),
        ("if IS_OLD: aten.qrr(x)", ["2.4", "2.13", "2.14"]),
    ],
)
def test_uses_of_pytorchs_own_operators(write, lint, code, missing_on):
    write(
        "m.py",
        f"import torch\naten = torch.ops.aten\nIS_OLD = torch.__version__ < '2.14'\ndef f(x):\n    {code}",
    )
    expected = [("undefined-use", 5, missing_on)] if missing_on else []
    assert lint("--torch", "2.4,2.13,2.14", "--select", "undefined-use") == expected


def test_an_upgrade_lists_every_use_of_what_is_gone(write, breaks, opreg_cli):
    write(
        "m.py", "from torch.ops import aten\naten.qr(x)\naten.len([])\naten.sum(x, 0)\naten.qr.Q(x, Q=q, R=r)"
    )
    assert breaks("2.13", "2.16") == [(2, "warning", "aten::qr"), (5, "warning", "aten::qr.Q")]
    assert breaks("2.16", "2.13") == []
    result = opreg_cli("diff", "2.13", "2.16", "-r", ".", "--exit-code")
    assert result.status == 1 and "m.py:5:1: warning[undefined-use]: aten::qr.Q" in result.out


def test_an_upgrade_lists_the_calls_that_no_longer_fit(write, breaks):
    """2.5 made `_scaled_mm`'s scales required and positional, and took away its second result."""
    write(
        "m.py",
        "import torch\ntorch.ops.aten._scaled_mm(a, b)\ntorch.ops._c10d_functional.all_reduce(x, 'sum', 'g')",
    )
    assert breaks("2.4", "2.16") == [(2, "error", "aten::_scaled_mm")]


def test_an_upgrade_lists_the_kernels_that_no_longer_fit(write, breaks):
    write(
        "k.cpp",
        """\
        at::Tensor reduce(const at::Tensor& t, std::string op, std::string group);
        TORCH_LIBRARY_IMPL(_c10d_functional, XLA, m) { m.impl("all_reduce", reduce); }
        TORCH_LIBRARY_IMPL(aten, XLA, m) { m.impl("no_such_operator", reduce); }
        """,
    )
    write("ops.yaml", "backend: XLA\ncpp_namespace: a\nsupported:\n- abs\n- _scaled_mm\n- qr")
    assert breaks("2.4", "2.16") == [
        (2, "error", "_c10d_functional::all_reduce"),
        (5, "note", "aten::_scaled_mm"),
        (6, "error", "aten::qr"),
    ]


def test_only_two_pytorchs_have_breaks(write, opreg_cli):
    write("r.yaml", "libraries: [{kind: def, namespace: n, ops: ['f() -> ()']}]")
    assert opreg_cli("diff", "2.16", "r.yaml", "-r", "r.yaml", "--format", "json").json["breaks"] is None


@pytest.mark.parametrize("version", bundled_versions())
def test_the_types_that_are_never_checked_are_in_every_release(version):
    facts = open_base(choose_base(version)).python
    assert all(row in getattr(facts, table) for table, row in IN_EVERY_RELEASE)
