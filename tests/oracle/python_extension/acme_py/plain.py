import torch
from torch.library import impl

from . import tools
from .tools import LIB, add_operator, as_operator

try:
    from torch.library import register_fake
except ImportError:
    from torch.library import impl_abstract as register_fake

SCALE = "acme_py::scale"


def copy(x):
    return x.clone()


torch.library.define(SCALE, "(Tensor x) -> Tensor", tags=torch.Tag.pointwise)
impl(SCALE, ["cpu", "cuda"], copy)
torch.library.register_kernel(SCALE, "xpu")(copy)
torch.library.register_autograd(SCALE, lambda context, gradient: gradient)
torch.library.register_autocast(SCALE, "cuda", torch.float16)
torch.library.register_vmap(SCALE, lambda info, dims, x: (x, 0))
if hasattr(torch.ops.acme_py, "scale"):
    register_fake(SCALE)(copy)

for bits in range(1, 3):
    LIB.define(f"pack{bits}.out(Tensor x, *, Tensor(a!) out) -> ()")
    LIB.impl(f"pack{bits}.out", torch.library.fallthrough_kernel, "AutocastCPU")
    tools.meta_library().impl(getattr(torch.ops.acme_py, f"pack{bits}").out, lambda x, *, out: None)

LIB.define("twice(Tensor x) -> Tensor", "CONSERVATIVE")


@impl(LIB, "twice")
def twice(x):
    return x + x


def fill(x: torch.Tensor, value: float = 1e-3) -> None:
    x.fill_(value)


def setup():
    add_operator(
        "fill", fill, ["x"], fake=lambda x, value=1e-3: None, tags=(torch.Tag.needs_fixed_stride_order,)
    )


setup()


@as_operator(key="CUDA")
def _split(x: torch.Tensor, sizes: list[int] | None = None) -> list[torch.Tensor]:
    return [x.clone()]


table = tools.KernelTable("acme_py")
for name, keys in {"left": ("CPU",), "right": ("CPU", "SparseCPU")}.items():
    table.add(name, {key: copy for key in keys})  # noqa: C420
