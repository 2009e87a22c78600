"""PyTorch takes what `lint --fix` has mended."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.fixes.schemas import CHANGE, NEAREST, SAME

CPP = """\
#include <ATen/core/Tensor.h>
#include <torch/library.h>

void scale(at::Tensor& out, const at::Tensor& x, double k) {
  float* to = out.data_ptr<float>();
  const float* from = x.const_data_ptr<float>();
  for (int64_t i = 0; i < x.numel(); ++i) to[i] = from[i] * k;
}

at::Tensor shift(const at::Tensor& x, int64_t n) { return x.add(n); }

TORCH_LIBRARY(acme, m) {
  m.def("scale(Tensor out, "
        "Tensor x, double k) -> ()");
  m.def("shift(const at::Tensor& x, int64_t n) -> Tensor");
}

TORCH_LIBRARY_IMPL(acme, Cpu, m) {
  m.impl("scale", &scale);
  m.impl("shfit", &shift);
}
"""
PYTHON = """\
import torch

torch.ops.load_library("built.so")

@torch.library.register_fake("acme::scale")
def _(out, x, k):
    pass

@torch.library.register_fake("acme::shift")
def _(x):
    return torch.empty_like(x)

@torch.library.custom_op("acme::bump", mutates_args=())
def bump(x: torch.Tensor) -> None:
    x.add_(1)

bump.register_fake(lambda x: None)

def model(x):
    out = torch.zeros_like(x)
    torch.ops.acme.scale(out, x, 2.0)
    bump(out)
    return torch.ops.acme.shift(out, 3)
"""
RUN = """
import acme, json, torch
compiled = torch.compile(acme.model, backend="aot_eager", fullgraph=True)
print(json.dumps([each(torch.ones(2)).tolist() for each in (acme.model, compiled)]))
"""


def eager_and_compiled():
    return json.loads(subprocess.check_output([sys.executable, "-B", "-c", RUN]))


@pytest.mark.parametrize("schema", [*SAME, *NEAREST])
def test_pytorch_takes_a_schema_only_after_its_fix(schema):
    with pytest.raises((RuntimeError, ValueError)):
        torch._C.parse_schema(CHANGE.sub(r"\1", schema), False)
    assert torch._C.parse_schema(CHANGE.sub(r"\2", schema), False).name == "f"


@pytest.mark.skipif(shutil.which("g++") is None, reason="needs g++")
def test_a_fixed_extension_builds_and_compiles_to_its_eager_result(write, opreg_cli):
    write("acme.cpp", CPP), write("acme.py", PYTHON)
    assert opreg_cli("lint", "--torch", "2.13").status == 1
    assert opreg_cli("lint", "--torch", "2.13", "--fix").status == 0
    root = Path(torch.__file__).parent
    command = ["g++", "-std=c++20", "-O0", "-shared", "-fPIC", f"-I{root / 'include'}", "-o", "built.so"]
    subprocess.run([*command, "acme.cpp", f"-L{root / 'lib'}", "-ltorch_cpu", "-lc10"], check=True)
    assert eager_and_compiled() == [[6, 6], [6, 6]]

    # Without the mark, the compiled code loses the write.
    write("acme.py", Path("acme.py").read_text().replace('("x",)', "()"))
    assert eager_and_compiled() == [[6, 6], [5, 5]]
