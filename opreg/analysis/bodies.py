"""Reads kernels' bodies on demand. Each is cached until something that it depends on changes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct, msgpack
from msgspec.structs import replace

from opreg import cache
from opreg.analysis.base_schemas import BaseSchemas
from opreg.analysis.bases import BaseChoice, base_identity
from opreg.analysis.inputs import Inputs, InternalError
from opreg.diagnostics import counted, first_few
from opreg.model.bodies import Body, KernelFunction
from opreg.schema import OperatorName

if TYPE_CHECKING:
    from opreg.analysis.sources.jobs import Outcome
    from opreg.analysis.sources.runner import Runner

_MOST_NAMED = 3


class Bodies(Struct, frozen=True, dict=True):
    """The bodies of some kernels. They are decoded on demand, as a warm run needs only the fingerprint."""

    encoded: bytes = msgpack.encode([])
    over_budget: tuple[str, ...] = ()
    """The place of each body that was not read to its end, with the budget."""
    internal_errors: tuple[InternalError, ...] = ()

    @property
    def fingerprint(self) -> str:
        return cache.digest(self.encoded)

    @property
    def notices(self) -> list[str]:
        if not (count := len(self.over_budget)):
            return []
        places = first_few(self.over_budget, _MOST_NAMED)
        return [f"{counted(count, 'kernel')} went over a budget, so a write may be missed: {places}"]

    def of(self, kernels: Sequence[KernelFunction]) -> list[Body]:
        return [self.by_kernel.get(each) or Body() for each in kernels]

    @cached_property
    def by_kernel(self) -> dict[KernelFunction, Body]:
        return dict(msgpack.decode(self.encoded, type=list[tuple[KernelFunction, Body]]))


NO_BODIES = Bodies()


def all_bodies(
    inputs: Inputs,
    base: BaseChoice,
    kernels: Callable[[], Sequence[KernelFunction]],
    identity: str,
    part: Collection[OperatorName] | None,
    trusts_marks: bool,
) -> Bodies:
    """The bodies of all kernels that are loaded, which with `part` are those operators'.

    `kernels` is not called while the files and `identity` stay the same.
    """
    given = identity, part and sorted(map(str, part))
    return _kept(inputs, base, "all", kernels, given, trusts_marks, is_part=part is not None)


def some_bodies(inputs: Inputs, base: BaseChoice, kernels: Sequence[KernelFunction]) -> Bodies:
    """The bodies of these kernels, in a cache entry of their own."""
    name = sorted(
        {
            (each.schema.partition("(")[0], each.registered_in, each.location.path, each.name or "")
            for each in kernels
        }
    )
    return _kept(inputs, base, name, lambda: kernels, kernels)


def _kept(
    inputs: Inputs,
    base: BaseChoice,
    name: object,
    kernels: Callable[[], Sequence[KernelFunction]],
    given: object,
    trusts_marks: bool = False,
    *,
    is_part: bool = False,
) -> Bodies:
    if inputs.sources is None:
        return NO_BODIES
    operators = BaseSchemas(
        BaseChoice(base.path, base.layers, is_bundled=base.is_bundled), base_identity(base)
    )
    key = "bodies", name, operators.identity, trusts_marks
    return inputs.sources.code.kept(
        key,
        Bodies,
        lambda runner: _bodies(_read(runner, kernels(), operators, trusts_marks)),
        given,
        is_part=is_part,
    )


def _read(
    runner: Runner, kernels: Sequence[KernelFunction], operators: BaseSchemas, trusts_marks: bool
) -> dict[KernelFunction, Outcome]:
    """With `trusts_marks`, a `!` in a schema saves work, unless another kernel calls that operator.

    The caller would then be blamed for a write that only the callee's schema claims.
    """
    from opreg.analysis.sources.jobs import Job

    def read(some: Sequence[KernelFunction], trusted: Container[KernelFunction]) -> None:
        asked = {each: replace(each, trusts_marks=each in trusted) for each in some}
        jobs = (
            Job("body", k.registered_in or k.location.path, kernel=k, operators=operators)
            for k in asked.values()
        )
        done = runner.run({job: {} for job in jobs})
        outcomes.update(zip(asked, (outcome for _, outcome in done), strict=True))

    def uncalled(some: Iterable[KernelFunction]) -> set[KernelFunction]:
        called = {name.name for each in outcomes.values() if each.body for name in each.body.callees}
        return {each for each in some if OperatorName.split(each.schema.partition("(")[0]).name not in called}

    outcomes: dict[KernelFunction, Outcome] = {}
    later = {each for each in kernels if trusts_marks and each.registered_in and "!" in each.schema}
    read([each for each in kernels if each not in later], ())
    trusted = uncalled(later)
    read([each for each in kernels if each in later], trusted)
    while (still := uncalled(trusted)) != trusted:
        read([each for each in kernels if each in trusted and each not in still], ())
        trusted = still
    return {each: outcomes[each] for each in kernels}


def _bodies(outcomes: Mapping[KernelFunction, Outcome]) -> Bodies:
    from opreg.analysis.sources.results import decoded

    pairs, failures = [], set()
    for kernel, outcome in outcomes.items():
        body = outcome.body
        for fault in () if body else decoded(outcome.reading).not_read:
            if fault.is_internal_error:
                failures.add(InternalError(kernel.location.path, fault.reason))
            else:
                body = Body(exceeded=fault.reason)
        pairs.append((kernel, body or Body()))
    places = (
        f"{body.definition or kernel.location} ({body.exceeded})" for kernel, body in pairs if body.exceeded
    )
    return Bodies(msgpack.encode(pairs), tuple(sorted(set(places))), tuple(sorted(failures)))
