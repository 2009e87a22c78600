import pytest
import pytest_asyncio

from tests.server.editor import editing

FILES = {
    "csrc/ops.h": "void scale(torch::Tensor& out, const torch::Tensor& x, double k);\n",
    "csrc/ops.cpp": """\
        #include "ops.h"
        TORCH_LIBRARY(acme, m) {
          /* 😀 */ m.def("scale(Tensor! out, Tensor x, float k=1.0) -> ()");
          m.impl("scale", torch::kCUDA, &scale);
        }
        """,
    "csrc/scale.cu": """\
        #include "ops.h"
        __global__ void run(float* out, const float* x) { out[0] = x[0]; }
        void scale(torch::Tensor& out, const torch::Tensor& x, double k) {
          run<<<1, 1>>>(out.data_ptr<float>(), x.data_ptr<float>());
        }
        """,
    "acme/fakes.py": """\
        import torch

        @torch.library.register_fake("acme::scale")
        def fake_scale(out, x, k=1.0):
            pass
        """,
    "acme/model.py": """\
        import torch
        ops = torch.ops.acme

        def forward(out, x):
            print("😀😀", torch.ops.acme.scale(out, x))
            ops.scale(out, x, k=2.0)
        """,
}


@pytest.fixture
def project(write, tmp_path):
    for name, text in FILES.items():
        write(name, text)
    return tmp_path


@pytest_asyncio.fixture
async def editor(project):
    async with editing(project) as editor:
        await editor.ready()
        yield editor
