"""Operators by name, in the shape of `torch.ops`."""

from collections.abc import Mapping
from typing import Any

from opreg.dispatcher.lookup import similar_operators
from opreg.runtime.errors import ArgumentError, CallError
from opreg.runtime.operators import CallCache, Op, Prepare
from opreg.runtime.signature import Values
from opreg.runtime.tensor import RuntimeState


class OpTable:
    """One `Op` for each overload, made when it is first asked for."""

    def __init__(self, state: RuntimeState, prepare: Prepare) -> None:
        self.dispatcher = state.dispatcher
        self._state = state
        self._prepare = prepare
        self._ops: dict[str, Op] = {}

    def get(self, name: str) -> Op:
        name = self.dispatcher.operator(name).name
        return self._ops.get(name) or self._ops.setdefault(name, Op(self._state, name, self._prepare))


class Packet:
    """A name's overloads. A call takes the first defined that fits; `.default` or `.Tensor` names one."""

    def __init__(self, ops: OpTable, name: str) -> None:
        self._ops = ops
        self._name = name
        self._overloads = self._defined()
        self._first = self._overloads[0]

    def __repr__(self) -> str:
        return self._name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        op = self._first
        entry = op._derived.get(CallCache)
        if entry and not kwargs and (values := entry.signature.bind_plain(args)) is not None:
            return op._call(values)
        op, values = self._resolve(args, kwargs)
        return op._call(values)

    def __getattr__(self, overload: str) -> Op:
        name = self._name if overload == "default" else f"{self._name}.{overload}"
        if not self._ops.dispatcher.has(name):
            raise AttributeError(f"{self._name} has no overload named {overload}")
        op = vars(self)[overload] = self._ops.get(name)
        return op

    def _defined(self) -> list[Op]:
        return [self._ops.get(name) for name in self._ops.dispatcher.overloads(self._name)]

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
            if CallCache not in op._derived and self._refresh():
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
    def __init__(self, ops: OpTable, name: str) -> None:
        self._ops = ops
        self._name = name

    def __getattr__(self, name: str) -> Packet:
        qualified = f"{self._name}::{name}"
        if not self._ops.dispatcher.overloads(qualified):
            similar = similar_operators(qualified, self._ops.dispatcher.operator_names())
            advice = f"; did you mean {similar[0]}?" if similar else ""
            raise AttributeError(f"there is no operator named {qualified}{advice}")
        packet = vars(self)[name] = Packet(self._ops, qualified)
        return packet


class Namespaces:
    def __init__(self, ops: OpTable) -> None:
        self._ops = ops

    def __getattr__(self, name: str) -> Namespace:
        if name.startswith("__"):
            raise AttributeError(name)
        namespace = vars(self)[name] = Namespace(self._ops, name)
        return namespace
