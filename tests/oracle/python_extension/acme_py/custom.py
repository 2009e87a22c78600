from __future__ import annotations

import torch
from torch import Tensor


@torch.library.custom_op("acme_py::shift", mutates_args=())
def shift(x: Tensor, by: int = -1, *, mode: str = "wrap") -> tuple[Tensor, Tensor]:
    return x.clone(), x.clone()


@shift.register_fake
def _(x, by=-1, *, mode="wrap"):
    return x.clone(), x.clone()


shift.register_kernel("cuda", lambda x, by=-1, *, mode="wrap": (x + by, x - by))
shift.register_autograd(lambda context, a, b: (a, None))
shift.register_autocast("cpu", torch.bfloat16)
shift.register_vmap(lambda info, dims, x, by: ((x, x), (0, 0)))


@torch.library.custom_op("acme_py::clear", mutates_args={"x"}, device_types="cpu", tags=[torch.Tag.pointwise])
def clear(x: Tensor) -> None:
    x.zero_()


torch.library.register_kernel("acme_py::clear", "cpu", lambda x: None)


@torch.library.custom_op("acme_py::make", mutates_args=(), device_types=("cpu", "cuda"))
def make(device: torch.device) -> Tensor:
    return torch.ones(1, device=device)


@torch.library.custom_op("acme_py::same", mutates_args=(), schema="(Tensor(a) x) -> Tensor(a)")
def same(x):
    return x.view_as(x)


@torch.library.triton_op("acme_py::tiled", mutates_args={})
def tiled(x: Tensor) -> Tensor:
    return x.clone()
