"""Operators against their backends, fake, autograd and autocast."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from opreg.dispatcher.continuation import needs_no_fake
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Slot
from opreg.keys import names
from opreg.query.coverage.backend import coverage_of
from opreg.query.coverage.gaps import autocast_key_of
from opreg.query.needs import Status, autograd_key_of

Mark = Status | Literal["partial", "fallthrough", "unneeded"]

_LEAST_SHARE = 0.25


class MatrixRow(Struct, frozen=True):
    name: str
    backends: dict[str, Status]
    fake: Mark
    autograd: Mark
    autocast: Mark


class Matrix(Struct, frozen=True):
    backends: tuple[str, ...]
    operators: tuple[MatrixRow, ...]


def coverage_matrix(dispatcher: Dispatcher, operators: Sequence[Operator]) -> Matrix:
    backends = _columns(dispatcher, operators)
    return Matrix(backends, tuple(_row(dispatcher, each, backends) for each in operators))


def _columns(dispatcher: Dispatcher, operators: Sequence[Operator]) -> tuple[str, ...]:
    """The backends of the inputs' kernels, else PyTorch's main ones. Meta is the column of fakes."""
    keys = dispatcher.keys
    candidates = [key for key in keys.slots if keys.is_backend(key) and key != names.META]
    kernels = [kernel for operator in operators for kernel in operator.kernels()]
    used = {kernel.key for kernel in kernels if not kernel.builtin}
    if not used:
        counts = Counter(kernel.key for kernel in kernels if kernel.key in candidates)
        used = {key for key, count in counts.items() if count >= _LEAST_SHARE * max(counts.values())}
    return tuple(key for key in candidates if key in used) or (names.CPU,)


def _row(dispatcher: Dispatcher, operator: Operator, backends: Sequence[str]) -> MatrixRow:
    statuses = {key: coverage_of(dispatcher, operator, key).status for key in backends}
    served = [key for key, status in statuses.items() if status != "missing"] or backends

    def mark(keys: Iterable[str | None]) -> Mark:
        marks = {_mark(operator.stored_slot(key)) for key in keys if key}
        if len(marks) > 1:
            return "partial" if "missing" in marks else "kernel"
        return marks.pop() if marks else "unneeded"

    fake = mark([names.META])
    autograd = mark(autograd_key_of(dispatcher.base, key) for key in served)
    autocast = mark(autocast_key_of(dispatcher.base, key) for key in served)
    if fake == "missing" and needs_no_fake(operator):
        fake = "unneeded"
    if autograd == "missing" and not _maps_tensors_to_tensors(operator):
        autograd = "unneeded"
    return MatrixRow(operator.name, statuses, fake, autograd, autocast)


def _mark(slot: Slot | None) -> Mark:
    if slot is None or slot.is_ambiguous:
        return "missing"
    registered = slot.registered
    if slot.is_fallback:
        return "missing" if registered.builtin or slot.is_fallthrough else "fallback"
    if registered.kernel.implicit:
        return "missing"
    if slot.is_fallthrough:
        return "fallthrough"
    return "kernel" if slot.label in ("kernel", "autograd kernel") else "composite"


def _maps_tensors_to_tensors(operator: Operator) -> bool:
    schema = operator.schema
    sides = (schema.arguments, schema.returns) if schema else ()
    return all(any(each.type.mentions_tensor for each in side) for side in sides)
