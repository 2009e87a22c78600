import gc
import weakref

import numpy as np
import pytest

import opreg
from opreg import Kernel


def boxed_double(op, keys, stack):
    factor, x = stack.pop(), stack.pop()
    stack += [x * factor, str(keys)]


def unboxed_double(keys, x, *, factor):
    return x * factor, str(keys)


@pytest.mark.parametrize(
    "kernel", [Kernel(boxed_double, convention="boxed"), Kernel(unboxed_double, with_keyset=True)]
)
def test_either_convention_is_called_either_way(runtime, define, kernel):
    op = define("f(Tensor x, *, int factor=2) -> (Tensor, str)", CPU=kernel)
    x, cpu = runtime.tensor([1.0]), runtime.dispatcher.keyset("CPU")
    stacks = ["below", x, 2], ["below", x, 2]
    op.call_boxed(stacks[0])
    op.redispatch_boxed(cpu, stacks[1])
    assert [stack[0] for stack in stacks] == ["below"] * 2
    for result, keys in (op(x), op.redispatch(cpu, x), stacks[0][1:], stacks[1][1:]):
        assert (type(result), result.tolist(), keys) == (opreg.Tensor, [2], "DispatchKeySet(CPU)")


def test_a_boxed_kernel_must_leave_the_returns(runtime, define):
    op = define("f(Tensor x, int n) -> Tensor", CPU=Kernel(lambda op, keys, stack: None, convention="boxed"))
    with pytest.raises(opreg.CallError, match="must leave 1 return on the stack, and it left 2"):
        op(runtime.tensor(1), 1)


def test_a_boxed_kernel_that_opreg_continues_can_change_the_arguments(runtime, define):
    def add_one(op, keys, stack):
        stack[1] += 1

    wrapper = Kernel(add_one, convention="boxed", then="redispatch")
    assert (
        define("f(Tensor x, int n) -> int", CPU=lambda x, n: n, BackendSelect=wrapper)(runtime.tensor(1), 1)
        == 2
    )


def test_arrays_become_tensors_on_the_device_of_the_call(runtime, define):
    op = define("f(Tensor a, Tensor b) -> Tensor", CompositeExplicitAutograd=np.add)
    result = op(runtime.tensor(1), runtime.tensor(2, "cuda"))
    assert (result.device, result.tolist()) == ("cuda", 3)


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((), {}, "needs a value for its argument n"),
        ((1.5,), {}, "needs int for its argument n, and got 1.5"),
        ((2**63,), {}, "needs int for its argument n"),
        ((1, 2), {}, "takes at most 2 positional arguments, and got 3"),
        ((1,), {"n": 1}, "got its argument n twice"),
        ((1,), {"flg": True}, "has no argument named flg"),
    ],
)
def test_binding_errors(runtime, define, args, kwargs, message):
    op = define("f(Tensor x, int n, *, bool flag=False) -> ()")
    with pytest.raises(opreg.ArgumentError, match=message):
        op(runtime.tensor(1), *args, **kwargs)


def test_a_list_default_is_new_for_each_call(runtime, define):
    op = define("f(Tensor x, int[] sizes=[1, 2]) -> int", CPU=lambda x, sizes: sizes.pop())
    assert [op(runtime.tensor(1)) for _ in range(2)] == [2, 2]


def test_each_failure_has_its_error(runtime, define):
    x = runtime.tensor(1.0)
    with pytest.raises(opreg.MissingKernelError, match="t::missing has no kernel for CPU"):
        define("missing(Tensor x) -> ()", CUDA=print)(x)
    with pytest.raises(opreg.FallthroughError, match="BackendSelect"):
        runtime.ops.t.missing.default.redispatch(runtime.dispatcher.keyset("CPU", "BackendSelect"), x)
    with pytest.raises(opreg.AmbiguousKernelError, match=r"(?s)name: t::both.*MkldnnCPU: registered at"):
        define("both(Tensor x) -> ()", MkldnnCPU=print, CompositeImplicitAutograd=print)(
            runtime.tensor(1, "mkldnn")
        )
    with pytest.raises(opreg.NamedTensorError, match="t::named"):
        define("named(Tensor x) -> ()", CPU=Kernel(convention="named-not-supported"))(x)
    with pytest.raises(opreg.NotRunnableError, match=r"the CPU kernel of t::declared .* has no `python:`"):
        define("declared(Tensor x) -> ()", CPU=Kernel(name="in_cpp"))(x)
    with pytest.raises(opreg.NotRunnableError, match="PyTorch's own"):
        runtime.ops.aten.add(x, x)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_endless_dispatch(runtime, define, is_recorded):
    again = define("again(Tensor x) -> ()", CPU=lambda x: runtime.ops.t.again(x=x))
    stuck = Kernel(lambda op, keys, stack: op.redispatch_boxed(keys, stack), convention="boxed")
    for op in (again, define("stuck(Tensor x) -> ()", BackendSelect=stuck)):
        guard = runtime.record() if is_recorded else runtime.no_grad()
        with guard, pytest.raises(opreg.EndlessDispatchError, match=op.name):
            op(runtime.tensor(1))
    assert define("fine(Tensor x) -> int", CPU=lambda x: 1)(runtime.tensor(1)) == 1


def test_calls_follow_changes_to_the_registrations(runtime, library):
    library.define("f(Tensor x) -> str")
    f, x = runtime.ops.t.f, runtime.tensor(1, "xla")
    with library.impl("f", lambda x: "kernel", "XLA"):
        assert f(x) == "kernel"
    with opreg.Library(runtime.dispatcher, "_", "IMPL").fallback(lambda op, keys, stack: op.name, "XLA"):
        assert f(x) == "t::f"
    with pytest.raises(opreg.MissingKernelError):
        f(x)
    library.reset()
    with pytest.raises(opreg.CallError, match="no longer registered"):
        f(x)
    library.define("f.new(int n) -> int", kernel=lambda n: n)
    assert f(3) == 3


def test_an_overload_that_is_defined_anew_goes_last(runtime, library):
    first = library.define("f.b(int n) -> str", kernel=lambda n: "b")
    library.define("f.a(int n) -> str", kernel=lambda n: "a")
    assert runtime.ops.t.f(1) == "b"
    first.remove()
    library.define("f.b(int n) -> str", kernel=lambda n: "b")
    assert runtime.ops.t.f(1) == "a"


def test_an_overload_stands_for_its_name(runtime, library, define):
    op = define("f.o(Tensor x) -> Tensor")
    library.register_fake(op, lambda x: x.new_empty([7]))
    runtime.register_autograd(op, lambda ctx, grad: grad)
    result = op(runtime.tensor(1.0, "meta", requires_grad=True))
    assert (result.shape, result.requires_grad) == ((7,), True)
    with pytest.raises(TypeError, match="one overload"):
        library.impl(runtime.ops.t.f, abs, "CPU")


def test_a_backend_can_be_tried_on_pytorchs_own_operators(runtime):
    aten = opreg.Library(runtime.dispatcher, "aten", "IMPL", "PrivateUse1")
    aten.impl("empty.memory_format", lambda size, dtype, **options: np.zeros(size, dtype))
    aten.impl("add_.Tensor", lambda x, y, alpha: np.add(x, y * alpha, out=x))
    x = runtime.ops.aten.empty([2], dtype=np.float32, device="privateuse1:0")
    with runtime.record() as events:
        assert runtime.ops.aten.add_(x, x.new_tensor([1, 2]), alpha=3) is x
    assert (x.describe(), x.tolist()) == ("privateuse1 float32[2]", [3, 6])
    assert [event.key for event in events] == ["AutogradPrivateUse1", "ADInplaceOrView", "PrivateUse1"]
    with pytest.raises(opreg.NotRunnableError, match="derivative of aten::add_"):
        runtime.ops.aten.add_(x, runtime.tensor(1.0, requires_grad=True)).backward([1, 1])


def test_a_dispatcher_has_one_runtime_and_shares_nothing(runtime, define):
    other = opreg.Runtime(opreg.load(torch="2.4"))
    opreg.Library(other.dispatcher, "t", "DEF").define("g() -> Any", kernel=opreg.current_runtime)
    op = define("f(Tensor x) -> Any", CPU=lambda x: (other.ops.t.g(), opreg.current_runtime()))
    assert opreg.Runtime(runtime.dispatcher) is runtime
    with other.exclude("Conjugate"), other.no_grad():
        assert runtime.is_grad_enabled
        assert op(runtime.tensor(1)) == (other, runtime)
    with pytest.raises(opreg.ArgumentError, match="another dispatcher"):
        op(other.tensor(1))
    with pytest.raises(opreg.CallError, match="no kernel is running"):
        opreg.current_runtime()


def test_a_runtime_goes_with_its_dispatcher():
    gone = weakref.ref(opreg.Runtime(opreg.load(torch="2.14")))
    gc.collect()
    assert gone() is None
