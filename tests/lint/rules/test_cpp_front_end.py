"""C++ types, the stable ABI and custom classes, as each release takes them."""

import pytest


def kernel(declaration, operator, namespace="aten"):
    return f'{declaration};\nTORCH_LIBRARY_IMPL({namespace}, PrivateUse2, m) {{ m.impl("{operator}", &f); }}'


@pytest.mark.parametrize("torch", ["2.4", "2.16"])
@pytest.mark.parametrize(
    ("operator", "right", "wrong"),
    [
        ("abs", "Tensor f(DispatchKeySet, Tensor const& x)", "Tensor f(Tensor x)"),
        ("abs_", "Tensor& f(Tensor& x)", "Tensor f(Tensor& x)"),
        ("cat", "Tensor f(const ITensorListRef&, const long)", "Tensor f(TensorList, int64_t)"),
        ("view", "Tensor f(const Tensor&, SymIntArrayRef)", "Tensor f(Tensor, SymIntArrayRef)"),
        ("view", "Tensor f(const Tensor&, IntArrayRef)", "Tensor f(const Tensor&, std::vector<int64_t>)"),
    ],
)
def test_a_kernel_for_aten_needs_its_exact_type(found, torch, operator, right, wrong):
    assert found("signature-mismatch", cpp=kernel(right, operator), torch=torch) == []
    (finding,) = found("signature-mismatch", cpp=kernel(wrong, operator), torch=torch)
    assert finding.startswith("error signature-mismatch")


def test_the_finding_shows_the_signature_to_write(found):
    found(cpp=kernel("Tensor f(const Tensor& x, const IntArrayRef& size)", "view"))
    (finding,) = found.diagnostics
    assert (finding.argument, finding.location.line, finding.location.column) == ("size", 1, 27)
    assert finding.help == "declare it as `at::Tensor view(const at::Tensor& self, at::IntArrayRef size)`"


@pytest.mark.parametrize(
    ("written", "refused"),
    [("c10::string_view", ["2.16"]), ("std::string_view", ["2.5"]), ("std::string", [])],
)
def test_types_that_only_some_releases_take(found, written, refused):
    code = f'void f({written} s);\nTORCH_LIBRARY(n, m) {{ m.def("f(str s) -> ()", &f); }}'
    assert [v for v in ("2.5", "2.6", "2.16") if found("unsupported-type", cpp=code, torch=v)] == refused


def stable(schema, declaration="void f(StableIValue*, uint64_t, uint64_t)", argument="&f"):
    return f"""{declaration};
        STABLE_TORCH_LIBRARY(n, m) {{ m.def("f{schema}"); }}
        STABLE_TORCH_LIBRARY_IMPL(n, CPU, m) {{ m.impl("f", {argument}); }}"""


@pytest.mark.parametrize(
    ("code", "severities"),
    [
        (stable("(Tensor x, int n) -> Tensor"), "error - - -"),
        (stable("(Tensor x) -> Scalar"), "error error error error"),
        (stable("(Scalar? k) -> ()"), "error warning warning warning"),
        (stable("(int[] dims) -> ()"), "error error - -"),
        (stable("(Generator g) -> ()"), "error error error -"),
        (stable("(int n) -> ()", "void f(int64_t n)", "TORCH_BOX(&f)"), "error warning - -"),
    ],
)
def test_what_the_stable_abi_of_each_release_can_pass(found, code, severities):
    findings = (found("stable-kernel-mismatch", cpp=code, torch=v) for v in ("2.6", "2.9", "2.12", "2.13"))
    assert " ".join("".join(each.split()[0] for each in some) or "-" for some in findings) == severities


@pytest.mark.parametrize(("test", "severity"), [("1", "error"), ("HAS_OPS", "warning")])
def test_a_kernel_is_checked_in_each_arm_and_other_guards_leave_doubt(found, test, severity):
    code = f"""#if NEW\nvoid f(bool a) {{}}\n#else\nvoid f(double a) {{}}\n#endif
        #if {test}\nTORCH_LIBRARY(n, m) {{ m.def("f(bool a) -> ()"); m.impl("f", &f); }}\n#endif"""
    assert found("schema-mismatch", cpp=code) == [f"{severity} schema-mismatch a.cpp:4"]


BAG = 'm.class_<Bag>("Bag");'
SIZE = 'm.def("size(__torch__.torch.classes.n.Bag[] bags) -> int");'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{BAG} {SIZE}", None),
        (f"{SIZE} {BAG}", "error undefined-class"),
        (f"{BAG} {BAG} {SIZE}", "error duplicate-def"),
        (f"{BAG} if (!known()) {BAG}", "warning duplicate-def"),
        (f"{BAG} try {{ {BAG} }} catch (...) {{}}", "note duplicate-def"),
        (f"if (a()) {BAG} else {BAG}", None),
        ('m.class_<Bag>("2Bag");', "error invalid-schema"),
        ('torch::class_<Bag>("my.space", "Bag");', "error invalid-schema"),
        ('torch::class_<Bag>("quantized", "LinearPackedParamsBase");', "error duplicate-def"),
        (f"}} TORCH_LIBRARY_IMPL(n, CPU, m) {{ {BAG}", "error misplaced-registration"),
    ],
)
def test_custom_classes(found, body, expected):
    rules = "undefined-class duplicate-def invalid-schema misplaced-registration"
    assert found(rules, cpp=f"TORCH_LIBRARY(n, m) {{ {body} }}") == [f"{expected} a.cpp:1"] * bool(expected)


TAKES_BAG = 'm.def("size", &size);'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{BAG} {TAKES_BAG}", []),
        (f"{TAKES_BAG} {BAG}", ["error"]),
        (TAKES_BAG, ["warning"]),
        (f'{SIZE} m.impl("size", &size);', ["warning"]),
    ],
)
def test_a_kernel_that_takes_a_class_needs_it_registered(found, body, expected):
    declared = "struct Bag : torch::CustomClassHolder {}; int64_t size(std::vector<c10::intrusive_ptr<Bag>>);"
    findings = found("undefined-class", cpp=f"{declared} TORCH_LIBRARY(n, m) {{ {body} }}")
    assert [each.split()[0] for each in findings] == expected


def test_a_type_that_no_schema_can_be_inferred_from_is_one_fault(found):
    code = 'void f(unsigned n);\nTORCH_LIBRARY(n, m) { m.def("f", &f); }'
    assert found("unsupported-type invalid-schema undefined-operator", cpp=code) == [
        "error unsupported-type a.cpp:1"
    ]
