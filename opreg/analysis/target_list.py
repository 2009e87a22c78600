"""The inputs' targets, as `opreg targets` lists them."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from opreg.analysis.core import Analysis
from opreg.model.builds import BuildGap, BuildSystem, BuildTarget
from opreg.model.conditions import (
    AllOf,
    AnyOf,
    Atom,
    Condition,
    Formula,
    Not,
    all_of,
    any_of,
    as_condition,
    can_hold,
    negation,
)
from opreg.project.compilations import all_targets, certain_defines
from opreg.readers.builds.options import without_numbers


class ListedTarget(Struct, frozen=True, kw_only=True):
    name: str
    origin: BuildSystem
    path: str
    line: int
    files: list[str]
    defines: dict[str, str | None]
    """Those that hold wherever it is built."""
    include_paths: tuple[str, ...] = ()
    condition: str | None = None
    """When it is built, unless always."""


class TargetList(Struct, frozen=True):
    targets: list[ListedTarget]
    gaps: list[BuildGap]


def list_targets(analysis: Analysis) -> TargetList:
    sources, chosen = analysis.inputs.sources, analysis.request.targets
    builds = sources.builds.readings if sources else []
    targets = [*_configured(analysis), *_whole(_found(target) for _, target in all_targets(builds))]
    gaps = [gap for build in builds for gap in build.gaps]
    return TargetList([each for each in targets if not chosen or each.name in chosen], gaps)


def _configured(analysis: Analysis) -> Iterator[ListedTarget]:
    config, sources = analysis.config, analysis.inputs.sources
    for name, target in config.targets.items():
        path, _, line = config.place_of(analysis.store, "targets", name).rpartition(":")
        files = (
            sorted(path for path, keys in sources.targets_by_file.items() if name in keys) if sources else []
        )
        defines = config.defines | target.defines
        yield ListedTarget(
            name=name, origin="configuration", path=path, line=int(line), files=files, defines=defines
        )


def _whole(parts: Iterable[ListedTarget]) -> Iterable[ListedTarget]:
    """One library as the user knows it. opreg splits it where its files are compiled with different flags."""
    targets: dict[object, ListedTarget] = {}
    for part in parts:
        first = targets.get(key := (part.name, part.path, part.line), part)
        targets[key] = replace(
            first,
            files=sorted({*first.files, *part.files}),
            defines={
                name: value for name, value in first.defines.items() if (name, value) in part.defines.items()
            },
            include_paths=tuple(dict.fromkeys((*first.include_paths, *part.include_paths))),
        )
    return targets.values()


def _found(target: BuildTarget) -> ListedTarget:
    return ListedTarget(
        name=target.name,
        origin=target.system,
        path=target.origin.path,
        line=target.origin.line,
        files=sorted(target.sources),
        defines=certain_defines(target, target.when),
        include_paths=target.include_paths,
        condition=None if target.when is True else _spelled(_simplified(target.when, ())),
    )


def _simplified(formula: Formula, given: Condition) -> Formula:
    """With negations moved inwards, and without the parts that the others settle."""
    if isinstance(formula, Not) and isinstance(formula.operand, AllOf | AnyOf):
        join = any_of if isinstance(formula.operand, AllOf) else all_of
        return _simplified(join(map(negation, formula.operand.operands)), given)
    if not isinstance(formula, AllOf | AnyOf):
        return can_hold(given, as_condition(formula)) and (
            not can_hold(given, as_condition(negation(formula))) or formula
        )
    join, parts = all_of if isinstance(formula, AllOf) else any_of, list(formula.operands)
    for index, part in enumerate(parts):
        others = join(parts[:index] + parts[index + 1 :])
        parts[index] = _simplified(part, given + as_condition(others if join is all_of else negation(others)))
    return join(parts)


def _spelled(formula: Formula, *, is_operand: bool = False) -> str:
    match formula:
        case Atom(name=name):
            return without_numbers(name)
        case Not(Atom(name=name) as atom) if name.count(" == ") == 1:
            return _spelled(atom).replace(" == ", " != ")
        case Not(operand):
            return f"not {_spelled(operand, is_operand=True)}"
        case AllOf(operands) | AnyOf(operands):
            word = " and " if isinstance(formula, AllOf) else " or "
            text = word.join(_spelled(each, is_operand=True) for each in operands)
            return f"({text})" if is_operand else text
    return str(formula).lower()
