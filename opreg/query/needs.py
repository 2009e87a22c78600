"""What an operator calls on a backend, as it was observed, and which of those kernels the backend lacks."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from opreg.dispatcher.base import Base
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.facts import ObservedFacts
from opreg.dispatcher.failures import is_refusing_fallback
from opreg.dispatcher.operator import Operator
from opreg.keys import names

Status = Literal["kernel", "composite", "fallback", "missing"]

ALLOCATORS = ("aten::empty.memory_format", "aten::empty_strided")

_OBSERVED_KEY = "PrivateUse1"
# These composites branch on the device: the first three for PyTorch's own backends, the others for any.
_WITH_HOOKS = {"copy_", "_convolution", "convolution_backward"}
_BRANCHING = {
    *("dropout", "scaled_dot_product_attention", "_batch_norm_impl_index", "lstm_cell", "gru_cell"),
    *("ctc_loss.IntList", "ctc_loss.Tensor", "grid_sampler"),
    *(f"{kind}.{form}" for kind in ("lstm", "gru", "rnn_tanh", "rnn_relu") for form in ("input", "data")),
}
# For these `reshape` makes do with `view`.
_WITHOUT_RESHAPE_ALIAS = ("XLA", "Lazy", "IPU")


class BackendOperator(NamedTuple):
    """An operator on one backend."""

    status: Status
    """Of its own slot."""
    is_lacking: bool = False
    """The backend should write it."""
    calls: tuple[str, ...] | None = ()
    """None for a composite that was not observed, or that may branch otherwise on this backend."""
    kernels: frozenset[str] = frozenset()
    """Where those calls end on a backend that has nothing."""


class Needs(dict[str, BackendOperator]):
    """The operators at one key, each looked at when it is first asked for."""

    def __init__(self, dispatcher: Dispatcher, key: str, observed: ObservedFacts) -> None:
        self._dispatcher, self._key, self._observed = dispatcher, key, observed
        self._branching = set() if key == _OBSERVED_KEY else _BRANCHING
        if not is_outside_backend(dispatcher.base, key):
            self._branching = _BRANCHING | _WITH_HOOKS

    def __missing__(self, name: str) -> BackendOperator:
        operator = self._dispatcher.find(name)
        node = self[name] = self._node(operator) if operator else BackendOperator("missing")
        return node

    def reached_by(self, name: str) -> set[str]:
        """The operators that a call is known to reach, itself included."""
        return self._reached([name], self[name].kernels)

    def reached_backward(self, name: str) -> set[str]:
        kernels = frozenset(_names(self._observed.backward_kernels.get(name, "")))
        return self._reached(self.backward_calls(name), kernels)

    def lacking(self, reached: Iterable[str]) -> set[str]:
        return {name for name in reached if self[name].is_lacking}

    def backward_calls(self, name: str) -> tuple[str, ...]:
        """PyTorch's own derivative, so nothing where the inputs have brought another."""
        operator = self._dispatcher.operator(name)
        is_replaced = self._has_own_autograd(operator) or (
            self[name].status == "kernel" and names.COMPOSITE_IMPLICIT in operator.state.kernels
        )
        return () if is_replaced else _names(self._observed.backward_calls.get(name, ""))

    def leading_to(self, kernels: frozenset[str], calls: Iterable[str]) -> Iterator[str]:
        """A callee's calls are pooled over all its callers, so only some are made for any one of them."""
        return (name for name in calls if not kernels.isdisjoint(self[name].kernels))

    def _reached(self, start: Iterable[str], kernels: frozenset[str]) -> set[str]:
        pending = list(start)
        seen = set(pending)
        while pending:
            calls = self[pending.pop()].calls or ()
            fresh = list(self.leading_to(kernels, (name for name in calls if name not in seen)))
            seen.update(fresh)
            pending += fresh
        return seen

    def _node(self, operator: Operator) -> BackendOperator:
        name, observed, status = operator.name, self._observed, own_status(operator, self._key)
        kernels = frozenset(_names(observed.kernels.get(name, "")) or [name])
        if status != "composite":
            return BackendOperator(status, status != "kernel", (), kernels)
        slot = operator.stored_slot(self._key)
        assert slot is not None
        if slot.registered.key == names.COMPOSITE_IMPLICIT and self._has_own_autograd(operator):
            return BackendOperator(status, calls=None, kernels=kernels)
        is_as_observed = slot.registered.builtin and name.removeprefix("aten::") not in self._branching
        calls = observed.calls.get(name) if is_as_observed else None
        if calls and name == "aten::reshape" and self._key in _WITHOUT_RESHAPE_ALIAS:
            calls = calls.replace("_reshape_alias", "")
        if delegate := operator.structured_delegate(self._key):
            return BackendOperator(
                status, False, tuple(sorted({delegate, *_names(calls or "")})), kernels | {delegate}
            )
        if slot.registered.builtin and name in observed.raising:
            return BackendOperator(status, True, (), kernels)
        return BackendOperator(status, False, None if calls is None else _names(calls), kernels)

    def _has_own_autograd(self, operator: Operator) -> bool:
        kernel = operator.active_kernel(self._autograd_key) if self._autograd_key else None
        return bool(kernel and not kernel.builtin and not kernel.kernel.is_fallthrough)

    @cached_property
    def _autograd_key(self) -> str | None:
        return autograd_key_of(self._dispatcher.base, self._key)


def is_outside_backend(base: Base, key: str) -> bool:
    """Whether composites treat it like the observed one. For PyTorch's own they have other branches."""
    if key not in base.key_data.backends or ALLOCATORS[0] not in base.contents.operators:
        return False
    return key not in base.contents.operator(ALLOCATORS[0]).kernels


def own_status(operator: Operator, key: str) -> Status:
    slot = operator.stored_slot(key)
    if slot is None or is_refusing_fallback(slot):
        return "missing"
    if slot.is_fallback:
        return "fallback"
    return "kernel" if slot.label == "kernel" else "composite"


def autograd_key_of(base: Base, key: str) -> str | None:
    """The Autograd key of the tensors whose backend key this is."""
    return base.autograd_key.get(base.keys.backend_of(key) or key)


def _names(row: str) -> tuple[str, ...]:
    return tuple(f"aten::{name}" for name in row.split())
