"""From a key set to the Python that runs: a kernel in either convention, a stand-in, or an error."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from opreg.diagnostics import counted
from opreg.dispatcher import dumps, failures
from opreg.dispatcher.kernels import Continuation
from opreg.dispatcher.onward import excluded_by
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Slot
from opreg.dispatcher.selection import default_continuation, keys_after, select_keys
from opreg.keys import KeySet, names
from opreg.runtime import errors, stand_ins
from opreg.runtime.autograd import run_fallback, run_with_formula
from opreg.runtime.recording import Event
from opreg.runtime.signature import Signature, Values
from opreg.runtime.tensor import Array, Tensor

if TYPE_CHECKING:
    from opreg.runtime.operators import Op


class Entry:
    """An operator as it stands, with the routes that calls have taken so far."""

    def __init__(self, op: Op, operator: Operator, signature: Signature) -> None:
        self.op = op
        self.operator = operator
        self.signature = signature
        self.selected: dict[tuple[int, int, int, bool], Route] = {}
        self._routes: dict[int, Route] = {}
        schema = signature.schema
        self.takes_only_tensors = len(signature.tensors) == len(schema.arguments) and not schema.is_vararg
        self._hides_tensors = any(
            each.type.mentions_tensor and not each.type.carries_dispatch_keys for each in schema.arguments
        )

    def dispatched(self, values: Values) -> list[Tensor | None]:
        """The tensors whose keys count."""
        tensors = []
        for index in self.signature.tensors:
            tensors.append(values[index])
        for index in self.signature.tensor_lists:
            tensors += values[index]
        return tensors

    def select(self, arguments: int, included: int, excluded: int, is_watched: bool) -> Route:
        """Unless steps are recorded or a tensor requires a gradient, the Autograd fallback has no effect."""
        route = self.route(select_keys(self.operator, arguments, included, excluded))
        if route.stand_in is run_fallback and not (is_watched or self._hides_tensors):
            route = self.route(keys_after(route.key, route.keys.bits, route.keys.model))
        self.selected[arguments, included, excluded, is_watched] = route
        return route

    def route(self, bits: int) -> Route:
        if bits not in self._routes:
            key = self.operator.base.keys.highest(bits)
            self._routes[bits] = Route(self, bits, key, self.operator.stored_slot(key))
        return self._routes[bits]


class Route:
    """One slot, reached with one key set."""

    def __init__(self, entry: Entry, bits: int, key: str, slot: Slot | None) -> None:
        model = entry.operator.base.keys
        self.op, self.operator, self.signature = entry.op, entry.operator, entry.signature
        self.key = key
        self.slot = slot
        self.keys = KeySet(model, bits)
        self.then: Continuation = "return"
        if slot:
            self.then = slot.registered.kernel.then or default_continuation(slot.registered, model)
        self.passes_on = self.then != "return"
        self.run: Callable[[Values], Any] = self._prepare_and_run
        self._device = model.data.backends[model.backend_index(bits)].lower()
        self._failure = failures.at_slot(self.operator, key, slot)
        self.stand_in = stand_ins.find(key, slot, model) if slot and not self._failure else None

    def event(self) -> Event:
        slot = self.slot
        if slot is None:
            return Event("step", self.op.name, key=self.key)
        kernel = slot.registered.kernel
        return Event(
            "step",
            self.op.name,
            key=self.key,
            label=slot.label,
            debug=slot.debug,
            assumed=self.stand_in is not None,
            kernel=kernel.name or kernel.python,
            builtin=slot.registered.builtin,
        )

    def go_on(self, values: Values) -> Any:
        """The rest of the call, for a kernel that redispatches or calls afresh."""
        assert self.slot
        thread = self.op.runtime._local.thread
        with thread.excluding(excluded_by(self.operator, self.key, self.slot, self.then)):
            if self.then == "recall":
                return self.op._call(values)
            bits = keys_after(self.key, self.keys.bits, self.keys.model)
            if self.key == names.BACKEND_SELECT:
                bits |= stand_ins.requested_device(self.op, values)
            return self.op._redispatch(bits, values)

    def result(self, returned: Any, source: str | None = None) -> Any:
        """Arrays become dense tensors on the call's device."""
        return self.signature.result(returned, self._wrap, source or self._name)

    @property
    def _name(self) -> str:
        is_fallback = self.slot and self.slot.is_fallback
        return f"the {self.key} {'fallback for' if is_fallback else 'kernel of'} {self.op.name}"

    def _wrap(self, array: Array) -> Tensor:
        return self.op.runtime._from_array(array, self._device)

    def _prepare_and_run(self, values: Values) -> Any:
        """A kernel's module is imported here, when the kernel is first about to run."""
        if self._failure:
            self._fail(self._failure)
        self.run = self._prepared()
        return self.run(values)

    def _prepared(self) -> Callable[[Values], Any]:
        assert self.slot
        registered = self.slot.registered
        kernel = registered.kernel
        if self.stand_in:
            return partial(self.stand_in, self)
        if kernel.backward:
            return partial(run_with_formula, self, registered)
        if kernel.function is None and kernel.python is None:
            owner = "is PyTorch's own, which opreg cannot run" if registered.builtin else "has no `python:`"
            raise errors.NotRunnableError(
                f"{self._name} ({registered.origin.place}) {owner}",
                help="register one with `python: module:callable`; `opreg dispatch` needs none",
            )
        function = kernel.function
        if function is None:
            function = self.op.runtime._import(kernel.python or "", registered)
        goes_on = kernel.then in ("redispatch", "recall")
        if kernel.convention == "boxed":
            return partial(self._run_boxed, function, goes_on)
        return self._unboxed(partial(function, self.keys) if kernel.with_keyset else function, goes_on)

    def _unboxed(self, function: Callable[..., Any], goes_on: bool) -> Callable[[Values], Any]:
        signature, finished = self.signature, self.result
        takes_all = _takes_all(function, signature)
        unboxed = signature.unboxed if takes_all else signature.abridged

        def run(values: Values) -> Any:
            args, kwargs = unboxed(values)
            returned = function(*args, **kwargs)
            return self.go_on(values) if goes_on else finished(returned)

        def run_commonest(values: Values) -> Any:
            returned = function(*values)
            return returned if type(returned) is Tensor else finished(returned)

        is_commonest = signature.returns_one_tensor and not (goes_on or signature.keyword_names)
        return run_commonest if is_commonest and takes_all else run

    def _run_boxed(self, function: Callable[..., Any], goes_on: bool, values: Values) -> Any:
        """The kernel leaves its returns on the stack, or returns them."""
        stack = list(values)
        returned = function(self.op, self.keys, stack)
        if goes_on:
            return self.go_on(self.signature.from_stack(stack))
        count = len(self.signature.schema.returns)
        if returned is not None or count == 0:
            return self.result(returned)
        if len(stack) != count:
            raise errors.CallError(
                f"{self._name} must leave {counted(count, 'return')} on the stack, and it left {len(stack)}"
            )
        return self.result(stack[0] if count == 1 else stack)

    def _fail(self, failure: failures.Failure) -> NoReturn:
        message, slot = failure.message, self.slot
        error: type[errors.CallError] = errors.CallError
        if slot is None or failure.outcome == "missing-kernel":
            error = errors.MissingKernelError
        elif slot.is_ambiguous:
            error = errors.AmbiguousKernelError
            message += f" Its state is:\n{dumps.dump_state(self.operator).rstrip()}"
        elif slot.is_fallthrough:
            error = errors.FallthroughError
        elif slot.registered.kernel.convention == "named-not-supported":
            error = errors.NamedTensorError
        raise error(message, help=failure.help)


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
