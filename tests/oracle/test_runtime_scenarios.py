"""Scenarios that run unchanged on opreg and on PyTorch, and must log the same."""

from contextlib import nullcontext

import numpy as np
import pytest

from tests.oracle.runtime_sides import both_sides

SCENARIOS = []


def scenario(function):
    SCENARIOS.append(function)
    return function


@pytest.mark.parametrize("play", SCENARIOS, ids=lambda function: function.__name__)
def test_both_sides_log_the_same(live_base, play):
    with both_sides(live_base) as (ours, real):
        play(real)
        play(ours)
    assert real.log
    assert ours.log == real.log


def layered(side, keys=("AutocastCPU", "AutogradCPU", "ADInplaceOrView", "BackendSelect")):
    """An operator whose wrapper kernels log what they see, and redispatch."""
    op = side.define("f(Tensor x, float k=2., *, int n=1) -> Tensor")

    def wrapper(key):
        def kernel(keys, *args, **kwargs):
            side.note(key, str(keys), side.thread_keys())
            return op.redispatch(side.after(keys, key), *args, **kwargs)

        return kernel

    def compute(keys, x, k=2.0, n=1):
        side.note("CPU", str(keys), side.thread_keys())
        return x * k + n

    for key in keys:
        side.impl("f", wrapper(key), key, with_keyset=True)
    side.impl("f", compute, "CPU", with_keyset=True)
    return op


def differentiable_mul(side):
    op = side.define("mul(Tensor a, Tensor b) -> Tensor", CPU=lambda a, b: a * b)

    def backward(ctx, grad):
        side.note("backward", side.plain(grad), ctx.needs_input_grad)
        a, b = ctx.saved_tensors
        return grad * b, grad * a

    side.register_autograd("mul", backward, lambda ctx, inputs, output: ctx.save_for_backward(*inputs))
    return op


def logging_hooks(side, name):
    def pack(tensor):
        side.note("pack", name, tensor.tolist())
        return name, tensor

    def unpack(packed):
        side.note("unpack", name, packed[0], packed[1].tolist())
        return packed[1]

    return side.saved_tensors_hooks(pack, unpack)


@scenario
def guards(side):
    op, x = layered(side), side.tensor([1.0, 2.0])
    for guard in (
        side.no_grad,
        side.inference_mode,
        lambda: side.autocast("cpu"),
        lambda: side.exclude("AutogradCUDA"),
        lambda: side.exclude("CPU"),
        lambda: side.include("Meta"),
    ):
        with guard():
            side.attempt(lambda: op(x, 3, n=4))
        side.note(side.thread_keys())
    with side.inference_mode(), side.inference_mode(False), side.autocast("cpu"):
        with side.autocast("cpu", enabled=False):
            side.attempt(lambda: op(x))
        side.attempt(lambda: op(side.tensor([1.0], "inference-cpu")))


@scenario
def modes_then_subclass(side):
    op, x, wrapped = layered(side), side.tensor([1.0]), side.tensor([1.0], "subclass-cpu")
    with side.under(side.logging_mode("outer")), side.under(side.logging_mode("inner")):
        side.attempt(lambda: op(x, 2.0, n=1))
        side.attempt(lambda: op(x, k=3.0, n=2))
        side.attempt(lambda: op(wrapped))
    side.attempt(lambda: op(wrapped))
    side.note(side.thread_keys())


@scenario
def state_after_a_kernel_raises(side):
    def fail(x):
        raise RuntimeError

    op, x = side.define("f(Tensor x) -> Tensor", CPU=fail), side.tensor([1.0], requires_grad=True)
    side.register_autograd("f", lambda ctx, grad: grad)
    with side.under(side.logging_mode("only")):
        side.attempt(lambda: op(x))
        side.note(side.thread_keys(), side.mode_count())
    side.note(side.thread_keys(), side.mode_count())


@scenario
def fake_mode(side):
    def meta(x):
        side.note("Meta", side.thread_keys())
        return x.new_empty([*x.shape, 3])

    op = side.define("f(Tensor x) -> Tensor", Meta=meta)
    lacking = side.define("g(Tensor x) -> Tensor", CPU=lambda x: x * 1)
    mutating = side.define("h(Tensor(a!) x) -> ()", CPU=lambda x: side.note("CPU"))
    real, mode = side.tensor([1.0, 2.0]), side.fake_mode()
    fake = mode.from_tensor(real)
    with side.under(side.logging_mode("user")), side.under(mode):
        result = op(fake)
        for action in (lambda: op(real), lambda: lacking(fake), lambda: mutating(fake)):
            side.attempt(action)
            side.log[-1] = side.log[-1][0]
    side.note(side.is_fake(result), str(result.device), tuple(result.shape), tuple(op(result).shape))


@scenario
def failures(side):
    x, mkldnn = side.tensor([1.0]), side.tensor([1.0], "mkldnn-cpu")
    empty = side.define("empty(Tensor x) -> Tensor")
    factory = side.define("factory() -> Tensor", CPU=lambda: x)
    both = side.define(
        "both(Tensor x) -> ()", MkldnnCPU=lambda x: None, CompositeImplicitAutograd=lambda x: None
    )
    through = side.define("through(Tensor x) -> Tensor", CPU=lambda x: x * 1)
    side.impl("through", lambda keys, x: through.redispatch(keys, x), "ADInplaceOrView", with_keyset=True)
    side.attempt(lambda: empty(x))
    side.attempt(lambda: empty(side.tensor([1.0], "meta")))
    side.attempt(factory)
    side.attempt(lambda: both(mkldnn))
    with side.inference_mode():
        side.attempt(lambda: both(mkldnn))
    kept = []
    side.define("keys(Tensor x) -> ()")
    side.impl("keys", lambda keys, x: kept.append(keys), "ADInplaceOrView", with_keyset=True)
    side.ops.keys(x)
    side.attempt(lambda: empty.redispatch(kept[0], x))
    side.attempt(lambda: through(x))


@scenario
def binding(side):
    def kernel(x, a=1, b=2.0, *, c=3, d=(1, 2)):
        side.note(a, b, c, list(d))

    side.define("f(Tensor x, int a=1, float b=2, *, int c=3, int[] d=[1,2]) -> ()", CPU=kernel)
    x = side.tensor([1.0])
    for args, kwargs in [
        ((x,), {}),
        ((), {"b": 5, "x": x}),
        ((x, 2, 3), {"d": (4,)}),
        ((x, 1, 2, 3), {}),
        ((x, 1), {"a": 1}),
        ((x,), {"e": 1}),
        ((), {}),
    ]:
        side.attempt(lambda: side.ops.f(*args, **kwargs))  # noqa: B023


@scenario
def argument_types(side):
    types = (
        "Tensor Tensor? int SymInt float bool SymBool str Scalar complex int[] int[2] SymInt[2] int[2]? "
        "float[] float[2] bool[] bool[2] Tensor[] Tensor?[] (int,int) Dict(str,int) Union(int,str) int?"
    )
    numbers = [1, 1.5, True, None, 2j, np.float32(1), np.int64(1), np.bool_(True), 2**70, side.tensor(1.5)]
    others = ["a", [1, 2], (1, 2), [1.5], [True], [None], {"a": 1}, [side.tensor([1.0])]]
    for number, type in enumerate(types.split()):
        op = side.define(
            f"f{number}({type} x) -> ()", CompositeExplicitAutograd=lambda x: side.note(side.plain(x))
        )
        for value in numbers + others:
            side.note(type, side.plain(value))
            side.attempt(lambda: op(value))  # noqa: B023


@scenario
def overloads(side):
    side.define("f.Tensor(Tensor x, Tensor y) -> str", CPU=lambda x, y: "Tensor")
    side.define("f.Scalar(Tensor x, Scalar y) -> str", CPU=lambda x, y: "Scalar")
    x = side.tensor([1.0])
    for second in (x, 2, "a"):
        side.attempt(lambda: side.ops.f(x, second))  # noqa: B023


@scenario
def overloads_go_in_the_order_of_their_defs(side):
    side.impl("f.a", lambda x, n: "a", "CPU")
    side.define("f.z(Tensor x, float n) -> str", CPU=lambda x, n: "z")
    side.define("f(Tensor x, Scalar n) -> str", CPU=lambda x, n: "default")
    side.define("f.a(Tensor x, int n) -> str")
    side.attempt(lambda: side.ops.f(side.tensor([1.0]), 1))


@scenario
def a_kernel_with_no_place_for_the_defaults(side):
    op, x = side.define("f.o(Tensor x, int k=2, *, int n=1) -> Tensor"), side.tensor([1.0])
    side.library.impl(op, lambda x: x * 2, "CPU")
    for kwargs in ({}, {"k": 2, "n": 1}, {"k": 3}, {"n": 3}):
        side.attempt(lambda: op(x, **kwargs))  # noqa: B023


@scenario
def returns(side):
    x = side.tensor([1.0])
    cases = [("Tensor", None), ("Tensor", 1.0), ("Tensor", (x,)), ("()", 1), ("()", ()), ("int", 1.5)]
    cases += [("(Tensor, int)", [x, 1]), ("Tensor[]", (x,)), ("float", 1), ("Tensor?", None)]
    for number, (type, value) in enumerate(cases):
        op = side.define(f"f{number}(Tensor x) -> {type}", CPU=lambda x, value=value: value)
        side.attempt(lambda: op(x))  # noqa: B023


@scenario
def arguments_that_carry_keys(side):
    meta, cpu = side.tensor([1.0], "meta"), side.tensor([1.0])
    cases = {"Tensor?": meta, "Tensor[]": [cpu, meta], "Tensor?[]": [None, meta], "Tensor[]?": [meta]}
    cases |= {"Tensor[][]": [[meta]], "(Tensor, int)": (meta, 1), "Dict(str, Tensor)": {"a": meta}}
    for number, (type, value) in enumerate(cases.items()):
        schema = f"f{number}(Tensor x, {type} y) -> str"
        side.note(type, side.define(schema, CPU=lambda x, y: "CPU", Meta=lambda x, y: "Meta")(cpu, value))


@scenario
def gradients_through_a_composite(side):
    mul = differentiable_mul(side)
    cube = side.define("cube(Tensor x) -> Tensor", CompositeImplicitAutograd=lambda x: mul(mul(x, x), x))
    x, row = side.tensor([[1.0], [2.0]], requires_grad=True), side.tensor([3.0, 4.0], requires_grad=True)
    y = mul(cube(x), row)
    seed = side.tensor([[1.0, 2.0], [3.0, 4.0]])
    side.attempt(y.backward)
    side.attempt(lambda: y.backward(side.tensor([1.0])))
    for retain_graph in (True, False, False):
        side.attempt(lambda: y.backward(seed, retain_graph=retain_graph))  # noqa: B023
        side.note(side.plain([x.grad, row.grad]))
    for guard in (side.no_grad, side.inference_mode):
        with guard():
            unrecorded = mul(x, x)
        side.attempt(lambda: unrecorded.backward(x.detach()))  # noqa: B023


@scenario
def autocast_then_autograd(side):
    mul = differentiable_mul(side)

    def cast(a, b):
        with side.exclude("AutocastCPU"):
            return mul(a.to(side.float16), b.to(side.float16))

    side.impl("mul", cast, "AutocastCPU")
    x = side.tensor([1.1], requires_grad=True)
    with side.autocast("cpu"):
        y = mul(x, x)
    y.backward()
    side.note(side.plain([y, x.grad]))


@scenario
def several_outputs_and_lists(side):
    def backward(ctx, first, second, count):
        side.note(side.plain([first, second]), ctx.needs_input_grad[0])
        return [first * ctx.k, second], None

    def setup_context(ctx, inputs, output):
        ctx.k = inputs[1]

    schema = "f(Tensor[] xs, float k) -> (Tensor, Tensor, int)"
    op = side.define(schema, CPU=lambda xs, k: (xs[0] * k, xs[1] * 1, 2))
    side.register_autograd("f", backward, setup_context)
    xs = [side.tensor([1.0], requires_grad=True), side.tensor([2.0], requires_grad=True)]
    op(xs, 3.0)[0].backward()
    side.note(side.plain([x.grad for x in xs]))


@scenario
def faulty_backward_functions(side):
    x = side.tensor([1.0, 2.0], requires_grad=True)
    long = side.tensor([1.0, 2.0, 3.0])
    for number, make in enumerate(
        [lambda g: g, lambda g: (g, g), lambda g: (long, None), lambda g: (g, None, None)]
    ):
        op = side.define(f"f{number}(Tensor x, int n) -> Tensor", CPU=lambda x, n: x * n)
        side.register_autograd(f"f{number}", lambda ctx, grad, make=make: make(grad))
        side.attempt(lambda: op(x, 2).backward(x.detach()))  # noqa: B023
    side.define("fill(Tensor(a!) x) -> ()")
    side.attempt(lambda: side.register_autograd("fill", lambda ctx: None))


@scenario
def the_autograd_fallback_warns(side):
    mul = differentiable_mul(side)
    opaque = side.define("opaque(Tensor x) -> Tensor", CPU=lambda x: x.detach() * 2)
    open_ = side.define("open(Tensor x) -> Tensor", CompositeExplicitAutograd=lambda x: mul(x, x))
    silent = side.define("silent(Tensor x) -> Tensor", CPU=lambda x: x.detach() * 2, Autograd=None)
    for compute in (opaque, open_, silent, lambda x: opaque(mul(x, x))):
        x = side.tensor([3.0], requires_grad=True)
        side.attempt(lambda: compute(x).backward())  # noqa: B023
        side.note(side.plain(x.grad))


@scenario
def an_input_that_is_returned_stays_itself(side):
    mul = differentiable_mul(side)
    for number, schema in enumerate(
        ["(Tensor(a!) x, Tensor y) -> Tensor(a!)", "(Tensor x, Tensor y) -> Tensor"]
    ):
        op = side.define(f"f{number}{schema}", CPU=lambda x, y: x)
        for make in (lambda x: x, lambda x: mul(x, x)):
            leaf = side.tensor([3.0], requires_grad=True)
            given = make(leaf)
            side.note(op(given, given) is given)
            side.attempt(given.backward)
            side.note(side.plain(leaf.grad))
    plain = side.tensor([1.0])
    side.note(side.ops.f0(plain, leaf) is plain, plain.requires_grad)


@scenario
def changes_in_place_that_are_refused(side):
    def triple(x):
        x *= 3

    def assign(x):
        x[0] = 1.0

    def triple_a_view(x):
        triple(x[:1])

    op = side.define("triple(Tensor(a!) x) -> ()", CPU=triple)
    leaf, frozen = side.tensor([1.0], requires_grad=True), side.tensor([1.0], "inference-cpu")
    for change in (triple, assign, op):
        for x in (leaf, leaf.detach(), leaf.clone(), frozen, frozen.clone()):
            for guard in (nullcontext, side.no_grad, side.inference_mode):
                with guard():
                    side.attempt(lambda: change(x))  # noqa: B023
                side.note(x.requires_grad)
    side.attempt(lambda: triple_a_view(leaf))
    side.attempt(lambda: triple(frozen.detach()))
    side.attempt(leaf.numpy)


@scenario
def inference_tensors_and_requires_grad(side):
    frozen, normal = side.tensor([1.0], "inference-cpu"), side.tensor([1.0])
    with side.inference_mode():
        made_inside = normal.clone()
    for x in (frozen.clone(), frozen.to(side.float16), frozen, made_inside):
        for guard, value in ((nullcontext, True), (nullcontext, False), (side.inference_mode, True)):
            with guard():
                side.attempt(lambda: setattr(x, "requires_grad", value))  # noqa: B023


@scenario
def outputs_without_gradients(side):
    def setup_context(ctx, inputs, output):
        ctx.mark_non_differentiable(output[1])
        ctx.set_materialize_grads(inputs[1])

    def backward(ctx, *grads):
        side.note(side.plain(grads))
        return grads[0], None

    op = side.define(
        "f(Tensor x, bool zeros) -> (Tensor, Tensor, Tensor)", CPU=lambda x, _: (x * 1, x * 2, x * 3)
    )
    side.register_autograd("f", backward, setup_context)
    for zeros in (True, False):
        results = op(side.tensor([1.0], requires_grad=True), zeros)
        side.note(side.plain(results))
        results[0].backward()


@scenario
def hooks(side):
    mul = differentiable_mul(side)
    x, y = side.tensor([2.0], requires_grad=True), side.tensor([5.0])
    with logging_hooks(side, "outer"):
        first = mul(x, y)
        with logging_hooks(side, "inner"):
            second = mul(first, x)
            mul(y, y)
        with side.no_grad():
            mul(x, x)
    mul(second, y).backward()
    side.note(side.plain(x.grad))


@scenario
def disabled_hooks(side):
    def hooked():
        with logging_hooks(side, "refused"):
            pass

    def disabled():
        with side.disable_saved_tensors_hooks("not here"):
            side.attempt(hooked)

    side.attempt(disabled)
    with logging_hooks(side, "present"):
        side.attempt(disabled)
    side.attempt(hooked)


@scenario
def saved_tensors_that_are_unfit(side):
    mul = differentiable_mul(side)
    x, y = side.tensor([2.0], requires_grad=True), side.tensor([5.0])
    plain = mul(x, y)
    with logging_hooks(side, "keeps"):
        hooked = mul(x, y)
    y[0] = 6.0
    side.attempt(plain.backward)
    side.attempt(hooked.backward)
    side.attempt(lambda: mul(x, side.tensor([1.0], "inference-cpu")))
    with side.saved_tensors_hooks(lambda tensor: tensor, lambda packed: packed * 10):
        scaled = mul(x, y)
    scaled.backward()
    side.note(side.plain(x.grad))


@scenario
def sizes_of_special_tensors(side):
    nested, meta = side.tensor([[1.0], [2.0]], "nested-cpu"), side.tensor([[1.0, 2.0]], "meta")
    for tensor in (nested, nested.detach(), nested.clone(), meta, meta.detach()):
        side.attempt(lambda: tuple(tensor.shape))  # noqa: B023
        side.note(tensor.ndim, tensor.is_contiguous())
    side.attempt(lambda: float(side.tensor(1.0, "meta")))
