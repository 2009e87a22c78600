"""The kernels of demo.yaml. They get tensors, which work as NumPy arrays, and may return arrays."""

import numpy as np

import opreg


def scale(x, k):
    return x * k


def scale_meta(x, k):
    return x.new_empty(x.sizes(), np.result_type(x.dtype, k))


def scale_nested(x, k):
    return opreg.current_runtime().tensor([part * k for part in x.unbind()], "nested-cpu")


def scale_backward(ctx, grad):
    return opreg.current_runtime().ops.demo.scale(grad, ctx.k), None


def _remember_k(ctx, inputs, output):
    ctx.k = inputs[1]


# Without a `setup_context`, every tensor argument is saved, as for `mul`.
scale_backward.setup_context = _remember_k


def broadcast_meta(a, b):
    return a.new_empty(np.broadcast_shapes(a.sizes(), b.sizes()))


def mul_backward(ctx, grad):
    a, b = ctx.saved_tensors
    return grad * b, grad * a


def mul_autocast(a, b):
    runtime = opreg.current_runtime()
    with runtime.exclude("AutocastCPU"):
        return runtime.ops.demo.mul(a.to(np.float16), b.to(np.float16))


def scaled_square(x, k):
    demo = opreg.current_runtime().ops.demo
    return demo.scale(demo.mul(x, x), k)


def width(x):
    return x.sizes()[-1]


def log_and_use_cpu(op, keyset, stack):
    print(f"{op.name} with {keyset}")
    runtime = opreg.current_runtime()
    stack[:] = [runtime.tensor(each) if isinstance(each, opreg.Tensor) else each for each in stack]
    op.call_boxed(stack)
    stack[:] = [each.numpy() if isinstance(each, opreg.Tensor) else each for each in stack]
