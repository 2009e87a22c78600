"""One reading of one file: what it is given, what comes of it, and who does it."""

from collections.abc import Mapping, Set
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from opreg.analysis.base_schemas import BaseSchemas
from opreg.analysis.sources.results import Encoded, attempt, encoded
from opreg.index.dependencies import Content, CppCode, Dependency, Global
from opreg.index.provider import Exports, Provider
from opreg.model.bodies import Body, KernelFunction
from opreg.model.builds import Compilation
from opreg.model.declarations import Reading
from opreg.model.exports import Export, ReadFile, Reference
from opreg.project.wrappers import Wrapper
from opreg.readers import cpp, python

Task = Literal["c++", "python", "uses", "imports", "body"]
"""A file's registrations in that language, a Python file's uses of operators or its imports, or a body."""


class Job(NamedTuple):
    """One file to read, and for what. It goes to a worker, and is the key of its outcome in the cache."""

    task: Task
    path: str
    target: str | None = None
    visible_exports: tuple[Export, ...] = ()
    """What other modules export, and this file may import."""
    compilation: Compilation = Compilation()
    kernel: KernelFunction | None = None
    operators: BaseSchemas | None = None


class Settings(Struct, frozen=True):
    """All of the configuration that a reader sees."""

    compilations: Mapping[str | None, Compilation]
    """For each target, and under None for the files that are in none."""
    wrappers: Mapping[str, Wrapper]
    computed_key: str | None = None


class Outcome(Struct, frozen=True, array_like=True, gc=False):
    """What a job found, and what it was told of other files."""

    reading: Encoded
    dependencies: tuple[Dependency, ...]
    exports: tuple[Export, ...] = ()
    calls: tuple[Reference, ...] = ()
    if_uncalled: tuple[tuple[str, Encoded], ...] = ()
    body: Body | None = None


def do(job: Job, exports: Exports, settings: Settings, provider: Provider) -> Outcome:
    def read() -> Outcome:
        if job.kernel and job.operators:
            return Outcome(encoded(Reading()), (), body=_body(job.kernel, provider, job.operators))
        file = _read(job, settings, provider)
        if_uncalled = tuple((name, encoded(reading)) for name, reading in file.if_uncalled)
        return Outcome(encoded(file.reading), (), file.exports, file.calls, if_uncalled)

    with provider.reading(job.path, exports) as asked:
        outcome = attempt(job.path, read, lambda reading: Outcome(encoded(reading), ()))
        is_a_part = job.kernel and outcome.body and _depend_on_its_code(job.kernel, provider, asked)
    # The file itself counts letter for letter, which covers its parts. A body needs only those.
    covered = Content if is_a_part else (CppCode, Global)
    dependencies = (each for each in asked if not (isinstance(each, covered) and each.path == job.path))
    return replace(outcome, dependencies=tuple(dependencies))


def _depend_on_its_code(kernel: KernelFunction, provider: Provider, asked: Set[Dependency]) -> bool:
    """Whether the dependencies can say which code is the kernel's own. In Python that takes a name."""
    if kernel.registered_in:
        return any(isinstance(each, CppCode) and each.path == kernel.registered_in for each in asked)
    module = provider.module(kernel.location.path)
    bindings = [module.bindings_in(index) for index in module.statements_on([kernel.location.line])]
    for (name, _), *_ in filter(None, bindings):
        provider.symbol(module, name)
    return bool(bindings) and all(bindings)


def _body(kernel: KernelFunction, provider: Provider, operators: BaseSchemas) -> Body:
    if kernel.registered_in:
        return cpp.read_body(kernel, provider, operators)
    return python.read_body(kernel, provider, operators)


def _read(job: Job, settings: Settings, provider: Provider) -> ReadFile:
    match job.task:
        case "c++":
            return cpp.read(job.path, provider, dict(job.compilation.defines), job.compilation.include_paths)
        case "python":
            return python.read(
                job.path, provider, settings.wrappers, job.visible_exports, settings.computed_key
            )
        case "imports":
            return python.read_imports(job.path, provider, [each.name for each in job.visible_exports])
    return python.read_uses(job.path, provider, job.visible_exports)
