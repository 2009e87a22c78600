"""Gives each file's reading the libraries that it is linked into, and the builds in which it is."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from opreg.model.builds import BuildReading, BuildTarget, Membership
from opreg.model.conditions import Atom, Formula, all_of, any_of, atoms_in, negation
from opreg.model.declarations import DefDecl, InputFile, LibraryDecl
from opreg.project.compilations import CompilePlan, all_targets


def linked(files: Sequence[InputFile], plan: CompilePlan, builds: Sequence[BuildReading]) -> list[InputFile]:
    """Each file comes with its compilation's key, or None, as `target`. Equal readings of a file merge."""
    targets = all_targets(builds)
    merged: dict[str, list[tuple[InputFile, list[int]]]] = {}
    for file in files:
        variants = plan.variants.get(file.path, ())
        numbers = [number for each in variants if each.compilation == file.target for number in each.targets]
        siblings = merged.setdefault(file.path, [])
        if twin := next((each for each in siblings if each[0].reading == file.reading), None):
            twin[1].extend(numbers)
        else:
            siblings.append((replace(file, target=None), numbers))
    placed = [each for siblings in merged.values() for each in siblings]
    tested: dict[int, set[str]] = {}
    for file, numbers in placed:
        names = {atom.name for each in file.reading.declarations for atom in atoms_in(each.condition)}
        for number in numbers:
            tested.setdefault(number, set()).update(names)
    results = []
    for file, numbers in placed:
        found = (
            each for number in numbers for each in _memberships(file.path, *targets[number], tested[number])
        )
        results.append(replace(file, memberships=tuple(found)))
    return _with_rivals(results)


def _memberships(
    path: str, build: BuildReading, target: BuildTarget, tested: Collection[str]
) -> Iterator[Membership]:
    libraries = {each.name for each in build.targets if each.linked_into}
    names = [name for name in target.linked_into if name not in libraries] or [target.name]
    ties, programs = _ties(target, tested), {each.name for each in build.targets if each.is_program}
    for name in names:
        rivals = tuple(sorted(programs - {name})) if name in programs else ()
        yield Membership(build.path, name, target.sources[path], ties, target.is_linked, rivals)


def _ties(target: BuildTarget, tested: Collection[str]) -> Formula:
    """The formula that each macro which the sources test is defined just when the options define it."""
    ties = []
    for name in dict.fromkeys(each.name for each in target.defines):
        defines = [each for each in target.defines if each.name == name and each.value is not None]
        when, is_defined = any_of(each.when for each in defines), Atom("macro", f"defined({name})")
        if is_defined.name in tested and when is not True:
            is_one = Atom("macro", name) if all(each.value == "1" for each in defines) else True
            ties.append(
                any_of([all_of([when, is_defined, is_one]), all_of(map(negation, [when, is_defined]))])
            )
    return all_of(ties)


def _with_rivals(files: list[InputFile]) -> list[InputFile]:
    """Libraries that hold the same def cannot be loaded together, so a project means them as alternatives."""
    rivals: dict[tuple[str, str], set[str]] = {}
    for file in files:
        if len(file.memberships) > 1 and any(map(_claims_a_name, file.reading.declarations)):
            for each in file.memberships:
                others = {other.target for other in file.memberships if other.build == each.build}
                rivals.setdefault((each.build, each.target), set()).update(others - {each.target})

    def completed(each: Membership) -> Membership:
        return replace(each, rivals=tuple(sorted({*each.rivals, *rivals.get((each.build, each.target), ())})))

    return [replace(file, memberships=tuple(map(completed, file.memberships))) for file in files]


def _claims_a_name(declaration: object) -> bool:
    is_library = isinstance(declaration, LibraryDecl) and declaration.kind == "DEF"
    return is_library or (isinstance(declaration, DefDecl) and not declaration.library.placeholder)
