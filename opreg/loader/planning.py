"""The inputs' declarations as one sequence of registrations."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import count
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location, Origin
from opreg.keys import KeyModel, UnknownKeyError, names
from opreg.loader.meeting import files_meet
from opreg.model.conditions import (
    Atom,
    Condition,
    atoms_in,
    atoms_of,
    can_hold,
    can_hold_as_configured,
    implies,
)
from opreg.model.declarations import (
    ClassDecl,
    Declaration,
    DefDecl,
    Dialect,
    FallbackDecl,
    ImplDecl,
    InputFile,
    LibraryDecl,
)
from opreg.schema import OperatorName

LEADING_NAME = re.compile(r"(?:\s|#.*\n)*(\w+(?:\s*(?:::|\.)\s*\w+)*)")
"""Also of a schema that does not parse, so that its kernels are not taken for orphans."""

_MAX_SWAPS = 32
_PHASES = (ClassDecl, LibraryDecl, DefDecl, ImplDecl, FallbackDecl)


class Question(NamedTuple):
    """What a guard asks the dispatcher. It asks once for all that it guards, which can change the answer."""

    atom: Atom
    occasion: object
    """The guard; in a wrapper, with the call."""


class Planned(Struct, frozen=True, eq=False, dict=True):
    """A registration that is to be made: of a class or a library, or as in a subclass."""

    id: int
    """Its number in the plan, from 1."""
    declaration: Declaration
    file: InputFile

    @cached_property
    def origin(self) -> Origin:
        """The dispatcher keeps this, so its id leads back from a record or an error."""
        return replace(self.declaration.origin, id=self.id)

    @property
    def location(self) -> Location:
        return self.declaration.origin.location

    @property
    def library(self) -> LibraryDecl | None:
        declaration = self.declaration
        return declaration if isinstance(declaration, LibraryDecl) else declaration.library

    @property
    def dialect(self) -> Dialect | None:
        return self.library.dialect if self.library else None

    @property
    def is_for_edge_runtime(self) -> bool:
        return self.file.reading.is_for_edge_runtime

    @cached_property
    def is_active(self) -> bool:
        """Whether the configured `defines` leave it in."""
        condition = self.declaration.condition
        return not condition or can_hold_as_configured(condition)

    @cached_property
    def tested_operators(self) -> set[OperatorName]:
        """The operators for whose existence its guards test."""
        atoms = atoms_in(self.declaration.condition)
        return {OperatorName.split(atom.name) for atom in atoms if atom.kind == "operator"}

    def questions(self) -> Iterator[Question]:
        origin = self.declaration.origin
        for guard in self.declaration.condition:
            for atom in (each for each in atoms_of(guard.formula) if each.kind in ("operator", "kernel")):
                yield Question(atom, (self.file.path, origin.source and origin.location, guard.location))

    def coexists_with(self, other: "Planned") -> bool:
        """Whether one build can hold both."""
        conditions = self.declaration.condition, other.declaration.condition
        if files_meet(self.file, other.file, *conditions) == "never":
            return False
        # What a build's own macros rule out is still checked, but is no rival of what it compiles.
        is_built = self.file.memberships and other.file.memberships
        if is_built and type(self) is type(other) and self.is_active != other.is_active:
            return False
        # Each one's own condition can hold, so one that stands within the other's guards settles it.
        if all(ours == theirs for ours, theirs in zip(*conditions, strict=False)):
            return True
        return (can_hold_as_configured if self.is_active and other.is_active else can_hold)(*conditions)


class PlannedForOperator(Planned, frozen=True):
    declaration: DefDecl | ImplDecl
    name: OperatorName


class PlannedDef(PlannedForOperator, frozen=True):
    declaration: DefDecl


class PlannedImpl(PlannedForOperator, frozen=True):
    declaration: ImplDecl
    key: str
    """Where it lands."""
    owner: PlannedDef | None = None
    """For the kernel or `backward` of a def, or a kernel of a `custom_op` in its file, that def."""

    @property
    def title(self) -> str:
        """`the fake of acme::f`, `the CPU kernel of acme::f`."""
        return f"the {'fake' if self.declaration.kernel.fake else f'{self.key} kernel'} of {self.name}"


class PlannedFallback(Planned, frozen=True):
    declaration: FallbackDecl
    key: str


def name_of(planned: Planned) -> OperatorName | None:
    return planned.name if isinstance(planned, PlannedForOperator) else None


def key_of(planned: Planned) -> str | None:
    return planned.key if isinstance(planned, PlannedImpl | PlannedFallback) else None


def make_plan(files: Sequence[InputFile], keys: KeyModel) -> list[Planned]:
    """Registries keep their order. Source files register together, where the first of them stands."""
    plan: list[Planned] = []
    ids = count(1)
    sources = [file for file in files if file.kind == "source"]
    for file in files:
        if file.kind != "source":
            plan += _planned_in(file, keys, ids)
        elif file is sources[0]:
            plan += _in_likely_order([each for source in sources for each in _planned_in(source, keys, ids)])
    return list(_with_swaps(plan))


def _planned_in(file: InputFile, keys: KeyModel, ids: Iterator[int]) -> Iterator[Planned]:
    custom_ops: dict[tuple[OperatorName, LibraryDecl], PlannedDef] = {}
    last_def = None
    for declaration in file.reading.declarations:
        if declaration.condition and not can_hold(declaration.condition):
            continue
        if isinstance(declaration, DefDecl):
            written = LEADING_NAME.match(declaration.schema)
            name = _full_name(declaration.library.namespace, written[1] if written else declaration.schema)
            last_def = PlannedDef(next(ids), declaration, file, name)
            yield last_def
            if declaration.on_repeat == "replace":
                custom_ops[name, declaration.library] = last_def
            if declaration.impl:
                kernel = replace(declaration.impl, operator=str(name))
                yield PlannedImpl(next(ids), kernel, file, name, _landing_key(kernel, keys), last_def)
        elif isinstance(declaration, ImplDecl):
            name = _full_name(declaration.library.namespace, declaration.operator)
            owner = custom_ops.get((name, declaration.library)) if custom_ops else None
            is_backward = last_def and declaration.kernel.backward and last_def.name == name
            if is_backward and last_def and declaration.origin == last_def.declaration.origin:
                owner = last_def
            yield PlannedImpl(next(ids), declaration, file, name, _landing_key(declaration, keys), owner)
        elif isinstance(declaration, FallbackDecl):
            yield PlannedFallback(next(ids), declaration, file, _landing_key(declaration, keys))
        else:
            yield Planned(next(ids), declaration, file)


def _in_likely_order(plan: list[Planned]) -> list[Planned]:
    """Defs first. Then an operator's files: the one that defines it, C++ before Python, composites early."""
    defining = {(each.name, each.file.path) for each in plan if isinstance(each, PlannedDef)}
    composite = {(name_of(each), each.file.path) for each in plan if key_of(each) == names.COMPOSITE_IMPLICIT}

    def rank(planned: Planned) -> tuple[int, ...]:
        phase = _PHASES.index(type(planned.declaration))
        if not isinstance(planned, PlannedImpl):
            return (phase,)
        place = planned.name, planned.file.path
        return phase, place not in defining, planned.dialect == "python", place not in composite

    return sorted(plan, key=rank)


def _with_swaps(plan: list[Planned]) -> Iterator[Planned]:
    """A `custom_op` keeps one kernel for each key. Registering another, from any file, swaps its function."""
    custom_ops = {e.name: e for e in reversed(plan) if isinstance(e, PlannedDef) and e.declaration.custom_op}
    given: dict[tuple[PlannedDef, str, bool], list[Condition]] = {}
    for each in plan:
        if isinstance(each, PlannedImpl) and each.name in custom_ops:
            declaration = each.declaration
            # A kernel for the meta device is stacked on the fake.
            earlier = given.setdefault(
                (each.owner or custom_ops[each.name], each.key, declaration.kernel.fake), []
            )
            if declaration.implicit:
                earlier.append(())
            elif declaration.made_by not in (None, "py_impl"):
                if any(not other or implies(declaration.condition, other) for other in earlier[:_MAX_SWAPS]):
                    each = replace(each, declaration=replace(declaration, replaces=True))
                elif earlier:
                    each = replace(each, declaration=replace(declaration, allow_override=True))
                earlier.append(declaration.condition)
        yield each


@lru_cache(maxsize=8192)  # The plan is made again after each edit.
def _full_name(namespace: str, text: str) -> OperatorName:
    name = OperatorName.split("".join(text.partition("(")[0].split()))
    return replace(name, namespace=namespace) if name.namespace is None else name


def spelled_key(key: str | None, library: LibraryDecl, keys: KeyModel) -> str | None:
    """A key as PyTorch spells it. An unknown one is left for the library to refuse."""
    if key is None or library.dialect != "registry":
        return key
    try:
        return keys.forgiving(key)
    except UnknownKeyError:
        return key


def _landing_key(entry: ImplDecl | FallbackDecl, keys: KeyModel) -> str:
    key = spelled_key(entry.key or entry.library.key, entry.library, keys)
    if key and key != names.UNDEFINED:
        return key
    return names.META if entry.kernel.fake else names.COMPOSITE_IMPLICIT
