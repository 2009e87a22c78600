import pytest

from opreg.model.declarations import ImplDecl
from opreg.source.kinds import kind_of
from tests.readers.cpp.check import check, declarations

MODULE = """module;
#include <torch/library.h>
export module acme.ops:kernels;
import std;
export import "names.h";

export at::Tensor plain(const at::Tensor& x);
export template <typename T> T generic(T x);
export namespace acme { at::Tensor nested(at::Tensor x); }
export {
  using Count = int64_t;
  void grouped(Count n);
  TORCH_LIBRARY(acme, m) { m.def(SCHEMA); }
}
export void fill(torch::Library& m) { m.impl("d", &grouped); }
module :private;
TORCH_LIBRARY_IMPL(acme, CPU, m) {
  m.impl("a", &plain);
  m.impl("b", &generic<double>);
  m.impl("c", &acme::nested);
  fill(m);
}
"""
PROJECT = {"ops.cppm": MODULE, "names.h": '#define SCHEMA "a(Tensor x) -> Tensor"\n'}


@pytest.mark.parametrize("suffix", ["cppm", "ixx", "cxxm", "ccm", "c++m"])
def test_a_module_file_is_cpp(suffix):
    assert kind_of(f"ops.{suffix}") == "c++"


def test_exported_declarations_and_imported_headers_are_read():
    check(PROJECT, "def acme a(Tensor x) -> Tensor", *(f"impl acme {name} CPU" for name in "abcd"))
    assert [impl.kernel.signature for impl in declarations(PROJECT, ImplDecl)] == [
        "(Tensor _0) -> Tensor _0",
        "(float _0) -> float _0",
        "(Tensor _0) -> Tensor _0",
        "(int _0) -> ()",
    ]
