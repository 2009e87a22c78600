"""How the dispatcher passes a schema's arguments to a Python function.

It passes keyword-only arguments by name and the others by position. It leaves out each keyword-only one
that equals its default, and so too the positional ones at the end.
"""

from collections.abc import Collection, Iterator, Sequence

from opreg.diagnostics import counted, listed
from opreg.loader import PlannedImpl
from opreg.model.declarations import Parameter
from opreg.schema import Argument, Schema


def parameters_of(impl: PlannedImpl) -> tuple[Parameter, ...] | None:
    return impl.declaration.function.parameters if impl.declaration.function else None


def by_position(parameters: Sequence[Parameter]) -> list[Parameter]:
    return [each for each in parameters if each.kind in ("positional-only", "positional")]


def positional_arguments(schema: Schema) -> list[Argument]:
    return [each for each in schema.arguments if not each.keyword_only]


def fewest_passed(schema: Schema) -> int:
    """How many positional arguments the shortest call passes."""
    return max(
        (n for n, each in enumerate(positional_arguments(schema), 1) if not each.has_default), default=0
    )


def paired(schema: Schema, parameters: Sequence[Parameter]) -> Iterator[tuple[Argument, Parameter]]:
    """Each argument that lands in a parameter of its own, with that parameter."""
    arguments = positional_arguments(schema)
    yield from zip(arguments, by_position(parameters), strict=False)
    by_name = _free_names(parameters, len(arguments))
    yield from ((a, by_name[a.name]) for a in schema.arguments if a.keyword_only and a.name in by_name)


def binding_failure(
    parameters: Sequence[Parameter], passed: Sequence[Argument], keywords: Collection[str]
) -> str | None:
    """Why Python raises TypeError for this call, as a clause; None if it does not."""
    positional, kinds = by_position(parameters), {each.kind for each in parameters}
    if len(passed) > len(positional) and "*args" not in kinds:
        own = {each.name for each in parameters}
        extra = [each.name for each in passed if each.name not in own]
        if len(extra) != len(passed) - len(positional):
            extra = [each.name for each in passed[len(positional) :]]
        given = counted(len(passed), "positional argument")
        return f"it is passed {given} and takes {len(positional)}, with no room for {listed(extra)}"
    free = _free_names(parameters, len(passed))
    taken = {each.name for each in positional[: len(passed)] if each.kind == "positional"}
    for name in keywords:
        if name not in free and (name in taken or "**kwargs" not in kinds):
            return f"it is passed {name} by keyword, and has no free parameter of that name"
    unfilled = [*positional[len(passed) :], *(each for each in parameters if each.kind == "keyword-only")]
    missing = [p.name for p in unfilled if p.default is None and not (p.name in keywords and p.name in free)]
    return f"it needs {listed(missing)}, which the call does not pass" if missing else None


def _free_names(parameters: Sequence[Parameter], passed: int) -> dict[str, Parameter]:
    """The parameters that a keyword can fill after so many positional arguments."""
    rest = [each for each in by_position(parameters)[passed:] if each.kind == "positional"]
    return {each.name: each for each in (*rest, *(p for p in parameters if p.kind == "keyword-only"))}
