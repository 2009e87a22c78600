"""Code that looks like a fault and is none, each beside the like code that is one."""

import pytest

LIB = 'lib = Library("n", "FRAGMENT")\n'
INNER = 'TORCH_LIBRARY(n, m) { m.def("inner(Tensor x) -> Tensor"); m.impl("inner", c10::kCUDA, inner); }'
OUTER = f"""{LIB}lib.define("outer(Tensor x) -> Tensor")
register_fake("n::outer", lambda x: x.clone())
def outer(x):
    return torch.ops.n.{{callee}}(x)
lib.impl("outer", outer, "{{key}}")
"""
EDGE = "- func: n::f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)\n  kernels:\n  - kernel_name: f_out\n"


@pytest.mark.parametrize(
    ("callee", "key", "more", "expected"),
    [
        ("inner", "CUDA", "", []),
        ("inner", "Autograd", "", ["warning missing-fake a.cpp:1"]),
        ("inner", "CUDA", "def model(x): return torch.ops.n.inner(x)", ["warning missing-fake a.cpp:1"]),
        ("outer", "CUDA", "", ["note missing-fake a.cpp:1"]),
    ],
)
def test_a_fake_is_missed_only_where_tracing_can_get(found, callee, key, more, expected):
    assert found("missing-fake", cpp=INNER, py=OUTER.format(callee=callee, key=key) + more) == expected


@pytest.mark.parametrize(
    ("name", "other", "is_reported"),
    [("f.out", "f", False), ("f_out", "f", False), ("f.out", "g", True)],
)
def test_an_out_variant_may_return_its_argument_beside_a_functional_form(found, name, other, is_reported):
    source = f'''{LIB}lib.define("{other}(Tensor x) -> Tensor")
lib.define("{name}(Tensor x, *, Tensor(a!) y) -> Tensor(a!)")
lib.impl("{name}", kernel, "CPU")'''
    assert bool(found("returned-alias", py=source)) == is_reported


@pytest.mark.parametrize(
    ("argument", "result", "is_reported"),
    [
        ("int k=2", "x * (2 if k is None else k)", False),
        ("int k=2", "x * (k or 2)", False),
        ("int k=2", "x * k", True),
        ("int? k=2", "x if k is None else x * k", True),
    ],
)
def test_none_stands_for_a_default_if_the_kernel_tests_for_it(found, argument, result, is_reported):
    source = (
        f'{LIB}lib.define("f(Tensor x, {argument}) -> Tensor")\nlib.impl("f", lambda x, k=None: {result})'
    )
    assert bool(found("default-mismatch", py=source)) == is_reported


def test_an_edge_runtimes_kernel_lists_meet_no_other_file_and_serve_the_functional_form(found):
    python = f'{LIB}lib.define("f(Tensor x) -> Tensor")\nlib.define("g(Tensor x) -> Tensor")\n'
    python += 'lib.define("f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)")'
    assert found(yaml=EDGE, b_yaml=EDGE, py=python) == ["note missing-kernel a.py:3"]
    assert found("duplicate-def", yaml=EDGE * 2) == ["error duplicate-def a.yaml:4"]


@pytest.mark.parametrize(("key", "severity"), [("XLA", "note"), ("CPU", "warning")])
def test_a_backend_may_implement_another_librarys_operator(found, key, severity):
    source = 'TORCH_LIBRARY_IMPL(aten, XLA, m) { m.impl("abs", f); }\n'
    source += f'TORCH_LIBRARY_IMPL(vision, {key}, m) {{ m.impl("nms", f); }}'
    assert found("undefined-operator", cpp=source) == [f"{severity} undefined-operator a.cpp:2"]


@pytest.mark.parametrize(
    ("unread", "orphan", "severity"),
    [
        ("computed()", "blur", "note"),
        ("computed()", "sharpne", "warning"),
        ('"blur_{{ kind }}() -> ()"', "blur_fast", "note"),
        ('"blur_{{ kind }}() -> ()"', "resize", "error"),
    ],
)
def test_unread_code_excuses_only_what_it_could_define(found, unread, orphan, severity):
    source = f'TORCH_LIBRARY(n, m) {{ m.def("sharpen() -> ()"); m.impl("{orphan}", c10::kCPU, f); }}'
    other = f"{{% for kind in kinds %}}\nTORCH_LIBRARY_FRAGMENT(n, m) {{ m.def({unread}); }}\n{{% endfor %}}"
    assert found("undefined-operator", cpp=source, b_cpp=other) == [f"{severity} undefined-operator a.cpp:1"]


@pytest.mark.parametrize(
    ("others", "severity"),
    [
        ({}, "warning"),
        ({"b_py": "def lower(node): node.target = torch.ops.t.g.default"}, "note"),
        ({"b_py": "target = torch.ops.t.g.default\ndef run(x): torch.ops.t.g(x)"}, "warning"),
        ({"yaml": EDGE}, "note"),
    ],
)
def test_an_operator_with_only_a_fake_may_be_a_node_of_a_graph(found, others, severity):
    code = 'torch.library.define("t::g", "(Tensor x) -> Tensor")\nregister_fake("t::g", abs)'
    assert [each.split()[0] for each in found("missing-kernel", py=code, **others)] == [severity]


@pytest.mark.parametrize(("used", "severity"), [("quantize", "note"), ("sclae", "warning")])
def test_adding_to_an_imported_package_s_namespace_does_not_own_it(found, used, severity):
    code = 'import other\ntorch.library.define("other::scale", "(Tensor x) -> Tensor")'
    findings = found("undefined-use", py=code, b_py=f"torch.ops.other.{used}(x)")
    assert [each.split()[0] for each in findings] == [severity]


@pytest.mark.parametrize(
    ("name", "first", "count"), [("fwd", "q", 1), ("varlen_bwd", "q", 0), ("step", "dout", 0)]
)
def test_the_out_of_a_backward_is_an_input(found, name, first, count):
    cpp = f"""TORCH_LIBRARY(n, m) {{
      m.def("{name}(Tensor {first}, Tensor out) -> Tensor"); m.impl("{name}", c10::kCUDA, f); }}"""
    assert len(found("likely-mutation", cpp=cpp)) == count


@pytest.mark.parametrize(
    ("overload", "key", "count"), [("Tensor", "CPU", 1), ("out", "CPU", 0), ("Tensor", "QuantizedCPU", 0)]
)
def test_only_what_can_have_gradients_can_lose_them(found, overload, key, count):
    code = f'lib = Library("aten", "IMPL")\nlib.impl("true_divide.{overload}", print, "{key}")'
    assert len(found("shadowed-composite", py=code)) == count


@pytest.mark.parametrize(
    ("more", "severity"), [("", "error"), ("custom:\n- func: own(Tensor x) -> Tensor\n", "note")]
)
def test_a_backend_s_own_generator_may_define_what_its_file_lists(found, more, severity):
    text = f"backend: XLA\ncpp_namespace: a\nsupported:\n- own\n{more}"
    assert [each.split()[0] for each in found("undefined-operator", yaml=text)] == [severity]
