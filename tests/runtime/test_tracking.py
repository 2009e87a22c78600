"""A gradient is right, or an error."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opreg


@pytest.fixture
def two(runtime, define):
    op = define("two(Tensor x) -> Tensor", CPU=lambda x: x * 2)
    runtime.register_autograd(op, lambda ctx, grad: grad * 2)
    return op


@pytest.fixture
def x(runtime):
    return runtime.tensor([1.0, 2.0], requires_grad=True)


@pytest.mark.parametrize(
    "step",
    [
        "y *= 3",
        "y[0] = 0",
        "y[:1] *= 3",
        "y.T[0] = 0",
        "y.reshape(2, 1).fill(0)",
        "y.sort()",
        "np.copyto(y, 1)",
        "np.add.at(y, [0], 1)",
        "np.multiply(y, 3, out=y)",
        "np.cumsum(x, out=y)",
        "np.clip(x, 0, 1, y)",
        "np.nan_to_num(y, copy=False)",
        "y.as_subclass(opreg.Tensor).fill(0)",
        "view = copy.copy(y); y *= 3; y = view",
        "y = y * 3",
        "y = x.new_tensor(y * 3)",
        "y = x.new_tensor([y[1], y[0]])",
        "y = np.stack(list(y))",
        "y = np.concatenate(np.split(y, 2))",
        "y = y.copy()",
        "y = x.new_empty([2]); y += x",
        "y = x.new_empty([2]); y[:] = x",
        "y = np.zeros(2); y += x",
    ],
)
def test_a_backward_pass_refuses_what_numpy_did(two, x, step):
    names = {"np": np, "opreg": opreg, "copy": copy, "x": x, "y": two(x)}
    with pytest.raises(opreg.NotRunnableError, match=r"derivative of|loses the gradient"):
        exec(f"{step}; y.backward([1, 1])", names)


@pytest.mark.parametrize("read", [np.asarray, lambda y: y.flat, copy.deepcopy])
def test_the_data_cannot_leave_the_graph_unnoticed(two, x, read):
    with pytest.raises(opreg.CallError):
        read(two(x))


def test_what_does_not_feed_the_result_does_no_harm(two, x):
    y = two(x)
    z = two(y)
    assert (float((z * 3).sum()), (z > 5).tolist(), np.sort(z).tolist()) == (36, [False, True], [4, 8])
    assert type(np.zeros_like(z)) is np.ndarray
    y *= 3
    z.backward([1, 1])
    assert x.grad.tolist() == [4, 4]


@pytest.mark.parametrize("kind", ["meta", "fake-cuda", "nested"])
def test_other_kinds_of_tensor_are_followed(runtime, kind):
    x = runtime.tensor([[1.0]], kind, requires_grad=True)
    with pytest.raises(opreg.NotRunnableError, match="derivative of"):
        (x.unbind()[0] if kind == "nested" else x * 2).backward()


def test_a_saved_tensor_that_is_changed_through_a_view(runtime, define, x):
    op = define("mul(Tensor a, Tensor b) -> Tensor", CPU=np.multiply)
    runtime.register_autograd(
        op,
        lambda ctx, grad: (grad * ctx.saved_tensors[0], None),
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(inputs[1]),
    )
    weights = runtime.tensor([3.0, 4.0])
    y = op(x, weights)
    weights.T[0] = 9
    with pytest.raises(opreg.CallError, match="was changed since"):
        y.backward([1, 1])


@pytest.mark.filterwarnings("ignore:this CPU kernel")
def test_pytorchs_own_operator_in_place(runtime, two, x):
    opreg.Library(runtime.dispatcher, "aten", "IMPL").impl("neg_", lambda y: np.negative(y, out=y), "CPU")
    with pytest.raises(opreg.CallError, match="a leaf"):
        runtime.ops.aten.neg_(x)
    y = two(x)
    assert runtime.ops.aten.neg_(y) is y
    with pytest.raises(opreg.NotRunnableError, match="aten::neg_"):
        y.backward([1, 1])


def test_threads_add_to_one_gradient(runtime, two):
    x = runtime.tensor(np.ones(20_000), requires_grad=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: two(x).backward(np.ones(20_000)), range(100)))
    assert set(x.grad.tolist()) == {200}
