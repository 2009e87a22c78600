"""The rules that say that something is not there, and how sure they are."""

import pytest

F = "f(Tensor x) -> Tensor"
LIB = 'lib = Library("n", "FRAGMENT")\n'
UNREAD = "lib.define(input())\n"


def cpp(*statements, namespace="n"):
    return f"TORCH_LIBRARY_FRAGMENT({namespace}, m) {{\n" + "\n".join(statements) + "\n}\n"


def impl(name, key="CPU"):
    return f'm.impl("{name}", c10::DispatchKey::{key}, kernel);'


def define(schema=F):
    return f'm.def("{schema}");'


def test_an_orphan_is_an_error_in_every_language(found):
    assert found("undefined-operator", cpp=cpp(define(), impl("g"))) == ["error undefined-operator a.cpp:3"]
    assert found("undefined-operator", py=f'{LIB}lib.define("{F}")\nlib.impl("g", abs, "CPU")') == [
        "error undefined-operator a.py:3"
    ]
    registry = f"libraries:\n- kind: def\n  namespace: n\n  ops: [{F}]\n  impls: [g]\n"
    assert found("undefined-operator", yaml=registry) == ["error undefined-operator a.yaml:5"]


@pytest.mark.parametrize(
    ("defined", "written", "meant"),
    [("scale.out", "scale", "n::scale.out"), ("rms_norm", "rms_nrom", "n::rms_norm")],
)
def test_the_near_name_or_overload_is_suggested(found, defined, written, meant):
    found("undefined-operator", cpp=cpp(define(f"{defined}(Tensor x) -> Tensor"), impl(written)))
    assert found.diagnostics[0].help == f"did you mean {meant}?"


def test_an_orphan_in_another_namespace_is_a_warning_that_names_the_setting(found):
    source = cpp(impl("g"), namespace="other")
    assert found(cpp=source) == ["warning undefined-operator a.cpp:2"]
    assert "external-namespaces" in found.diagnostics[0].help
    assert found(cpp=source, toml='external-namespaces = ["other"]') == []


def test_an_orphan_in_aten_is_an_error_only_on_a_chosen_version(found):
    source = cpp(impl("softmax", "XLA"), namespace="aten")
    assert found(cpp=source) == ["error undefined-operator a.cpp:2"]
    assert "aten::softmax.int" in found.diagnostics[0].help
    assert found(cpp=source, torch=None) == ["warning undefined-operator a.cpp:2"]
    assert "--torch" in found.diagnostics[0].help


def test_unread_code_makes_notes_of_what_it_could_supply(found):
    source = f'{LIB}lib.define("{F}")\nlib.impl("g", abs, "CPU")\n{UNREAD}'
    assert found(py=source) == ["warning missing-kernel a.py:2", "note undefined-operator a.py:3"]
    source += '\nlib.impl(input(), abs, "CPU")'
    assert found(py=source) == ["note missing-kernel a.py:2", "note undefined-operator a.py:3"]


def test_unread_python_of_no_known_namespace_does_not_excuse_a_namespace_of_cpp(found):
    python = 'torch.library.define(input(), "() -> ()")\n'
    assert found("undefined-operator", cpp=cpp(define(), impl("g")), py=python) == [
        "error undefined-operator a.cpp:3"
    ]


@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize(
    ("opening", "expected"),
    [
        (LIB, "error fake-without-def"),
        (f"import numpy; {LIB}", "error fake-without-def"),
        (f"import vendor_kernels; {LIB}", "note undefined-operator"),
        (f"import vendor_kernels; {LIB}".replace("FRAGMENT", "DEF"), "error fake-without-def"),
    ],
)
def test_an_imported_package_may_define_what_a_fragment_lacks_but_no_typo(found, opening, expected, count):
    fakes = "".join(f'register_fake("n::op{n}", abs)\n' for n in range(count))
    source = f'{opening}lib.define("rms_norm(Tensor x) -> Tensor")\n{fakes}register_fake("n::rms_nrom", abs)'
    assert found("undefined-operator fake-without-def", py=source) == [
        *(f"{expected} a.py:{line}" for line in range(3, count + 3)),
        f"error fake-without-def a.py:{count + 3}",
    ]


@pytest.mark.parametrize("name", ["vendor::blur", "quantized_decomposed::dequantize_per_tensor"])
def test_an_imported_package_owns_its_namespace_and_so_do_pytorchs_modules(found, name):
    assert found(py=f'import vendor\ntorch.library.impl("{name}", "XLA", abs)') == []


SIX = ("alpha", "beta", "gamma", "delta", "kappa", "omega")


def severities(findings):
    return [each.split()[0] for each in findings]


def test_six_faults_in_a_small_project_are_six_findings(found):
    defs = [define(f"{name}(Tensor x) -> Tensor") for name in SIX]
    owned = cpp(define(), *map(impl, SIX)).replace("_FRAGMENT", "")
    assert severities(found("undefined-operator", cpp=owned)) == ["error"] * 6
    typos = [impl(f"{name}s") for name in SIX]
    assert severities(found("undefined-operator", cpp=cpp(*defs, *typos))) == ["error"] * 6
    in_aten = cpp(*(impl(f"no_{name}_here") for name in SIX), namespace="aten")
    assert severities(found("undefined-operator", cpp=in_aten, torch=None)) == ["warning"] * 6
    assert severities(found("missing-kernel", cpp=cpp(*defs))) == ["warning"] * 6
    assert severities(found("missing-fake", cpp=cpp(*defs, *map(impl, SIX)))) == ["warning"] * 6


def test_what_was_not_read_of_one_operator_excuses_no_other(found):
    source = cpp(define(), 'm.impl("f", chosen());', define("g(Tensor x) -> Tensor"), impl("orphan"))
    assert found(cpp=source) == [
        "note missing-kernel a.cpp:2",
        "warning missing-kernel a.cpp:4",
        "error undefined-operator a.cpp:5",
    ]
    before = {"cpp": cpp(define(), define("g(Tensor x) -> Tensor"))}
    assert found("removed-operator", cpp=cpp('m.def("f", &unknown);'), before=before) == [
        "note removed-operator a.cpp:2",
        "error removed-operator a.cpp:3",
    ]


def test_a_fake_under_a_test_for_its_operator_is_no_orphan(found):
    assert found(py='if hasattr(torch.ops.n, "f"):\n    register_fake("n::f", abs)\n') == []


def test_a_namespace_from_the_build_matches_any(found):
    source = cpp(define(), impl("f"), namespace="TORCH_EXTENSION_NAME")
    assert found(cpp=source, py='register_fake("built::f", lambda x: x.clone())') == []
    assert found(cpp=source, py='register_fake("built::f", lambda x, y: x.clone())') == [
        "error parameter-mismatch a.py:1"
    ]
    assert (
        found("undefined-operator", cpp=cpp(impl("f"), namespace="TORCH_EXTENSION_NAME"), b_cpp=cpp(define()))
        == []
    )


def test_a_kernel_in_any_build_counts_and_so_does_a_refused_one(found):
    source = cpp(define(), "#ifdef GPU", impl("f", "CUDA"), "#endif")
    assert found("missing-kernel", cpp=source, toml="defines = {GPU = false}") == []
    assert found("missing-kernel", py=f'{LIB}lib.define("{F}")\nlib.impl("f", abs, "cpu")') == []


@pytest.mark.parametrize(
    ("schema", "key", "is_missing"),
    [
        (F, "CUDA", True),
        (F, "CompositeExplicitAutograd", False),
        (F, "CompositeImplicitAutograd", False),
        ("f(Tensor(a!) x) -> ()", "CUDA", False),
    ],
)
def test_which_operators_need_a_fake(found, schema, key, is_missing):
    assert bool(found("missing-fake", cpp=cpp(define(schema), impl("f", key)))) == is_missing


@pytest.mark.parametrize("count", [2, 12])
def test_each_missing_fake_is_a_finding_however_many_there_are(found, count):
    statements = [define(f"f{n}(Tensor x) -> Tensor") + impl(f"f{n}") for n in range(count)]
    assert found(cpp=cpp(*statements)) == [f"warning missing-fake a.cpp:{n + 2}" for n in range(count)]


def test_backend_select_reaches_an_operator_without_tensors(found):
    assert (
        found("unreachable-kernel", cpp=cpp(define("f(int n) -> int"), impl("f"), impl("f", "BackendSelect")))
        == []
    )
    assert found("unreachable-kernel", cpp=cpp(define("f(Tensor[]? xs) -> int"), impl("f"))) == [
        "warning unreachable-kernel a.cpp:3"
    ]


@pytest.mark.parametrize(
    ("use", "is_reported"),
    [
        ("torch.ops.n.f(x)", False),
        ("torch.ops.n.f.default(x)", False),
        ("torch.ops.n.f.out(x)", True),
        ("torch.ops.n.g(x)", True),
        ("torch.ops.other.g(x)", False),
        ('hasattr(torch.ops.n, "g") and torch.ops.n.g(x)', False),
    ],
)
def test_which_uses_are_undefined(found, use, is_reported):
    assert bool(found("undefined-use", cpp=cpp(define()), py=use)) == is_reported


def test_a_plugin_that_adds_a_kernel_is_no_backend(found):
    assert found("missing-fallback", cpp=cpp(impl("abs", "PrivateUse1"), namespace="aten")) == []


def test_a_composite_or_a_fallback_serves_a_required_backend(found):
    options = {"rules": "missing-backend", "required_backends": ("XLA",)}
    assert found(cpp=cpp(define(), impl("f", "CompositeExplicitAutograd")), **options) == []
    fallback = (
        "TORCH_LIBRARY_IMPL(_, XLA, m) { m.fallback(torch::CppFunction::makeFromBoxedFunction<&f>()); }"
    )
    assert found(cpp=cpp(define(), impl("f")) + fallback, **options) == []


def test_a_kernel_that_the_base_has_too_may_be_removed(found):
    before = {"cpp": cpp(impl("abs", "CPU"), impl("empty_strided", "XLA"), namespace="aten")}
    assert found("removed-kernel", cpp=cpp(define()), before=before) == ["error removed-kernel a.cpp:3"]


def test_a_def_that_may_have_moved_into_unread_code_is_a_note(found):
    before = {"py": f'{LIB}lib.define("{F}")'}
    assert found("removed-operator", py=LIB + UNREAD, before=before) == ["note removed-operator a.py:2"]


def test_aten_operators_in_a_codegen_file_get_more_kernels_than_it_lists(found):
    entry = "- func: make(int n) -> Tensor\n  dispatch:\n    CPU: make\n"
    assert found(yaml=entry) == []
    assert found("missing-fake", yaml=entry.replace("func: ", "func: n::")) == [
        "warning missing-fake a.yaml:1"
    ]


def test_a_schema_that_does_not_parse_leaves_no_orphan(found):
    assert found(cpp=cpp(define("f Tensor x) -> Tensor"), impl("f"))) == ["error invalid-schema a.cpp:2"]


def test_a_fake_without_a_def_is_a_warning_in_a_try(found):
    source = 'try:\n    register_fake("n::g", abs)\nexcept RuntimeError:\n    pass\n'
    assert found("fake-without-def", cpp=cpp(define()), py=source) == ["warning fake-without-def a.py:2"]
