"""What to write in place of each refused type. In tests/oracle the compiler judges such types."""

import pytest

from tests.readers.cpp.test_signatures import impl


def advice(declaration, *arguments):
    return [each.help for each in impl(f"enum Mode {{}};\n{declaration};", *arguments).function.refused_types]


@pytest.mark.parametrize(
    ("written", "better"),
    [
        ("std::vector<bool>", "c10::List<bool>"),
        ("at::ArrayRef<bool>", "c10::List<bool>"),
        ("std::optional<at::Tensor>&", "const std::optional<at::Tensor>&"),
        ("const at::Tensor*", "at::Tensor"),
        ("const std::map<std::string, int>&", "c10::Dict<std::string, int64_t>"),
        ("std::vector<at::IntArrayRef>", "std::vector<std::vector<int64_t>>"),
        ("c10::OptionalArrayRef<double>", "std::optional<std::vector<double>>"),
        ("c10::List<at::Scalar>", "std::vector<c10::Scalar>"),
        ("at::Half", "double"),
        ("torch::stable::Tensor", "at::Tensor"),
        ("const c10::SymInt&", "c10::SymInt"),
        ("std::vector<c10::SymInt>", "c10::ArrayRef<c10::SymInt>"),
        ("std::optional<c10::SymIntArrayRef>", "c10::OptionalArrayRef<c10::SymInt>"),
    ],
)
def test_a_parameter(written, better):
    (help,) = advice(f"void f({written} x)")
    assert help.startswith(f"use `{better}`")
    assert advice(f"void f({better} x)") == []


def test_results_and_types_with_no_equivalent():
    assert advice("std::pair<Tensor, Tensor> f()") == ["use `std::tuple<at::Tensor, at::Tensor>`"]
    assert advice("void f(void* p)") == ["use a type that a schema can name"]
    assert "custom class" in advice("void f(std::optional<Mode> mode)")[0]


@pytest.mark.parametrize(
    "declaration",
    [
        "std::tuple<Tensor&, Tensor&> f(Tensor& a, Tensor&& b)",
        "void f(c10::SymInt n, const c10::SymIntArrayRef& size)",
        "void f(Unknown n, const c10::SymIntArrayRef& size)",
        "void f(pair<int64_t, double> unseen_alias)",
    ],
)
def test_what_pytorch_takes_or_may_take(declaration):
    assert advice(declaration) == []


def test_the_stable_abi_has_rules_of_its_own():
    stable = ("TORCH_BOX(&f)", "STABLE_")
    assert advice("void f(Tensor& x, std::optional<Tensor>& y, int n, Mode mode, void* p)", *stable) == []
    assert advice("namespace torch { using Tensor = stable::Tensor; } void f(torch::Tensor x)", *stable) == []
    assert advice("void f(const at::Tensor& x)", *stable) == ["use `torch::stable::Tensor`"]
    assert advice("Tensor& f()", *stable) == ["use `torch::stable::Tensor`"]
    assert advice("#define TORCH_BOX(f) own_box<f>\nvoid f(const at::Tensor& x)", *stable) == []
