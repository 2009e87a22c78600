"""The contract's rules for order, collisions and builds, through `opreg load`."""

import pytest

import opreg

F = "f(Tensor x) -> Tensor"
CIA, CEA = "CompositeImplicitAutograd", "CompositeExplicitAutograd"


@pytest.fixture
def findings(opreg_cli):
    def load(*arguments):
        diagnostics = opreg_cli("load", *arguments, "--format", "json").json["diagnostics"]
        return [(each["severity"], each["rule"], f"{each['path']}:{each['line']}") for each in diagnostics]

    return load


def cpp_def(schema=F, macro="TORCH_LIBRARY_FRAGMENT"):
    return f'{macro}(n, m) {{ m.def("{schema}"); }}\n'


def cpp_impl(key):
    return f'TORCH_LIBRARY_IMPL(n, {key}, m) {{ m.impl("f", kernel); }}\n'


def registry(body):
    return f"libraries:\n- {{namespace: n, {body}}}\n"


def test_a_diagnostic_is_at_the_yaml_line_with_source_library_and_earlier_related(write, opreg_cli):
    write(
        "sub/r.yaml",
        f"libraries:\n- kind: def\n  namespace: n\n  ops:\n  - {F}\n  - {{schema: {F}, source: 'a.cpp:7'}}",
    )
    (diagnostic,) = opreg_cli("load", "sub/r.yaml", "--format", "json").json["diagnostics"]
    assert [diagnostic[name] for name in ("path", "line", "column", "operator")] == [
        "sub/r.yaml",
        6,
        14,
        "n::f",
    ]
    assert [(each["path"], each["line"]) for each in diagnostic["related"]] == [
        ("sub/r.yaml", 5),
        ("sub/a.cpp", 7),
        ("sub/r.yaml", 2),
    ]
    assert "TORCH_LIBRARY" in diagnostic["related"][2]["message"]


def test_a_schema_error_points_at_its_character(write, opreg_cli):
    write("r.yaml", "libraries:\n- kind: def\n  namespace: n\n  ops:\n  - 'f(Tensor x, Tensr y) -> ()'")
    assert opreg_cli("load", "r.yaml", "--format", "json").json["diagnostics"][0]["column"] == 18


def test_a_refused_library_gives_one_diagnostic_and_no_entries(write, findings):
    write("r.yaml", registry("kind: def, key: CPU, ops: [nonsense, 'g() -> ()']"))
    assert findings("r.yaml") == [("error", "invalid-library", "r.yaml:2")]
    assert opreg.load("r.yaml").changed_names() == []


def test_a_refused_def_does_not_make_its_fake_an_error_too(write, findings):
    write("r.yaml", registry("kind: def, ops: ['f(Tensr x) -> ()'], impls: [{op: f, fake: true}]"))
    assert len(findings("r.yaml")) == 1


def test_a_fake_needs_its_def_and_no_composite(write, findings):
    write("a.yaml", registry("kind: impl, impls: [{op: f, fake: true}]"))
    write(
        "b.yaml",
        registry(f"kind: def, ops: [{{schema: {F}, impl: {{kernel: k}}}}], impls: [{{op: f, fake: true}}]"),
    )
    assert [rule for _, rule, _ in findings("a.yaml", "b.yaml")] == ["fake-without-def", "fake-on-composite"]


def test_collisions_that_are_errors(write, findings):
    write("one/a.yaml", registry(f"kind: def, ops: [{F}]"))
    write("one/b.yaml", registry(f"kind: fragment, ops: [{F}]"))
    assert findings("one") == [("error", "duplicate-def", "one/b.yaml:2")]
    assert findings(write("twice.cpp", cpp_def() * 2)) == [("error", "duplicate-def", "twice.cpp:2")]
    assert findings(write("a.cpp", cpp_def()), write("b.cpp", cpp_def())) == [
        ("error", "duplicate-def", "b.cpp:1")
    ]
    assert findings(write("base.cpp", "TORCH_LIBRARY(aten, m) {}")) == [
        ("error", "duplicate-library", "base.cpp:1")
    ]


def test_across_source_files_a_collision_is_a_warning_until_targets_settle_it(write, findings, opreg_cli):
    write("src/a.cpp", cpp_def(macro="TORCH_LIBRARY"))
    write("src/b.cpp", cpp_def("f(int x) -> int") + cpp_def("g() -> ()", "TORCH_LIBRARY"))
    assert findings("src") == [
        ("warning", "duplicate-def", "src/b.cpp:1"),
        ("warning", "duplicate-library", "src/b.cpp:2"),
    ]
    assert "`targets`" in opreg_cli("load", "src").out
    assert [each["schema"] for each in opreg_cli("ops", "--format", "json").json["operators"]] == [
        f"n::{F}",
        "n::g() -> ()",
    ]
    write("pyproject.toml", '[tool.opreg.targets.both]\nfiles = ["src/*"]')
    assert {severity for severity, _, _ in findings("src")} == {"error"}
    write("pyproject.toml", '[tool.opreg.targets]\na.files = ["src/a.cpp"]\nb.files = ["src/b.cpp"]')
    assert findings("src") == []
    assert str(opreg.load("src", target="b").operator("n::f").schema) == "n::f(int x) -> int"


def test_of_exclusive_arms_the_first_is_taken_unless_defines_decide(write, findings):
    write("a.cpp", f"#ifdef SMALL\n{cpp_def()}#else\n{cpp_def('f(int x) -> int')}#endif\n")
    assert findings("a.cpp") == []
    assert str(opreg.load("a.cpp").operator("n::f").schema) == f"n::{F}"
    write("pyproject.toml", "[tool.opreg]\ndefines = { SMALL = false }")
    assert str(opreg.load("a.cpp").operator("n::f").schema) == "n::f(int x) -> int"


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
def test_file_names_do_not_decide_a_slot(write, names):
    write("src/def.cpp", cpp_def())
    write(f"src/{names[0]}.cpp", cpp_impl(CIA))
    write(f"src/{names[1]}.cpp", cpp_impl(CEA))
    trace = opreg.dispatch(opreg.load("src"), "n::f")
    assert [step.label for step in trace.steps] == ["backend fallback", "default backend kernel"]
    assert "depends on which of the source files registers first" in trace.warnings[0]


def test_within_one_source_file_the_order_is_known(write):
    write("a.cpp", cpp_def() + cpp_impl(CIA) + cpp_impl(CEA))
    trace = opreg.dispatch(opreg.load("a.cpp"), "n::f")
    assert [step.label for step in trace.steps] == ["math kernel"]
    assert "stale" in trace.warnings[0]


def test_a_python_fake_may_precede_the_cpp_def_by_name(write, findings):
    write("src/a.py", 'import torch\n@torch.library.register_fake("n::f")\ndef _(x):\n    return x\n')
    write("src/z.cpp", cpp_def())
    assert findings("src") == []
    assert opreg.load("src").operator("n::f").active_kernel("Meta").kernel.fake


def test_a_refused_def_takes_its_backward_with_it(write):
    write("r.yaml", registry("kind: def, ops: [" + f"{{schema: {F}, backward: 'm:b'}}, " * 2 + "]"))
    assert len(opreg.load("r.yaml").operator("n::f").kernels()) == 1


def test_an_entry_that_is_left_out_causes_no_further_error(write, opreg_cli):
    impls = "impls: [{op: f, fake: true}, {op: f, key: CPU}]"
    write("r.yaml", registry(f"kind: def, ops: [{{schema: {F}, tag: x}}], {impls}"))
    diagnostics = opreg_cli("lint", "r.yaml", "--format", "json").json["diagnostics"]
    assert [each["rule"] for each in diagnostics if each["severity"] != "note"] == ["invalid-registry"]


def test_a_def_beside_the_inputs_makes_a_fake_no_error(write, findings):
    write("pyproject.toml", "")
    write("csrc/ops.cpp", cpp_def())
    write(
        "n/__init__.py",
        'import torch\ntorch.library.define("n::g", "() -> ()")\ntorch.library.register_fake("n::f", abs)',
    )
    assert findings("n") == [("note", "fake-without-def", "n/__init__.py:3")]
