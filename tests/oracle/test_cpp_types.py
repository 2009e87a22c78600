"""The compiler and PyTorch judge the C++ types of kernels."""

import shutil

import pytest

from opreg.schema.cpp_types import parse_cpp_signature
from tests.oracle.compiler import Compiler
from tests.oracle.cpp_types import disagreements

pytestmark = pytest.mark.skipif(shutil.which("g++") is None, reason="needs g++")


def test_opreg_refuses_the_types_that_pytorch_refuses_and_infers_the_same_schemas(tmp_path, fuzz_rounds):
    assert disagreements(tmp_path, fuzz_rounds(24)) == []


def test_atens_declarations_are_the_types_that_its_callers_use(tmp_path, live_base):
    def spelled(signature):
        return f"{signature.result}({', '.join(map(str, signature.parameters))})"

    cases = []
    for name, declaration in live_base.cpp.signatures.items():
        ours = parse_cpp_signature(declaration)
        theirs = f"at::_ops::{name.removeprefix('aten::').replace('.', '_')}::schema"
        forms = ((ours, theirs), (ours.concrete(), f"c10::fn_remove_symint<{theirs}>::type"))
        cases += (f"static_assert(std::is_same_v<{spelled(read)}, {real}>);" for read, real in forms)
    wrong = "static_assert(std::is_same_v<at::Tensor(at::Tensor), at::_ops::relu::schema>);"
    header = "#include <ATen/Operators.h>\n#include <ATen/core/boxing/KernelFunction.h>\n"
    assert len(cases) > 5000
    assert Compiler(tmp_path).rejected(header, [*cases, wrong]) == {wrong}
