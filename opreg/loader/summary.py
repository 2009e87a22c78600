"""What one build of the inputs adds to the base, in figures."""

from collections import Counter

from msgspec import Struct

from opreg.loader.build import Build
from opreg.loader.planning import PlannedDef, PlannedFallback, PlannedImpl
from opreg.model.declarations import Entry


class NamespaceSummary(Struct, frozen=True):
    name: str
    operators: int
    kernels: dict[str, int]
    """How many at each key, the most first."""


class LoadSummary(Struct, frozen=True):
    files: int
    """The registries, and the source files that register something."""
    operators: int
    kernels: int
    fallbacks: tuple[str, ...]
    namespaces: tuple[NamespaceSummary, ...]
    alternatives: int
    """The defs, kernels and fallbacks that belong to other builds."""
    not_read: int


def summarize(build: Build) -> LoadSummary:
    defs: Counter[str] = Counter()
    kernels: dict[str, Counter[str]] = {}
    fallbacks = []
    for planned in build.registered:
        if isinstance(planned, PlannedDef):
            defs[planned.declaration.library.namespace] += 1
        elif isinstance(planned, PlannedImpl):
            kernels.setdefault(planned.declaration.library.namespace, Counter())[planned.key] += 1
        elif isinstance(planned, PlannedFallback):
            fallbacks.append(planned.key)
    namespaces = tuple(
        NamespaceSummary(name, defs[name], dict(kernels.get(name, Counter()).most_common()))
        for name in sorted({*defs, *kernels})
    )
    return LoadSummary(
        files=len(
            {file.path for file in build.files if file.reading.declarations or file.kind == "registry"}
        ),
        operators=defs.total(),
        kernels=sum(counts.total() for counts in kernels.values()),
        fallbacks=tuple(fallbacks),
        namespaces=namespaces,
        alternatives=sum(isinstance(planned.declaration, Entry) for planned in build.set_aside),
        not_read=len(build.inventory.not_read),
    )
