"""Operators as things to call, in the shape of `torch.ops`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from opreg.dispatcher import failures
from opreg.dispatcher.lookup import similar_operators
from opreg.dispatcher.records import Slot
from opreg.keys import KeySet
from opreg.runtime.errors import ArgumentError, CallError, EndlessDispatchError
from opreg.runtime.routes import Entry, Route
from opreg.runtime.signature import Signature, Values
from opreg.runtime.thread import Thread, running

if TYPE_CHECKING:
    from opreg.runtime.runtime import BaseRuntime

MAX_NESTING = 100
"""How many kernels may be running in one thread. More would soon overflow Python's stack."""


class Op:
    """One overload of an operator. Calling it binds the arguments to its schema and dispatches."""

    def __init__(self, runtime: BaseRuntime, name: str) -> None:
        self.runtime = runtime
        self.name = name
        self._local = runtime._local
        self._derived: dict[Any, Any] = {}

    def __repr__(self) -> str:
        return self.name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        entry = self._derived.get(Entry) or self._entry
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
    def _entry(self) -> Entry:
        """What is worked out once, until the operator next changes."""
        entry: Entry | None = self._derived.get(Entry)
        if entry is None:
            dispatcher = self.runtime.dispatcher
            operator = dispatcher.find(self.name)
            if operator is None:
                raise CallError(f"{self.name} is no longer registered")
            if operator.schema is None:
                failure = failures.undefined(dispatcher, operator)
                raise CallError(failure.message, help=failure.help)
            self._derived = operator.derived
            entry = self._derived[Entry] = Entry(self, operator, Signature(operator.schema))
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
        entry = self._derived.get(Entry) or self._entry
        runtime, thread = self.runtime, self._local.thread
        bits, is_watched = 0, thread.recorder is not None
        for tensor in values if entry.takes_only_tensors else entry.dispatched(values):
            if tensor is not None:
                if tensor.runtime is not runtime:
                    raise ArgumentError(f"{self.name} got a tensor that belongs to another dispatcher")
                bits |= tensor._bits
                is_watched = is_watched or tensor._requires_grad
        situation = (bits, thread.included, thread.excluded, is_watched)
        route = entry.selected.get(situation) or entry.select(*situation)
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
        token = running.set(self.runtime)
        try:
            if thread.recorder is None:
                return route.run(values)
            with thread.recorder.during(route.event(), route.passes_on, is_redispatch):
                return route.run(values)
        finally:
            running.reset(token)
            thread.nesting -= 1


class Packet:
    """A name's overloads. A call takes the first defined that fits; `.default` or `.Tensor` names one."""

    def __init__(self, runtime: BaseRuntime, name: str) -> None:
        self._runtime = runtime
        self._name = name
        self._overloads = self._defined()
        self._first = self._overloads[0]

    def __repr__(self) -> str:
        return self._name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        op = self._first
        entry = op._derived.get(Entry)
        if entry and not kwargs and (values := entry.signature.bind_plain(args)) is not None:
            return op._call(values)
        op, values = self._resolve(args, kwargs)
        return op._call(values)

    def __getattr__(self, overload: str) -> Op:
        name = self._name if overload == "default" else f"{self._name}.{overload}"
        if not self._runtime.dispatcher.has(name):
            raise AttributeError(f"{self._name} has no overload named {overload}")
        op = vars(self)[overload] = self._runtime.op(name)
        return op

    def _defined(self) -> list[Op]:
        return [self._runtime.op(name) for name in self._runtime.dispatcher.overloads(self._name)]

    def _refresh(self) -> bool:
        """Whether the overloads are now others."""
        defined = self._defined()
        if not defined or defined == self._overloads:
            return False
        self._overloads, self._first = defined, defined[0]
        return True

    def _resolve(self, args: Values, kwargs: Mapping[str, Any]) -> tuple[Op, Values]:
        refusals = []
        for op in self._overloads:
            # An overload that has changed may have been defined anew, and so have moved.
            if Entry not in op._derived and self._refresh():
                return self._resolve(args, kwargs)
            try:
                return op, op._signature.bind(args, kwargs)
            except CallError as refusal:
                refusals.append(refusal)
        if self._refresh():
            return self._resolve(args, kwargs)
        if len(refusals) == 1:
            raise refusals[0]
        reasons = "".join(f"\n{refusal.message}" for refusal in refusals)
        raise ArgumentError(f"no overload of {self._name} takes these arguments:{reasons}")


class Namespace:
    def __init__(self, runtime: BaseRuntime, name: str) -> None:
        self._runtime = runtime
        self._name = name

    def __getattr__(self, name: str) -> Packet:
        qualified = f"{self._name}::{name}"
        if not self._runtime.dispatcher.overloads(qualified):
            similar = similar_operators(qualified, self._runtime.dispatcher.operator_names())
            advice = f"; did you mean {similar[0]}?" if similar else ""
            raise AttributeError(f"there is no operator named {qualified}{advice}")
        packet = vars(self)[name] = Packet(self._runtime, qualified)
        return packet


class Namespaces:
    def __init__(self, runtime: BaseRuntime) -> None:
        self._runtime = runtime

    def __getattr__(self, name: str) -> Namespace:
        if name.startswith("__"):
            raise AttributeError(name)
        namespace = vars(self)[name] = Namespace(self._runtime, name)
        return namespace


def _bits(keys: KeySet) -> int:
    if not isinstance(keys, KeySet):
        raise ArgumentError(f"a redispatch takes a key set first, and got a {type(keys).__name__}")
    return keys.bits
