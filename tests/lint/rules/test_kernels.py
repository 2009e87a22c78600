"""The rules that compare a kernel with its schema, or with other kernels."""

import pytest

from opreg.loader.loading import MAX_BUILDS

LIB = 'lib = Library("n", "FRAGMENT")\n'


def python_op(schema, parameters, *body, key="CPU"):
    lines = "".join(f"    {line}\n" for line in body or ["pass"])
    registrations = f'{LIB}lib.define("f{schema}")\nlib.impl("f", kernel, "{key}")\n'
    return f"def kernel({parameters}):\n{lines}{registrations}"


def severities(findings):
    return [each.split()[0] for each in findings]


def cpp_def(schema):
    return f'TORCH_LIBRARY_FRAGMENT(n, m) {{ m.def("{schema}"); }}\n'


def test_a_fake_is_checked_against_a_def_in_cpp_and_names_what_it_lacks(found):
    fake = 'register_fake("n::f", lambda x, c: x)'
    assert found("parameter-mismatch", cpp=cpp_def("f(Tensor x, int b, int c) -> Tensor"), py=fake) == [
        "error parameter-mismatch a.py:1"
    ]
    assert found.diagnostics[0].message.endswith("no room for b")


def test_leaving_out_an_argument_with_a_default_is_an_error_for_ones_own_operator(found):
    own = {"cpp": cpp_def("f(Tensor x, int k=1) -> Tensor"), "py": 'register_fake("n::f", lambda x: x)'}
    assert found("parameter-mismatch", **own) == ["error parameter-mismatch a.py:1"]
    for_aten = 'lib = Library("aten", "IMPL")\nlib.impl("add.Tensor", lambda x, y: x, "XLA")'
    assert found("parameter-mismatch", py=for_aten) == ["warning parameter-mismatch a.py:2"]


def test_a_fake_that_fits_one_of_two_defs_is_a_warning(found):
    defs = {"cpp": cpp_def("f(Tensor x) -> Tensor"), "b_cpp": cpp_def("f(Tensor x, int n) -> Tensor")}
    assert found("parameter-mismatch", py='register_fake("n::f", lambda x: x)', **defs) == [
        "warning parameter-mismatch a.py:1"
    ]
    assert found("parameter-mismatch", py='register_fake("n::f", lambda: 0)', **defs) == [
        "error parameter-mismatch a.py:1"
    ]


def test_one_statement_for_several_keys_is_reported_once(found):
    source = f'{LIB}lib.define("f(Tensor x) -> ()")\n'
    source += 'for key in ("CPU", "CUDA"):\n    lib.impl("f", lambda: 0, key)'
    assert found("parameter-mismatch", py=source) == ["error parameter-mismatch a.py:4"]


@pytest.mark.parametrize(
    ("argument", "parameter", "differs"),
    [
        ("float k=1.0", "k=1", False),
        ("int[2] k=1", "k=(1, 1)", False),
        ("int[2] k=1", "k=1", False),
        ("int[] k=[]", "k=[]", False),
        ("str k='a'", "k='a'", False),
        ("float k=0.1", "k=EPSILON", False),
        ("*, bool k=False", "k=True", True),
        ("int? k=None", "k=0", True),
        ("int k=-1", "k=1", True),
    ],
)
def test_defaults_are_compared_by_value(found, argument, parameter, differs):
    assert (
        bool(found("default-mismatch", py=python_op(f"(Tensor x, {argument}) -> ()", f"x, {parameter}")))
        == differs
    )


@pytest.mark.parametrize(
    ("argument", "body", "expected"),
    [
        ("Tensor y", ["y.add_(1)"], ["error"]),
        ("Tensor y", ["y += 1"], ["error"]),
        ("Tensor y", ["y[0] = 1"], ["error"]),
        ("Tensor y", ["torch.add(x, x, out=y)"], ["error"]),
        ("Tensor y", ["y.contiguous().add_(1)"], ["warning"]),
        ("Tensor y", ["old = y[0].clone()", "y[0] = 1", "y[0] = old"], []),
        ("Tensor y", ["old = y.clone()", "y.zero_()", "y.copy_(old)"], []),
        ("Tensor y", ["new = x.clone()", "y.copy_(new)"], ["error"]),
        ("Tensor[] y", ["y[0] = x"], []),
        ("Tensor y", ["y = y.clone()", "y.add_(1)"], []),
        ("Tensor(a!) y", ["y.add_(1)"], []),
        ("int y", ["y += 1"], []),
    ],
)
def test_a_mutation_is_an_error_only_if_it_is_certain(found, argument, body, expected):
    source = python_op(f"(Tensor x, {argument}) -> Tensor", "x, y", *body)
    assert severities(found("undeclared-mutation likely-mutation", py=source)) == expected


@pytest.mark.parametrize("key", ["Autograd", "CompositeImplicitAutograd"])
def test_what_is_traced_may_mutate_and_return_its_argument(found, key):
    source = python_op("(Tensor x) -> Tensor", "x", "return x.add_(1)", key=key)
    assert found("undeclared-mutation undeclared-alias", py=source) == []


@pytest.mark.parametrize(
    ("schema", "is_likely"),
    [
        ("store(Tensor cache, Tensor x) -> ()", True),
        ("add(Tensor x, Tensor out) -> Tensor", True),
        ("store(Tensor! cache, Tensor x) -> ()", False),
        ("print_tensor(Tensor x) -> ()", False),
        ("add_backward(Tensor grad, Tensor out) -> Tensor", False),
        ("reset(int handle) -> ()", False),
    ],
)
def test_signs_of_mutation_in_a_schema(found, schema, is_likely):
    kernel = f'TORCH_LIBRARY_IMPL(n, CUDA, m) {{ m.impl("{schema.partition("(")[0]}", kernel); }}'
    assert bool(found("likely-mutation", cpp=cpp_def(schema) + kernel)) == is_likely


def test_kernels_of_exclusive_builds_do_not_override(found):
    impl = 'TORCH_LIBRARY_IMPL(n, CUDA, m) { m.impl("f", kernel); }\n'
    assert found("overridden-kernel", cpp=f"#ifdef A\n{impl}#else\n{impl}#endif\n") == []
    assert found("overridden-kernel", cpp=impl, b_cpp=impl) == ["warning overridden-kernel b.cpp:1"]
    assert "`targets`" in found.diagnostics[0].help


def test_overriding_pytorch_is_a_warning_unless_it_is_asked_for(found):
    source = 'lib = Library("aten", "IMPL")\nlib.impl("sin", lambda x: -x, "CPU"{})'
    assert found(py=source.format("")) == ["warning overridden-kernel a.py:2"]
    assert found(py=source.format("").replace("\n", "\nif input(): ")) == ["note overridden-kernel a.py:2"]
    assert found(py=source.format(", allow_override=True")) == []


def test_each_custom_op_of_one_name_keeps_its_own_kernels(found):
    one = '@custom_op("n::f", mutates_args=())\ndef f({0}: Tensor) -> Tensor:\n    return x.clone()\n'
    one += "f.register_fake(lambda {1}: 0)\n"
    source = one.format("x", "x") + one.format("x: Tensor, y", "x, y") + one.format("x", "x")
    assert found(py=source) == ["warning redefined-custom-op a.py:5", "warning redefined-custom-op a.py:9"]


def test_a_composite_in_another_file_makes_the_table_depend_on_the_order(found):
    impl = 'TORCH_LIBRARY_IMPL(n, Composite{}Autograd, m) {{ m.impl("f", kernel); }}\n'
    files = {
        "cpp": cpp_def("f(Tensor x) -> Tensor"),
        "b_cpp": impl.format("Explicit"),
        "c_cpp": impl.format("Implicit"),
    }
    assert found(**files) == ["warning order-dependent-table b.cpp:1"]
    assert found(cpp=files["cpp"] + files["b_cpp"] + files["c_cpp"]) == []


def test_a_tensor_may_default_to_none_for_python_kernels_only(found):
    assert found("none-default", py=python_op("(Tensor x, Tensor y=None) -> ()", "x, y=None")) == []
    kernel = 'TORCH_LIBRARY_IMPL(n, CPU, m) { m.impl("f", kernel); }'
    assert found("none-default", cpp=cpp_def("f(Tensor y=None) -> ()") + kernel) == [
        "warning none-default a.cpp:1"
    ]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("CUDAA", ["error"]),
        ("GPU", ["error"]),
        ("AutogradGCU", ["warning"]),
        ("MACA", ["warning"]),
        ("NPU", []),
    ],
)
def test_a_key_in_python_may_be_a_renamed_backend(found, key, expected):
    assert severities(found("invalid-key", py=python_op("(Tensor x) -> ()", "x", key=key))) == expected


def test_alternatives_past_the_limit_are_reported_as_unchecked(found):
    def arms(count):
        defs = "".join(f'#elif defined(A{n})\nm.def("f(Tensor x{n}) -> ()");\n' for n in range(count))
        return f"TORCH_LIBRARY(n, m) {{\n#if 0\n{defs}#endif\n}}"

    assert found("over-limit", cpp=arms(MAX_BUILDS + 1)) == []
    assert found("over-limit", cpp=arms(MAX_BUILDS + 2)) == [f"note over-limit a.cpp:{2 * MAX_BUILDS + 6}"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("if (a()) DEF if (!a()) DEF", []),
        ("try { DEF } catch (...) { DEF }", []),
    ],
)
def test_defs_that_run_instead_of_each_other_are_no_error(found, code, expected):
    body = code.replace("DEF", 'm.def("f() -> ()");')
    assert found("duplicate-def", cpp=f"TORCH_LIBRARY(n, m) {{ {body} }}") == expected


@pytest.mark.parametrize(("test", "severity"), [("TORCH_VERSION_MINOR > 90", "warning"), ("FAST", "error")])
def test_a_tag_or_key_under_a_test_of_the_version_may_be_another_versions(found, test, severity):
    code = f'#if {test}\nTORCH_LIBRARY(n, m) {{ m.def("f() -> ()",\n{{at::Tag::future}}); }}\n'
    code += "TORCH_LIBRARY_IMPL(n, Future, m) {}\n#endif"
    findings = found("invalid-tag invalid-key", cpp=code)
    assert [each.split()[0] for each in findings] == [severity] * 2


def test_a_kernel_that_a_macro_declares_is_not_taken_for_its_outer_namesake(found):
    code = """at::Tensor f(at::Tensor x, int n);
    #define WRAP(name) at::Tensor name(at::Tensor x, int64_t n) { return ::name(x, n); }
    namespace inner {
    WRAP(%s)
    TORCH_LIBRARY(n, m) { m.def("f(Tensor x, int n) -> Tensor", f); }
    }"""
    assert found(cpp=code % "f") == []
    assert found(cpp=code % "g") == ["error unsupported-type a.cpp:1"]


def test_alternatives_are_reported_as_that_and_once(found):
    block = 'TORCH_LIBRARY(n, m) { m.def("f() -> int", f); }\n'
    assert found(cpp=f"#ifdef A\n{block}#endif\n#ifdef B\n{block}#endif\n") == [
        "warning duplicate-library a.cpp:5",
        "warning duplicate-def a.cpp:5",
    ]
    whole = cpp_def("f(Tensor! x) -> ()") + 'TORCH_LIBRARY_IMPL(n, CUDA, m) { m.impl("f", kernel); }'
    assert found(cpp=whole, b_cpp=whole) == ["warning duplicate-def b.cpp:1"]


def test_an_alias_that_a_base_class_may_hide_is_not_trusted(found):
    code = """using index_t = int;
    struct Base { using index_t = int64_t; };
    struct Op %s { static at::Tensor run(at::Tensor x, index_t n); };
    TORCH_LIBRARY(n, m) { m.def("f(Tensor x, int n) -> Tensor", &Op::run); }"""
    assert found(cpp=code % ": Base") == []
    assert found(cpp=code % "") == ["error unsupported-type a.cpp:3"]
