"""The Python half of the extension. opreg reads it and never imports it."""

import torch


@torch.library.register_fake("blur::box")
def _(image, radius=1):
    return torch.empty_like(image)


@torch.library.custom_op("blur::sharpen", mutates_args=())
def sharpen(image: torch.Tensor, amount: float = 0.5) -> torch.Tensor:
    return image + amount * (image - torch.ops.blur.box(image))


@sharpen.register_fake
def _(image, amount=0.5):
    return torch.empty_like(image)
