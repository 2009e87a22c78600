"""The Python that runs at a slot: a kernel in either calling convention, or a stand-in."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from opreg.diagnostics import counted
from opreg.runtime import errors
from opreg.runtime.autograd import run_fallback, run_generated, run_with_formula
from opreg.runtime.graph import check_write, link_identity
from opreg.runtime.kernel_modules import import_kernel
from opreg.runtime.operators import Route
from opreg.runtime.python_key import run_handlers
from opreg.runtime.signature import Signature, Values
from opreg.runtime.stand_ins import StandIn
from opreg.runtime.tensor import Tensor, map_tensors, tensors_in


def prepare(route: Route) -> Callable[[Values], Any]:
    assert route.slot
    registered = route.slot.registered
    kernel = registered.kernel
    if route.stand_in:
        return partial(_STAND_INS[route.stand_in], route)
    if kernel.backward:
        return partial(run_with_formula, route, registered)
    if kernel.function is None and kernel.python is None:
        owner = "is PyTorch's own, which opreg cannot run" if registered.builtin else "has no `python:`"
        raise errors.NotRunnableError(
            f"{route.kernel_name} ({registered.origin.place}) {owner}",
            help="register one with `python: module:callable`; `opreg dispatch` needs none",
        )
    function = kernel.function
    if function is None:
        function = import_kernel(kernel.python or "", registered)
    goes_on = kernel.then in ("redispatch", "recall")
    if kernel.convention == "boxed":
        return partial(_run_boxed, route, function, goes_on)
    return _unboxed(route, partial(function, route.keys) if kernel.with_keyset else function, goes_on)


def _unboxed(route: Route, function: Callable[..., Any], goes_on: bool) -> Callable[[Values], Any]:
    signature, finished = route.signature, route.result
    takes_all = _takes_all(function, signature)
    unboxed = signature.unboxed if takes_all else signature.abridged

    def run(values: Values) -> Any:
        args, kwargs = unboxed(values)
        returned = function(*args, **kwargs)
        return route.go_on(values) if goes_on else finished(returned)

    def run_commonest(values: Values) -> Any:
        returned = function(*values)
        return returned if type(returned) is Tensor else finished(returned)

    is_commonest = signature.returns_one_tensor and not (goes_on or signature.keyword_names)
    return run_commonest if is_commonest and takes_all else run


def _run_boxed(route: Route, function: Callable[..., Any], goes_on: bool, values: Values) -> Any:
    """The kernel leaves its returns on the stack, or returns them."""
    stack = list(values)
    returned = function(route.op, route.keys, stack)
    if goes_on:
        return route.go_on(route.signature.from_stack(stack))
    count = len(route.signature.schema.returns)
    if returned is not None or count == 0:
        return route.result(returned)
    if len(stack) != count:
        raise errors.CallError(
            f"{route.kernel_name} must leave {counted(count, 'return')} on the stack, "
            f"and it left {len(stack)}"
        )
    return route.result(stack[0] if count == 1 else stack)


def _takes_all(function: Callable[..., Any], signature: Signature) -> bool:
    """PyTorch leaves trailing defaults out, so a kernel that was written for it may have no place for one."""
    if not any(each.has_default for each in signature.schema.arguments):
        return True
    args, kwargs = signature.unboxed((None,) * len(signature.schema.arguments))
    try:
        inspect.signature(function).bind_partial(*args, **kwargs)
    except TypeError:
        return False
    except ValueError:  # A built-in function need not have a signature.
        pass
    return True


def _count_writes(route: Route, values: Values) -> Any:
    result = route.go_on(values)
    for tensor in tensors_in(route.signature.written(values)):
        check_write(tensor)
        tensor._writes[0] += 1
    return result


def _resolve(route: Route, values: Values) -> Any:
    """The data is already what the tensor stands for, so only the key has to go."""
    bit = route.keys.model.bits[route.key]

    def resolved(tensor: Tensor) -> Tensor:
        plain = tensor.detach()
        plain._bits &= ~bit
        link_identity(tensor, plain)
        return plain

    return route.go_on(map_tensors(resolved, values))


_STAND_INS: dict[StandIn, Callable[[Route, Values], Any]] = {
    StandIn.AUTOGRAD_FALLBACK: run_fallback,
    StandIn.GENERATED_AUTOGRAD: run_generated,
    StandIn.PYTHON_HANDLERS: run_handlers,
    StandIn.COUNT_WRITES: _count_writes,
    StandIn.RESOLVE: _resolve,
    StandIn.PASS_ON: Route.go_on,
}
