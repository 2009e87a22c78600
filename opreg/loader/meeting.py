"""Whether two files are linked or imported into one process."""

from functools import lru_cache
from typing import Literal

from opreg.model.builds import Membership
from opreg.model.conditions import Condition, as_condition, can_hold, implies, is_satisfiable
from opreg.model.declarations import InputFile
from opreg.model.imports import ImportedBy

Meeting = Literal["certainly", "never", "unknown"]


def files_meet(one: InputFile, other: InputFile, ours: Condition = (), theirs: Condition = ()) -> Meeting:
    """`ours` and `theirs` narrow it to the code under those guards, which a build's options can decide."""
    if one.target and other.target:
        return "certainly" if one.target == other.target else "never"
    if one.path == other.path:
        return "certainly" if one.memberships == other.memberships else "never"
    if one.reading.is_for_edge_runtime or other.reading.is_for_edge_runtime:
        return "never"
    if one.memberships and other.memberships:
        meeting = _in_their_builds(one.memberships, other.memberships, ours, theirs)
        if meeting is not None:
            return meeting
    if one.input != other.input or "source" not in (one.kind, other.kind):
        return "certainly"
    is_imported = one.imported_by and other.imported_by
    return _by_imports(one.imported_by, other.imported_by) if is_imported else "unknown"


@lru_cache(maxsize=4096)
def _in_their_builds(
    ones: tuple[Membership, ...], others: tuple[Membership, ...], ours: Condition, theirs: Condition
) -> Meeting | None:
    """None if no build has both files."""
    meetings = {_in_one_build(a, b, ours, theirs) for a in ones for b in others if a.build == b.build}
    in_order: tuple[Meeting, ...] = ("certainly", "unknown", "never")
    return next((each for each in in_order if each in meetings), None)


def _in_one_build(one: Membership, other: Membership, ours: Condition, theirs: Condition) -> Meeting:
    ties = as_condition(one.ties) if one.target == other.target else ()
    first, second = as_condition(one.when) + ties + ours, as_condition(other.when) + ties + theirs
    if other.target in one.rivals or not can_hold(first, second):
        return "never"
    is_one_binary = one.target == other.target and one.is_linked
    return "certainly" if is_one_binary and (implies(first, second) or implies(second, first)) else "unknown"


@lru_cache(4096)
def _by_imports(one: ImportedBy, other: ImportedBy) -> Meeting:
    if _brings_in(one, other) or _brings_in(other, one):
        return "certainly"
    are_separate_programs = one.programs and other.programs and set(one.programs).isdisjoint(other.programs)
    is_apart = are_separate_programs or _is_beyond(one, other) or _is_beyond(other, one)
    return "never" if is_apart or not is_satisfiable(one.condition, other.condition) else "unknown"


def _is_beyond(module: ImportedBy, script: ImportedBy) -> bool:
    return bool(script.programs) and set(module.beyond).issuperset(script.programs or ())


def _brings_in(one: ImportedBy, other: ImportedBy) -> bool:
    """Whether some file certainly imports both. Importing a module first imports the packages around it."""
    packages = tuple(
        path.removesuffix("__init__.py") for path in other.always_with if path.endswith("/__init__.py")
    )
    return any(path in other.always_with or path.startswith(packages) for path in one.always_with)
