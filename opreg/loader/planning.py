"""The inputs' declarations as one sequence of steps."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from opreg.keys import KeyModel, UnknownKeyError, names
from opreg.model.conditions import can_hold, can_hold_as_configured, facts_in
from opreg.model.declarations import (
    ClassDecl,
    Declaration,
    DefDecl,
    FallbackDecl,
    ImplDecl,
    InputFile,
    LibraryDecl,
)

_NAME = re.compile(r"(?:\s|#.*\n)*(\w+(?:\s*(?:::|\.)\s*\w+)*)")
_PHASES = (ClassDecl, LibraryDecl, DefDecl, ImplDecl, FallbackDecl)


class Planned(Struct, frozen=True, eq=False, dict=True):
    """One declaration, to be registered. A def with a kernel is two steps."""

    declaration: Declaration
    file: InputFile
    operator: str | None = None
    """The full name of the operator that a def or impl is for."""
    key: str | None = None
    """The key at which an impl or fallback lands."""
    owner: "Planned | None" = None
    """For the kernel or `backward` of a def, or a kernel of a `custom_op` in its file, that def."""

    @cached_property
    def is_active(self) -> bool:
        """Whether the configured `defines` leave it in."""
        condition = self.declaration.condition
        return not condition or can_hold_as_configured(condition)

    @cached_property
    def tested_operators(self) -> set[str]:
        """The operators for whose existence its guards test."""
        return {fact.name for fact in facts_in(self.declaration.condition) if fact.kind == "operator"}

    def coexists_with(self, other: "Planned") -> bool:
        """Whether one build can hold both."""
        if self.file.target and other.file.target and self.file.target != other.file.target:
            return False
        conditions = self.declaration.condition, other.declaration.condition
        # Each step's own condition can hold, so one that stands within the other's guards settles it.
        if all(ours == theirs for ours, theirs in zip(*conditions, strict=False)):
            return True
        return (can_hold_as_configured if self.is_active and other.is_active else can_hold)(*conditions)


def make_plan(files: Sequence[InputFile], keys: KeyModel) -> list[Planned]:
    """Registries keep their order. Source files register together, where the first of them stands."""
    plan: list[Planned] = []
    sources = [file for file in files if file.kind == "source"]
    for file in files:
        if file.kind != "source":
            plan += _planned_in(file, keys)
        elif file is sources[0]:
            plan += _in_likely_order([planned for source in sources for planned in _planned_in(source, keys)])
    return plan


def _planned_in(file: InputFile, keys: KeyModel) -> Iterator[Planned]:
    custom_ops: dict[tuple[str, LibraryDecl], Planned] = {}
    last_def = None
    for declaration in file.reading.declarations:
        if declaration.condition and not can_hold(declaration.condition):
            continue
        if isinstance(declaration, DefDecl):
            name = _full_name(declaration.library, _name_in(declaration.schema))
            planned = Planned(declaration, file, name)
            yield planned
            last_def = planned
            if declaration.on_repeat == "replace":
                custom_ops[name, declaration.library] = planned
            if declaration.impl:
                kernel = replace(declaration.impl, operator=name)
                yield Planned(kernel, file, name, _landing_key(kernel, keys), planned)
        elif isinstance(declaration, ImplDecl):
            name = _full_name(declaration.library, declaration.operator)
            owner = custom_ops.get((name, declaration.library)) if custom_ops else None
            if last_def and declaration.kernel.backward and declaration.origin is last_def.declaration.origin:
                owner = last_def
            yield Planned(declaration, file, name, _landing_key(declaration, keys), owner)
        elif isinstance(declaration, FallbackDecl):
            yield Planned(declaration, file, key=_landing_key(declaration, keys))
        else:
            yield Planned(declaration, file)


def _in_likely_order(plan: list[Planned]) -> list[Planned]:
    """Defs first. Then an operator's files: the one that defines it, C++ before Python, composites early."""
    defining = {
        (planned.operator, planned.file.path) for planned in plan if isinstance(planned.declaration, DefDecl)
    }
    composite = {
        (planned.operator, planned.file.path) for planned in plan if planned.key == names.COMPOSITE_IMPLICIT
    }

    def rank(planned: Planned) -> tuple[int, ...]:
        declaration = planned.declaration
        phase = _PHASES.index(type(declaration))
        if isinstance(declaration, ImplDecl):
            place = planned.operator, planned.file.path
            return (
                phase,
                place not in defining,
                declaration.library.dialect == "python",
                place not in composite,
            )
        return (phase,)

    return sorted(plan, key=rank)


def _name_in(schema: str) -> str:
    """Also of a schema that does not parse, so that its kernels are not taken for orphans."""
    match = _NAME.match(schema)
    return match[1] if match else schema


def _full_name(library: LibraryDecl, text: str) -> str:
    name = "".join(text.partition("(")[0].split())
    return name if "::" in name else f"{library.namespace}::{name}"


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
