"""The path of a call: from an operator and its arguments to a slot, and on to the next slot."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from opreg.dispatcher import dumps, failures
from opreg.dispatcher.continuation import excluded_by
from opreg.dispatcher.kernels import Continuation
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Slot
from opreg.dispatcher.selection import default_continuation, keys_after, select_keys
from opreg.dispatcher.tensor_kinds import tensor_kind
from opreg.keys import KeySet, names
from opreg.runtime import errors
from opreg.runtime.errors import ArgumentError, CallError, EndlessDispatchError
from opreg.runtime.recording import Event
from opreg.runtime.signature import Signature, Values
from opreg.runtime.stand_ins import StandIn, stand_in_for
from opreg.runtime.tensor import RuntimeState, Tensor, running
from opreg.runtime.tensor_data import Array
from opreg.runtime.thread import Thread

MAX_NESTING = 100
"""How many kernels may be running in one thread. More would soon overflow Python's stack."""

Prepare = Callable[["Route"], Callable[[Values], Any]]
"""Gives the Python that runs a route's kernel."""


class Op:
    """One overload of an operator. Calling it binds the arguments to its schema and dispatches."""

    def __init__(self, state: RuntimeState, name: str, prepare: Prepare) -> None:
        self.runtime = state.owner
        self.name = name
        self._state = state
        self._local = state.local
        self._prepare = prepare
        self._derived: dict[Any, Any] = {}

    def __repr__(self) -> str:
        return self.name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        entry = self._derived.get(CallCache) or self._entry
        return self._call(entry.signature.bind(args, kwargs))

    def redispatch(self, keys: KeySet, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the slot of the highest of these keys. The thread's keys and fallthroughs play no part."""
        return self._redispatch(_bits(keys), self._signature.bind(args, kwargs))

    def call_boxed(self, stack: list[Any]) -> None:
        """Replaces the arguments on top of the stack by the returns."""
        self._boxed(None, stack)

    def redispatch_boxed(self, keys: KeySet, stack: list[Any]) -> None:
        self._boxed(_bits(keys), stack)

    @property
    def _entry(self) -> CallCache:
        """What is worked out once, until the operator next changes."""
        entry: CallCache | None = self._derived.get(CallCache)
        if entry is None:
            dispatcher = self._state.dispatcher
            operator = dispatcher.find(self.name)
            if operator is None:
                raise CallError(f"{self.name} is no longer registered")
            if operator.schema is None:
                failure = failures.undefined(dispatcher, operator)
                raise CallError(failure.message, help=failure.help)
            self._derived = operator.derived
            entry = self._derived[CallCache] = CallCache(self, operator, Signature(operator.schema))
        return entry

    @property
    def _signature(self) -> Signature:
        return self._entry.signature

    def _boxed(self, bits: int | None, stack: list[Any]) -> None:
        signature = self._signature
        start = 0 if signature.schema.is_vararg else max(len(stack) - len(signature.schema.arguments), 0)
        values = signature.from_stack(stack[start:])
        stack[start:] = signature.to_stack(
            self._call(values) if bits is None else self._redispatch(bits, values)
        )

    def _call(self, values: Values) -> Any:
        entry = self._derived.get(CallCache) or self._entry
        runtime, thread = self.runtime, self._local.thread
        bits, is_watched = 0, thread.recorder is not None
        for tensor in values if entry.takes_only_tensors else entry.dispatched(values):
            if tensor is not None:
                if tensor.runtime is not runtime:
                    raise ArgumentError(f"{self.name} got a tensor that belongs to another dispatcher")
                bits |= tensor._bits
                is_watched = is_watched or tensor._requires_grad
        selector = (bits, thread.included, thread.excluded, is_watched)
        route = entry.selected.get(selector) or entry.select(*selector)
        return self._run(route, values, thread, False)

    def _redispatch(self, bits: int, values: Values) -> Any:
        return self._run(self._entry.route(bits), values, self._local.thread, True)

    def _run_slot(self, key: str, slot: Slot, bits: int, values: Values) -> Any:
        """Runs a kernel that a mode picks, past the table."""
        return self._run(Route(self._entry, bits, key, slot), values, self._local.thread, True)

    def _run(self, route: Route, values: Values, thread: Thread, is_redispatch: bool) -> Any:
        if thread.nesting >= MAX_NESTING:
            raise EndlessDispatchError(
                f"the call of {self.name} is at {route.key} with {MAX_NESTING} kernels running, and none "
                "returns.",
                help="a kernel must redispatch with the keys after its own, or exclude its key before it "
                "calls its operator afresh.",
            )
        thread.nesting += 1
        token = running.set(self._state)
        try:
            if thread.recorder is None:
                return route.run(values)
            with thread.recorder.during(route.event(), route.passes_on, is_redispatch):
                return route.run(values)
        finally:
            running.reset(token)
            thread.nesting -= 1


class CallCache:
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
        if route.stand_in is StandIn.AUTOGRAD_FALLBACK and not (is_watched or self._hides_tensors):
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

    def __init__(self, entry: CallCache, bits: int, key: str, slot: Slot | None) -> None:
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
        self._device = model.highest_backend(bits).lower()
        self._failure = failures.at_slot(self.operator, key, slot)
        self.stand_in = stand_in_for(key, slot, model) if slot and not self._failure else None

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
        thread = self.op._local.thread
        with thread.excluding(excluded_by(self.operator, self.key, self.slot, self.then)):
            if self.then == "recall":
                return self.op._call(values)
            bits = keys_after(self.key, self.keys.bits, self.keys.model)
            if self.key == names.BACKEND_SELECT:
                bits |= requested_device(self.op, values)
            return self.op._redispatch(bits, values)

    def result(self, returned: Any, source: str | None = None) -> Any:
        """Arrays become dense tensors on the call's device."""
        return self.signature.result(returned, self._wrap, source or self.kernel_name)

    @property
    def kernel_name(self) -> str:
        is_fallback = self.slot and self.slot.is_fallback
        return f"the {self.key} {'fallback for' if is_fallback else 'kernel of'} {self.op.name}"

    def _wrap(self, array: Array) -> Tensor:
        return self.op._state.from_array(array, self._device)

    def _prepare_and_run(self, values: Values) -> Any:
        """A kernel's module is imported here, when the kernel is first about to run."""
        if self._failure:
            self._fail(self._failure)
        self.run = self.op._prepare(self)
        return self.run(values)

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


def requested_device(op: Op, values: Values) -> int:
    """The backend key that BackendSelect adds: that of the device argument, or a factory's default."""
    signature = op._signature
    for argument, value in zip(signature.schema.arguments, values, strict=False):
        if argument.type.without_optional.kind == "Device" and value is not None:
            base = op._state.dispatcher.base
            return base.keys.bits[tensor_kind(value, base).backend_key]
    return 0 if signature.tensors or signature.tensor_lists else op._local.thread.default_device


def _bits(keys: KeySet) -> int:
    if not isinstance(keys, KeySet):
        raise ArgumentError(f"a redispatch takes a key set first, and got a {type(keys).__name__}")
    return keys.bits
