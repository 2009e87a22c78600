"""What one backend has and lacks."""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import InputError
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.facts import ObservedFacts
from opreg.dispatcher.operator import Operator
from opreg.keys.renaming import key_meant
from opreg.query.coverage.gaps import CoverageGap, gaps_of, out_of_sight
from opreg.query.needs import Needs, Status, is_outside_backend, own_status

Verdict = Literal["runs", "unobserved", "fallback", "blocked", "missing"]

_CORE_TAG = "core"


class OperatorCoverage(Struct, frozen=True):
    name: str
    status: Status
    delegate: str | None = None
    """The structured delegate that does its work, and on which its status depends."""
    needs: tuple[str, ...] = ()
    """The kernels that it is known to reach, and that the backend lacks or leaves to its fallback."""
    verdict: Verdict = "runs"


class Task(Struct, frozen=True):
    """A kernel to write."""

    name: str
    unlocks: tuple[str, ...]
    """Among the operators asked about: itself, and those that only forward to it."""
    core: bool
    """One of them is a core operator."""
    needed_by: tuple[str, ...] = ()
    """All of the operators asked about that reach it."""
    models: int = 0
    """The percentage of the reference models that ask for it in training."""
    calls: int = 0
    """How often the operators that reach it were called, if their list says so."""


class BackendCoverage(Struct, frozen=True):
    backend: str
    gaps: tuple[CoverageGap, ...]
    counts: dict[Status, int]
    todo: tuple[Task, ...]
    """The most used kernel first."""
    operators: tuple[OperatorCoverage, ...]
    verdicts: dict[Verdict, int] = {}
    observed: bool = False
    """Whether what composites were seen to call holds for this backend."""
    out_of_sight: CoverageGap | None = None
    """Why the backend may have kernels that are given as lacking."""

    @property
    def is_bare(self) -> bool:
        """It cannot even make a tensor."""
        return any(gap.key == self.backend for gap in self.gaps)


def backend_coverage(
    dispatcher: Dispatcher,
    backend: str,
    operators: Sequence[Operator],
    *,
    backward: bool = False,
    calls: Mapping[str, int] | None = None,
    unread: Sequence[str] = (),
) -> BackendCoverage:
    """With `backward`, an operator also needs what its backward pass does."""
    key = _backend_key(dispatcher, backend)
    is_outside = is_outside_backend(dispatcher.base, key)
    observed = dispatcher.base.observed if is_outside else ObservedFacts()
    needs = Needs(dispatcher, key, observed)
    rows = tuple(_judged(coverage_of(dispatcher, each, key), needs, backward) for each in operators)
    return BackendCoverage(
        key,
        tuple(gaps_of(dispatcher, key)),
        {status: sum(row.status == status for row in rows) for status in get_args(Status)},
        _todo(operators, rows, observed.models, calls or {}),
        rows,
        {verdict: sum(row.verdict == verdict for row in rows) for verdict in get_args(Verdict)},
        is_outside,
        out_of_sight(dispatcher, key, unread),
    )


def coverage_of(dispatcher: Dispatcher, operator: Operator, key: str) -> OperatorCoverage:
    """The status alone. A structured operator's composite only calls its delegate, and is no better off."""
    if name := operator.structured_delegate(key):
        delegate = dispatcher.find(name)
        status = own_status(delegate, key) if delegate else "missing"
        return OperatorCoverage(operator.name, "composite" if status == "kernel" else status, name)
    return OperatorCoverage(operator.name, own_status(operator, key))


def _judged(row: OperatorCoverage, needs: Needs, backward: bool) -> OperatorCoverage:
    reached = needs.reached_by(row.name) | (needs.reached_backward(row.name) if backward else set())
    node, lacking = needs[row.name], needs.lacking(reached)
    verdict: Verdict = "unobserved" if any(needs[name].calls is None for name in reached) else "runs"
    if row.status == "missing" or (node.is_lacking and node.status == "composite"):
        verdict = "missing"
    elif lacking:
        verdict = "fallback" if all(needs[name].status == "fallback" for name in lacking) else "blocked"
    return replace(row, needs=tuple(sorted(lacking)), verdict=verdict)


def _backend_key(dispatcher: Dispatcher, typed: str) -> str:
    keys = dispatcher.keys
    key = key_meant(typed, keys)
    if key in keys.slots and keys.is_backend(key):
        return key
    device = keys.backend_of(key)
    help = f"did you mean {device}?" if device else "name one such as CUDA, PrivateUse1 or SparseCPU"
    raise InputError(f"{key} is not the key of a backend", help=help)


def _todo(
    operators: Sequence[Operator],
    rows: Sequence[OperatorCoverage],
    models: Mapping[str, int],
    calls: Mapping[str, int],
) -> tuple[Task, ...]:
    waiting: dict[str, list[OperatorCoverage]] = {}
    for row in rows:
        for name in row.needs:
            waiting.setdefault(name, []).append(row)
    core = {each.name for each in operators if each.definition and _CORE_TAG in each.definition.tags}

    def task(name: str, needing: list[OperatorCoverage]) -> Task:
        unlocks = tuple(row.name for row in needing if name in (row.name, row.delegate))
        # A backend without the structured composites, such as XLA, is asked for the functional operator.
        used = max(models.get(each, 0) for each in (name, delegates.get(name) or name))
        needed_by = tuple(row.name for row in needing)
        called = sum(calls.get(each, 0) for each in needed_by) if calls else 0
        return Task(name, unlocks, not core.isdisjoint(unlocks), needed_by, used, called)

    def rank(task: Task) -> tuple[object, ...]:
        # Of equally used kernels, core operators come first, and PyTorch's private ones last.
        return -task.calls, -task.models, -len(task.needed_by), not task.core, "::_" in task.name, task.name

    delegates = {each.name: each.definition.structured_delegate for each in operators if each.definition}
    return tuple(sorted((task(name, needing) for name, needing in waiting.items()), key=rank))
