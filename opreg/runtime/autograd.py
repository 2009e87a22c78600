"""Autograd kernels: the one made from a backward function, and stand-ins for PyTorch's own."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import Any

from msgspec import Struct

from opreg.diagnostics import counted
from opreg.dispatcher.records import Registered
from opreg.runtime.errors import CallError
from opreg.runtime.graph import (
    GraphTensor,
    Node,
    UnknownNode,
    check_write,
    is_differentiable,
    link_view,
    warn_of_fallback,
)
from opreg.runtime.kernel_modules import import_kernel
from opreg.runtime.operators import Route
from opreg.runtime.recording import Event
from opreg.runtime.saving import Context
from opreg.runtime.signature import Values
from opreg.runtime.tensor import Tensor, map_tensors, running, tensors_in


class Formula(Struct, frozen=True):
    """The two functions that `torch.library.register_autograd` takes."""

    backward: Callable[..., Any]
    setup_context: Callable[..., Any] | None


def run_with_formula(route: Route, registered: Registered, values: Values) -> Any:
    if not _is_recorded(route, values):
        return route.go_on(values)
    args, keywords = route.signature.unboxed(values)
    if _is_recorded(route, tuple(keywords.values())):
        raise CallError(f"the backward function of {route.op.name} has no gradient for a keyword-only tensor")
    formula = registered.kernel.function or _imported_formula(registered)
    node = _FormulaNode(route, registered, formula, values)
    result, written = _run_unrecorded(route, values)
    if formula.setup_context:
        extra = {"keyword_only_inputs": keywords} if keywords else {}
        with route.op._local.thread.no_grad():
            formula.setup_context(ctx=node.context, inputs=args, output=result, **extra)
    for tensor in written:
        if not _is_among(tensor, tensors_in(result)):
            UnknownNode(list(tensors_in(values)), f"{route.op.name} in place").overwrite(tensor)
    node.set_result(result, written)
    _link_views(values, result, written)
    return result


def run_fallback(route: Route, values: Values) -> Any:
    """Gradients still flow through the operators that the kernel calls, if it calls any."""
    if not _is_recorded(route, values):
        return route.go_on(values)
    name, written = route.op.name, list(tensors_in(route.signature.written(values)))
    dead_end = _WarningNode(name, list(tensors_in(values)), passes=False)
    with route.op._local.thread.setting(is_opaque=not written):
        result = route.go_on(values)
    for tensor in tensors_in(result):
        if tensor._edge:
            _WarningNode(name, [tensor], passes=True).add_output(tensor)
        elif tensor.requires_grad:
            tensor._returned_by = tuple(dict.fromkeys((*tensor._returned_by, name)))
        elif is_differentiable(tensor) and not _is_among(tensor, written):
            dead_end.add_output(tensor)
            _link_views(values, tensor, written)
    return result


def run_generated(route: Route, values: Values) -> Any:
    if not _is_recorded(route, values):
        return route.go_on(values)
    node = UnknownNode(list(tensors_in(values)), route.op.name)
    result, written = _run_unrecorded(route, values)
    for tensor in written:
        node.overwrite(tensor)
    for tensor in tensors_in(result):
        if not _is_among(tensor, written):
            node.add_output(tensor)
    _link_views(values, result, written)
    return result


def _run_unrecorded(route: Route, values: Values) -> tuple[Any, list[Tensor]]:
    """The result, and the tensors that were changed in place."""
    written = list(tensors_in(route.signature.written(values)))
    for tensor in written:
        check_write(tensor)
    with route.op._local.thread.no_grad():
        result = route.go_on(values)
    # Aliases, as a kernel may return an unchanged input, whose own place in the graph must stay.
    return map_tensors(lambda each: each if _is_among(each, written) else each.detach(), result), written


def _link_views(values: Values, result: Any, written: Sequence[Tensor]) -> None:
    for tensor in tensors_in(result):
        if tensor._edge and not _is_among(tensor, written):
            for source in tensors_in(values):
                link_view(source, tensor)


def _is_among(tensor: Tensor, tensors: Iterable[Tensor]) -> bool:
    return any(tensor is each for each in tensors)


def _is_recorded(route: Route, values: Values) -> bool:
    records = route.op._local.thread.records_gradients
    return records and any(tensor._requires_grad for tensor in tensors_in(values))


def _imported_formula(registered: Registered) -> Formula:
    backward = import_kernel(registered.kernel.backward or "", registered)
    return Formula(backward, getattr(backward, "setup_context", _save_inputs))


def _save_inputs(ctx: Context, inputs: Values, output: Any, keyword_only_inputs: object = None) -> None:
    ctx.save_for_backward(*tensors_in(inputs))


class _FormulaNode(Node):
    def __init__(self, route: Route, registered: Registered, formula: Formula, values: Values) -> None:
        signature = route.signature
        args = signature.unboxed(values)[0]
        super().__init__(list(tensors_in(args)))
        self.name = f"the backward function of {route.op.name}"
        needs = tuple(
            map_tensors(lambda each: each.requires_grad, arg) if _holds_tensors(arg) else False
            for arg in args
        )
        named = zip(signature.schema.arguments, values, strict=False)
        plain = {argument.name: value for argument, value in named if not _holds_tensors(value)}
        self.context = Context(route.op.name, needs, plain)
        self._state, self._formula = route.op._state, formula
        self._event = Event(
            "backward", route.op.name, debug=registered.origin.debug, kernel=registered.kernel.backward
        )
        self._inputs = map_tensors(Tensor.detach, signature.abridged(values)[0])
        self._to_stack = signature.to_stack
        self._returns: list[Any] = []

    def set_result(self, result: Any, written: Sequence[Tensor]) -> None:
        for tensor in tensors_in(result):
            if _is_among(tensor, written):
                self.overwrite(tensor)
            else:
                self.add_output(tensor, not _is_among(tensor, self.context._non_differentiable))
        self._returns = map_tensors(Tensor.detach, self._to_stack(result))
        self.context._save()

    def apply(self, gradients: list[GraphTensor | None]) -> Sequence[Any]:
        remaining = iter(gradients)

        def gradient_of(output: Tensor) -> GraphTensor | None:
            gradient = next(remaining)
            is_made = gradient is None and self.context._materializes
            return output.new_empty(output._array.shape) if is_made else gradient

        given = [map_tensors(gradient_of, each) if _holds_tensors(each) else None for each in self._returns]
        recorder = self._state.local.thread.recorder
        with recorder.during(self._event) if recorder else nullcontext():
            token = running.set(self._state)
            try:
                returned = self._formula.backward(self.context, *given)
            finally:
                running.reset(token)
        return self._flattened(returned if isinstance(returned, tuple) else (returned,))

    def release(self) -> None:
        self.context._saved = None

    def _flattened(self, returned: tuple[Any, ...]) -> list[Any]:
        count = len(self._inputs)
        if len(returned) < count or any(extra is not None for extra in returned[count:]):
            raise CallError(
                f"{self.name} must return {counted(count, 'gradient')}, and it returned {len(returned)}",
                help="return one for each positional argument, and None for those that are no tensor",
            )
        gradients: list[Any] = []
        for number, (given, gradient) in enumerate(zip(self._inputs, returned, strict=False), 1):
            if isinstance(given, Tensor):
                gradients.append(gradient)
            elif gradient is None:
                gradients += (None for _ in tensors_in(given))
            elif _holds_tensors(given) and isinstance(gradient, list) and len(gradient) == len(given):
                gradients += (
                    each for element, each in zip(given, gradient, strict=True) if _holds_tensors(element)
                )
            else:
                raise CallError(f"{self.name} returned a gradient that does not fit argument {number}")
        return gradients


class _WarningNode(Node):
    def __init__(self, operator: str, inputs: Sequence[Tensor], passes: bool) -> None:
        super().__init__(inputs)
        self.name = operator
        self._passes = passes

    def apply(self, gradients: list[GraphTensor | None]) -> Sequence[Any]:
        warn_of_fallback(self.name)
        return gradients if self._passes else [None] * len(self.edges)


def _holds_tensors(value: Any) -> bool:
    return any(True for _ in tensors_in(value))
