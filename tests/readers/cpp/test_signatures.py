import pytest

from opreg.model.conditions import can_hold_as_configured
from opreg.model.declarations import DefDecl, ImplDecl
from tests.readers.cpp.check import declarations, read

UNARY = "(Tensor _0) -> Tensor _0"


def impl(code, kernel="&f", abi=""):
    block = f'namespace acme {{ {abi}TORCH_LIBRARY_IMPL(a, CPU, m) {{ m.impl("f", {kernel}); }} }}'
    (found,) = declarations({"ops.h": code, "ops.cpp": f'#include "ops.h"\n{block}'}, ImplDecl)
    return found


@pytest.mark.parametrize(
    ("code", "kernel"),
    [
        ('extern "C" { [[nodiscard]] ACME_API inline at::Tensor f(at::Tensor x = {}); }', "f"),
        ("void f(); namespace acme { Tensor f(Tensor); } namespace other { void f(); }", "&f"),
        ("Tensor f(Tensor); namespace acme { void f(); }", "&::f"),
        ("namespace x::y { Tensor f(Tensor); } using namespace x::y;", "&f"),
        ("namespace x { Tensor f(Tensor); } using x::f;", "&f"),
        ("namespace x::y { Tensor f(Tensor); } namespace z = x::y;", "&z::f"),
        ("#define NS x\nnamespace NS { Tensor f(Tensor); }", "&NS::f"),
        ("class API Op final : public Base<Op> { public: static Tensor run(Tensor); };", "&Op::run"),
        ("template <class T, int N = 1> T f(const T& x);", "&f<at::Tensor, 2>"),
        ("Tensor f(Tensor); void f(); using Fn = Tensor (*)(Tensor);", "static_cast<Fn>(&f)"),
        ("Tensor f(Tensor); void f(); typedef Tensor (*Fn)(Tensor);", "(Fn)&f"),
        ("#define ARGS Tensor x\nOTHER(1)\nauto f(ARGS) noexcept -> Tensor { return x; }", "&f"),
        ("#if 0\nvoid f();\n#else\nTensor f(Tensor);\n#endif", "&f"),
        ("#if W\n#define API __declspec(x)\n#else\n#define API\n#endif\nAPI Tensor f(Tensor);", "&f"),
        ("Tensor f(c10::DispatchKeySet keys, Tensor x [[maybe_unused]]);", "TORCH_FN(f)"),
        ("Tensor g(Tensor, bool);", "[](const Tensor& x) { return g(x, true); }"),
    ],
)
def test_the_declaration_is_found(code, kernel):
    assert impl(code, kernel).kernel.signature == UNARY


@pytest.mark.parametrize(
    "code",
    [
        "",
        "Tensor f(Tensor); Tensor f(Tensor, bool);",
        "struct Device {}; void f(Device);",
        "void f(other::Tensor);",
        "void f(Tensor x MORE_PARAMETERS);",
        "template <typename Tensor> void f(Tensor);",
        "auto f(Tensor x) { return x; }",
        "using A = B; using B = A; void f(A);",
    ],
)
def test_doubt_gives_no_signature(code):
    found = impl(code)
    assert (found.kernel.signature, found.kernel.cpp_signature) == (None, None)
    assert not (found.function and found.function.refused_types)


def test_aliases_that_many_headers_repeat_stay_within_the_step_limit():
    levels = "".join(f"using T{n + 1} = T{n};\n" * 12 for n in range(6))
    assert str(impl(f"using T0 = Tensor;\n{levels}T6 f(T6);").kernel.signature) == UNARY


@pytest.mark.parametrize(
    "code",
    [
        "#if A\nvoid f(bool) {}\n#else\nvoid f(double) {}\n#endif",
        "#if A\nvoid f(bool);\n#endif\n#if !A\nvoid f(double);\n#endif",
        "void f(\n#if A\nbool b\n#else\ndouble d\n#endif\n);",
        "#if A\nusing N = bool;\n#else\nusing N = double;\n#endif\nvoid f(N);",
        "#if A\n#define N bool\n#else\n#define N double\n#endif\nvoid f(N);",
    ],
)
@pytest.mark.parametrize(
    "registration",
    ['TORCH_LIBRARY(a, m) { m.def("f", &f); }', 'auto r = torch::RegisterOperators("a::f", &f);'],
)
def test_a_kernel_has_its_own_type_in_each_arm(code, registration):
    for value, expected in (("1", "(bool _0) -> ()"), ("0", "(float _0) -> ()")):
        found = declarations(f"{code}\n{registration}", DefDecl, {"A": value})
        assert len(found) == 2
        assert [d.impl.kernel.signature for d in found if can_hold_as_configured(d.condition)] == [expected]


def test_arms_that_agree_or_are_too_many_give_one_kernel():
    assert impl("#if A\nTensor f(Tensor) {}\n#else\nTensor f(Tensor) {}\n#endif").kernel.signature == UNARY
    arms = "".join(f"#elif A{n}\nvoid f(std::array<bool, {n}>);\n" for n in range(40))
    assert impl(f"#if B\n{arms}#endif").kernel.signature is None


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("const torch::Tensor&", "at::Tensor const &", True),
        ("const Tensor", "Tensor", True),
        ("c10::optional<long>", "std::optional<std::int64_t>", True),
        ("at::IntArrayRef", "c10::ArrayRef<int64_t>", True),
        ("const Tensor&", "Tensor&", False),
        ("const Tensor&", "Tensor", False),
        ("at::IntArrayRef", "std::vector<int64_t>", False),
    ],
)
def test_cpp_signatures_are_equal_when_the_types_are(one, other, same):
    spellings = {impl(f"void f({written} x);").kernel.cpp_signature for written in (one, other)}
    assert None not in spellings and (len(spellings) == 1) == same


def test_refused_types():
    refused = impl("size_t f(int a, std::optional<float> b, const char* c);").function.refused_types
    assert [each.argument for each in refused] == [0, 1, 2, None]
    assert tuple(f"{each.problem}; {each.help}" for each in refused) == (
        "parameter 1 is `int`; use `int64_t`",
        "parameter 2 is `std::optional<float>`; use `std::optional<double>`",
        "parameter 3 is `const char*`; use `std::string_view`",
        "the result is `size_t`; use `int64_t`",
    )


def test_stable_kernels_are_boxed():
    kernel = impl("void f(torch::stable::Tensor& x, int n);", "TORCH_BOX(&f)", "STABLE_").kernel
    assert (kernel.convention, kernel.signature, kernel.cpp_signature) == (
        "boxed",
        "(Tensor _0, int _1) -> ()",
        None,
    )
    kernel = impl("void f(StableIValue*, uint64_t, uint64_t);", "&f", "STABLE_").kernel
    assert (kernel.convention, kernel.signature) == ("boxed", None)


def test_a_using_declaration_in_a_block_names_a_custom_class():
    source = """
    namespace lib { struct Box : torch::CustomClassHolder {}; int64_t size(c10::intrusive_ptr<Box>); }
    TORCH_LIBRARY(a, m) { using lib::Box; m.class_<Box>("Box"); m.def("size", &lib::size); }
    """
    assert read(source).not_read == ()
