import torch

lib = torch.library.Library("listed", "DEF")


def fill(t):
    t.zero_()


def through_helper(x, y):
    fill(x)
    fill(y)


def direct(x, y):
    x.zero_()
    y.zero_()
    return x


def maybe(x, flag):
    if flag:
        x = x.clone()
    x.zero_()


lib.define("through_helper(Tensor x, Tensor y) -> ()")
lib.impl("through_helper", through_helper, "CPU")
lib.define("direct(Tensor x, Tensor y) -> Tensor")
lib.impl("direct", direct, "CPU")
lib.impl("direct", direct, "CUDA")
lib.impl("direct", lambda x, y: torch.empty_like(x), "Meta")
lib.define("maybe(Tensor x, bool flag) -> ()")
lib.impl("maybe", maybe, "CPU")


@torch.library.custom_op("listed::inferred", mutates_args=())
def inferred(x: torch.Tensor) -> None:
    x.zero_()


@torch.library.custom_op("listed::inferred_helper", mutates_args=())
def inferred_helper(x: torch.Tensor) -> None:
    fill(x)
