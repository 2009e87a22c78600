"""What one backend has and lacks."""

from collections.abc import Iterator, Sequence
from typing import Literal, get_args

from msgspec import Struct

from opreg.diagnostics import InputError, counted, listed
from opreg.dispatcher.base import Base
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.failures import is_refusing_fallback
from opreg.dispatcher.operator import Operator

Status = Literal["kernel", "composite", "fallback", "missing"]

_ALLOCATORS = ("aten::empty.memory_format", "aten::empty_strided")
_CORE_TAG = "core"


class OperatorCoverage(Struct, frozen=True):
    name: str
    status: Status
    delegate: str | None = None
    """The structured delegate that does its work, and on which its status depends."""


class Task(Struct, frozen=True):
    """A kernel to write."""

    name: str
    unlocks: tuple[str, ...]
    """The operators, among those asked about, that it would serve."""
    core: bool
    """One of them is a core operator."""


class Gap(Struct, frozen=True):
    """Something that the backend needs before single operators matter."""

    key: str
    message: str
    help: str


class BackendCoverage(Struct, frozen=True):
    backend: str
    gaps: tuple[Gap, ...]
    counts: dict[Status, int]
    todo: tuple[Task, ...]
    """For the operators that are missing or left to a fallback; the most useful kernel first."""
    operators: tuple[OperatorCoverage, ...]


def backend_coverage(dispatcher: Dispatcher, backend: str, operators: Sequence[Operator]) -> BackendCoverage:
    key = _backend_key(dispatcher, backend)
    rows = tuple(coverage_of(dispatcher, operator, key) for operator in operators)
    counts = {status: sum(row.status == status for row in rows) for status in get_args(Status)}
    return BackendCoverage(key, tuple(_gaps(dispatcher, key)), counts, _todo(operators, rows), rows)


def coverage_of(dispatcher: Dispatcher, operator: Operator, key: str) -> OperatorCoverage:
    """A structured operator's composite only calls its delegate, so it is no better off than that."""
    if name := operator.structured_delegate(key):
        delegate = dispatcher.find(name)
        status = _own_status(delegate, key) if delegate else "missing"
        return OperatorCoverage(operator.name, "composite" if status == "kernel" else status, name)
    return OperatorCoverage(operator.name, _own_status(operator, key))


def autograd_key_of(base: Base, key: str) -> str | None:
    """The Autograd key of the tensors whose backend key this is."""
    return base.autograd_key.get(base.keys.backend_of(key) or key)


def autocast_key_of(base: Base, key: str) -> str | None:
    backend = base.keys.backend_of(key)
    return base.keys.autocast_key(backend) if backend else None


def _own_status(operator: Operator, key: str) -> Status:
    slot = operator.stored_slot(key)
    if slot is None or is_refusing_fallback(slot):
        return "missing"
    if slot.is_fallback:
        return "fallback"
    return "kernel" if slot.label == "kernel" else "composite"


def _backend_key(dispatcher: Dispatcher, typed: str) -> str:
    keys = dispatcher.keys
    key = keys.forgiving(typed)
    if key in keys.slots and keys.is_backend(key):
        return key
    device = keys.backend_of(key)
    help = f"did you mean {device}?" if device else "name one such as CUDA, PrivateUse1 or SparseCPU"
    raise InputError(f"{key} is not the key of a backend", help=help)


def _todo(operators: Sequence[Operator], rows: Sequence[OperatorCoverage]) -> tuple[Task, ...]:
    waiting: dict[str, list[str]] = {}
    for row in rows:
        if row.status in ("missing", "fallback"):
            waiting.setdefault(row.delegate or row.name, []).append(row.name)
    core = {each.name for each in operators if each.definition and _CORE_TAG in each.definition.tags}
    tasks = (Task(name, tuple(served), not core.isdisjoint(served)) for name, served in waiting.items())
    # Of equally useful kernels, core operators come first, and PyTorch's private ones last.
    return tuple(
        sorted(tasks, key=lambda task: (-len(task.unlocks), not task.core, "::_" in task.name, task.name))
    )


def _gaps(dispatcher: Dispatcher, key: str) -> Iterator[Gap]:
    autograd, autocast = autograd_key_of(dispatcher.base, key), autocast_key_of(dispatcher.base, key)
    for wrapper, when, what in (
        (autograd, "outside inference mode", "fallback"),
        (autocast, "under autocast", "fallthrough"),
    ):
        if wrapper and wrapper not in dispatcher.fallbacks:
            operators = map(dispatcher.operator, dispatcher.operator_names())
            failing = sum(bool(each.definition and not each.stored_slot(wrapper)) for each in operators)
            if not failing:
                continue
            yield Gap(
                wrapper,
                f"{wrapper} has no fallback: {when}, calls of {counted(failing, 'operator')} fail there, "
                f"before they reach {key}.",
                f"register a {what} for the namespace `_` at {wrapper}.",
            )
    fallback = dispatcher.fallbacks.get(key)
    if fallback and fallback.kernel.is_fallthrough:
        message = f"the fallback at {key} is a fallthrough, which skips the backend and computes nothing."
        yield Gap(key, message, "register a boxed fallback, such as one that runs the operator on the CPU.")
    if key in dispatcher.keys.data.backends:
        allocators = filter(None, map(dispatcher.find, _ALLOCATORS))
        if lacking := [each.name for each in allocators if _own_status(each, key) != "kernel"]:
            message = f"{key} has no kernel for {listed(lacking, 'or')}, with which composites make tensors."
            yield Gap(key, message, "start there.")
