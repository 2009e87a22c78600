"""What the reader makes of Python and Triton kernels."""

import pytest

from tests.readers.python.bodies.check import bodies_in, brief, read
from tests.readers.python.bodies.idioms import HELPERS, IDIOMS

KERNELS = """
import triton
import triton.language as tl
import cutlass.cute as cute

@triton.jit
def put(pointer, value):
    tl.store(pointer, value)

@triton.jit
def copy(source, target, BLOCK: tl.constexpr = 4):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    source += offsets
    put(offsets + target, tl.load(source))

@triton.jit
def maybe(source, target, STORE: tl.constexpr):
    if STORE:
        tl.store(target, tl.load(source))

@triton.heuristics({"STORE": lambda args: args["extra"] is not None})
@triton.jit
def guessed(target, extra, STORE: tl.constexpr):
    if STORE:
        tl.store(target, 1)

@triton.autotune(configs=[], key=[])
@triton.jit
def tuned(target, SPLIT: tl.constexpr = False):
    if SPLIT:
        tl.atomic_add(target, 1)

@triton.jit
def blocks(source, target, n):
    first = tl.make_block_ptr(base=source, shape=(n,), strides=(1,), offsets=(0,), block_shape=(4,))
    second = tl.make_block_ptr(target, (n,), (1,), (0,), (4,), (0,))
    for _ in range(n):
        tl.store(second, tl.load(first))
        first, second = tl.advance(first, (4,)), second.advance((4,))

@triton.jit
def described(source, target, n):
    descriptor = tl.make_tensor_descriptor(target, [n], [1], [4])
    descriptor.store([0], tl.load(source))

@triton.jit
def through_table(table):
    tl.store(tl.load(table).to(tl.pointer_type(tl.float32)), 1)

@triton.jit
def assembly(target):
    tl.inline_asm_elementwise("st.global.b32 [$1], 0;", "=r,l", [target], tl.int32, False, 1)

@cute.jit
def other_language(target):
    target.fill_(0)

BY_NAME = {"copy": copy}
"""
LAUNCHES = {
    "k.copy[(1,)](a, b)": "b!",
    "k.copy[lambda meta: (1,)](target=a, source=b, num_warps=4)": "a!",
    "torch.library.wrap_triton(k.copy)[(1,)](a, b.view(-1))": "b!",
    "k.copy.run(a, b, grid=(1,))": "b!",
    "k.copy[(1,)](a, torch.empty_like(a))": "",
    "k.copy[(1,)](a, b.contiguous())": "b?",
    "k.BY_NAME['copy'][(1,)](a, b)": "b!",
    "k.maybe[(1,)](a, a, False)": "",
    "k.maybe[(1,)](a, b, STORE=flag)": "b!",
    "k.maybe[(1,)](a, a if o is None else o, o is not None)": "o!",
    "k.maybe[(1,)](a, b if n > 1 else a, n > 1)": "b!",
    "k.guessed[(1,)](a, None)": "",
    "k.guessed[(1,)](a, o)": "a!",
    "k.tuned[(1,)](a)": "a?",
    "k.blocks[(1,)](a, b, n)": "b!",
    "k.described[(1,)](a, b, n)": "b!",
    "k.through_table[(1,)](a)": "",
    "k.assembly[(1,)](a)": "a^",
    "k.other_language(a)": "a?",
    "import vendor; vendor.run(a, n)": "a^",
    "import einops; k.copy[(1,)](a, einops.rearrange(b, 'i j -> (i j)'))": "b?",
}


def test_what_runs_on_the_cpu(tmp_path):
    assert dict(zip(IDIOMS, map(brief, read(tmp_path, list(IDIOMS), HELPERS)), strict=True)) == IDIOMS


def test_triton_kernels_in_another_module(tmp_path):
    bodies = read(tmp_path, list(LAUNCHES), "import triton_kernels as k", triton_kernels=KERNELS)
    assert dict(zip(LAUNCHES, map(brief, bodies), strict=True)) == LAUNCHES


@pytest.mark.parametrize(
    "source",
    [
        "next(steps(a))",
        "for _ in steps(a): break",
        "next(t.add_(1) for t in [b.clone(), a])",
        "later(a).close()",
    ],
)
def test_a_write_in_code_that_may_not_be_run_to_its_end_is_assumed(tmp_path, source):
    (body,) = read(tmp_path, [source], HELPERS + "async def later(t): t.add_(1)")
    assert brief(body) == "a?"


@pytest.mark.parametrize(
    ("parameters", "change"),
    [
        ("t, *, inplace=True", "__kwdefaults__['inplace'] = False"),
        ("t, inplace=True", "__defaults__ = (False,)"),
    ],
)
def test_a_default_that_may_be_replaced_is_not_relied_on(tmp_path, parameters, change):
    helper = f"def scale({parameters}):\n    if inplace: t.mul_(2)\n"
    found = [
        read(tmp_path, ["import m; m.scale(a)"], m=text)[0] for text in (helper, f"{helper}scale.{change}")
    ]
    assert [brief(each) for each in found] == ["a!", "a?"]


def test_a_chain_names_each_step(tmp_path):
    (body,) = read(tmp_path, ["k.copy[(1,)](a, b)"], "import triton_kernels as k", triton_kernels=KERNELS)
    assert [(step.location.line, step.message) for step in body.effect_on(1).chain.steps] == [
        (8, "passed to `copy` as `target`"),
        (14, "passed to `put` as `pointer`"),
        (8, "stored to here"),
    ]


def test_a_chain_shows_where_a_helper_gives_the_argument_back(tmp_path):
    (body,) = read(tmp_path, ["return row(a)[1]"], "def row(t):\n    return None, t[0]")
    messages = [step.message for step in body.returned[0].chain.steps]
    assert messages == ["passed to `row` as `t`", "`row` returns it", "returned here"]


@pytest.mark.parametrize(
    ("helpers", "budget"),
    [
        ("".join(f"def g{n}(t): g{n + 1}(t); g{n + 1}(t)\n" for n in range(25)), "200,000 steps"),
        ("".join(f"def g{n}(t): g{n + 1}(t)\n" for n in range(40)), "32 nested calls"),
    ],
)
def test_a_body_over_budget_keeps_its_writes_and_is_otherwise_unknown(tmp_path, helpers, budget):
    (body,) = read(tmp_path, ["a.zero_(); g0(b)"], helpers)
    assert body.exceeded == budget
    assert [each.verdict for each in body.arguments] == ["written", "unknown", "unknown", "unknown"]


def test_an_empty_function_under_a_decorator_is_not_taken_to_read(tmp_path):
    source = """import torch, vendor
@torch.library.custom_op("acme::f", mutates_args=())
@vendor.compiled
def f(a: torch.Tensor) -> None: ...
"""
    assert bodies_in(tmp_path, {"ops.py": source})["f"].effect_on(0).verdict == "unknown"
