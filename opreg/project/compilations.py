"""How each file is compiled, by all the builds that have it."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from opreg import cache
from opreg.model.builds import BuildReading, BuildTarget, Compilation
from opreg.model.conditions import Formula, as_condition, contradict, negation


class Variant(Struct, frozen=True, array_like=True, gc=False):
    """One way to compile a file."""

    compilation: str
    """A key of `CompilePlan.compilations`."""
    targets: tuple[int, ...]
    """Indices into `all_targets` of those that compile it so."""


class CompilePlan(Struct, frozen=True):
    """All that choosing and reading files needs of the builds. It is small, as each run decodes it."""

    variants: dict[str, list[Variant]] = {}
    """For each file that a build has. Empty if only targets other than the chosen ones do."""
    compilations: dict[str, Compilation] = {}
    names: tuple[str, ...] = ()
    in_other_targets: frozenset[str] = frozenset()
    """The files of the targets that were not chosen."""


class _InTarget(NamedTuple):
    number: int
    target: BuildTarget
    defines: dict[str, str | None]


def all_targets(builds: Sequence[BuildReading]) -> list[tuple[BuildReading, BuildTarget]]:
    return [(build, target) for build in builds for target in build.targets]


def plan_compilations(builds: Sequence[BuildReading], chosen: Collection[str]) -> CompilePlan:
    in_targets: dict[str, list[_InTarget]] = {}
    names: dict[str, None] = {}
    others: set[str] = set()
    for number, (_, target) in enumerate(all_targets(builds)):
        names[target.name] = None
        is_chosen = not chosen or any(name in chosen for name in (target.name, *target.linked_into))
        others.update(() if is_chosen else target.sources)
        defines = {when: certain_defines(target, when) for when in set(target.sources.values())}
        for path, when in target.sources.items():
            in_targets.setdefault(path, []).extend(
                [_InTarget(number, target, defines[when])] if is_chosen else []
            )
    plan = CompilePlan({}, {}, tuple(names), frozenset(others))
    keys: dict[Compilation, str] = {}
    for path, group in in_targets.items():
        plan.variants[path] = []
        for compilation, numbers in _variants(group):
            if compilation not in keys:
                keys[compilation] = cache.digest(ascii(compilation).encode())
                plan.compilations[keys[compilation]] = compilation
            plan.variants[path].append(Variant(keys[compilation], numbers))
    return plan


def certain_defines(target: BuildTarget, compiled: Formula) -> dict[str, str | None]:
    """The macros that are certain for a file that is `compiled` then. A later define overrides an earlier."""
    defines: dict[str, str | None] = {}
    held = as_condition(compiled)
    for each in target.defines:
        if each.when in (True, compiled) or contradict(held, as_condition(negation(each.when))):
            defines[each.name] = each.value
        elif defines.get(each.name, each.value) != each.value and not contradict(
            held, as_condition(each.when)
        ):
            del defines[each.name]
    return defines


def _variants(in_targets: list[_InTarget]) -> Iterator[tuple[Compilation, tuple[int, ...]]]:
    """A file is read again only for another value of a macro. One that some targets lack is left unknown."""
    values: dict[str, list[str | None]] = {}
    for member in in_targets:
        for name, value in member.defines.items():
            values.setdefault(name, []).append(value)
    varying = sorted(name for name, each in values.items() if len(set(each)) > 1)
    groups: dict[tuple[str | None, ...], list[_InTarget]] = {}
    for member in in_targets:
        # A target that lacks such a macro joins the first that has it.
        groups.setdefault(tuple(member.defines.get(name, values[name][0]) for name in varying), []).append(
            member
        )
    for group in groups.values():
        defines = {name: value for member in group for name, value in member.defines.items()}
        kept = (
            each
            for each in defines.items()
            if _is_a_name(each[1]) or all(each[0] in m.defines for m in group)
        )
        paths = dict.fromkeys(path for member in group for path in member.target.include_paths)
        yield Compilation(tuple(sorted(kept)), tuple(paths)), tuple(member.number for member in group)


def _is_a_name(value: str | None) -> bool:
    """A macro whose value is a name is spelled into the code, so it is kept even if some targets lack it."""
    return value is not None and value.isidentifier()
