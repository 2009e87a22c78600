import _norms  # noqa: F401
import torch


@torch.library.register_fake("_norms::add_norm")
def _(x, residual):
    return torch.empty_like(x)


def add_norm(x, residual, scale=1.0):
    return torch.ops._norms.add_norm(x, residual, scale)
