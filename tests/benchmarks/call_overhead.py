"""The cost of calling a trivial Python CPU kernel, against the same kernel through `torch.ops`."""

import time
import timeit

LIMIT = 2.0
CALLS = 20_000
ROUNDS = 15
SCHEMAS = {"one": "one(Tensor x) -> Tensor", "three": "three(Tensor x, Tensor y, int n) -> Tensor"}


def measure() -> list[tuple[str, float, float]]:
    """Each case, our CPU time over PyTorch's, and the limit."""
    import torch

    import opreg

    runtime = opreg.Runtime(opreg.load(torch="2.14"))
    libraries = opreg.Library(runtime.dispatcher, "overhead", "DEF"), torch.library.Library("overhead", "DEF")
    for library in libraries:
        for name, schema in SCHEMAS.items():
            library.define(schema)
            library.impl(name, lambda x, *others: x, "CPU")
    ours = {"ops": runtime.ops, "x": runtime.tensor([1.0]), "guard": runtime.inference_mode}
    real = {"ops": torch.ops, "x": torch.ones(1), "guard": torch.inference_mode}
    cases = [
        ("call: one tensor", "ops.overhead.one(x)", False),
        ("call: two tensors and an int", "ops.overhead.three(x, x, 2)", False),
        ("call: a named overload", "ops.overhead.one.default(x)", False),
        ("call: in inference mode", "ops.overhead.one(x)", True),
    ]
    results = [(what, _ratio(call, ours, real, guarded), LIMIT) for what, call, guarded in cases]
    libraries[1]._destroy()
    return results


def _ratio(call, ours, real, guarded):
    """The two take turns, and the best round of each counts."""
    best = [float("inf")] * 2
    for _ in range(ROUNDS):
        for index, names in enumerate((ours, real)):
            with names["guard"](guarded):
                seconds = timeit.timeit(call, timer=time.process_time, number=CALLS, globals=names)
            best[index] = min(best[index], seconds)
    return best[0] / best[1]


if __name__ == "__main__":
    for what, ratio, limit in measure():
        print(f"{what}: {ratio:.2f} of torch.ops (limit {limit})")
