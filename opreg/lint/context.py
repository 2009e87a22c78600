"""The inputs' defs and kernels across every build, indexed for the rules."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Registered
from opreg.keys import names
from opreg.lint.inputs import LintInputs
from opreg.loader import Planned, other_builds
from opreg.model.declarations import DefDecl, FallbackDecl, ImplDecl
from opreg.schema import Schema

EXPLICIT_COMPOSITES = frozenset({names.COMPOSITE_EXPLICIT, names.COMPOSITE_NON_FUNCTIONAL})
COMPOSITES = EXPLICIT_COMPOSITES | {names.COMPOSITE_IMPLICIT}


class Def(Struct, frozen=True, eq=False):
    """A def that some build accepts."""

    planned: Planned
    declaration: DefDecl
    name: str
    schema: Schema


class Impl(Struct, frozen=True, eq=False):
    planned: Planned
    declaration: ImplDecl
    name: str
    key: str

    @property
    def title(self) -> str:
        """`the fake of acme::f`, `the CPU kernel of acme::f`."""
        return f"the {'fake' if self.declaration.kernel.fake else f'{self.key} kernel'} of {self.name}"


class CandidateSchema(Struct, frozen=True):
    """A schema that a kernel can be called through."""

    schema: Schema
    location: Location


class LintContext:
    def __init__(self, inputs: LintInputs) -> None:
        self.inputs = inputs
        self.inventory = inputs.build.inventory
        self.base = inputs.build.dispatcher.base
        self.keys = self.base.keys
        self.builds = [inputs.build, *other_builds(inputs.build)]

    @cached_property
    def defs(self) -> list[Def]:
        found: dict[Planned, Def] = {}
        for build in self.builds:
            for planned in build.registered:
                if isinstance(planned.declaration, DefDecl) and planned not in found:
                    operator = build.dispatcher.find(planned.operator or "")
                    if operator and operator.schema:
                        found[planned] = Def(planned, planned.declaration, operator.name, operator.schema)
        return list(found.values())

    @cached_property
    def first_defs(self) -> list[Def]:
        """One def for each operator whose kernels the inputs should show: what it lacks, it lacks once."""
        return [group[0] for name, group in self._defs_by_name.items() if not self.is_generated(name)]

    @cached_property
    def impls(self) -> list[Impl]:
        """The kernels that a user wrote and some build accepts."""
        accepted = {planned for build in self.builds for planned in build.registered}
        return [
            each
            for each in self._all_impls.values()
            if each.planned in accepted and not each.declaration.implicit
        ]

    @cached_property
    def fallback_keys(self) -> set[str]:
        """Where the inputs register a fallback."""
        plan = (
            planned for planned in self.inputs.build.plan if isinstance(planned.declaration, FallbackDecl)
        )
        return {
            key
            for planned in plan
            if planned.key in self.keys.enum_order
            for key in self.keys.expand(planned.key)
        }

    @cached_property
    def previous(self) -> "LintContext | None":
        return LintContext(LintInputs(self.inputs.previous)) if self.inputs.previous else None

    def is_generated(self, name: str) -> bool:
        """Whether it is ATen's by a codegen file, from which PyTorch generates more kernels than it lists."""
        defs = self.defs_of(name) if name.startswith("aten::") else ()
        return any(each.declaration.on_repeat == "compare" for each in defs)

    def defs_of(self, name: str) -> list[Def]:
        return self._defs_by_name.get(name, [])

    def impls_of(self, name: str) -> list[Impl]:
        """Every kernel that may be for this operator, also refused and implicit ones."""
        is_open = any(each.declaration.library.placeholder for each in self.defs_of(name))
        strays = self._strays[is_open].get(_local(name), ())
        return [*self._impls_by_name.get(name, ()), *(each for each in strays if each.name != name)]

    def keys_of(self, name: str) -> set[str]:
        """The keys at which the user gives this operator a kernel, in any build."""
        return {each.key for each in self.impls_of(name) if not each.declaration.implicit}

    def schemas_for(self, impl: Impl) -> list[CandidateSchema]:
        """The schemas that a kernel can meet. A def in its own file is the one that it is meant for."""
        defs = self.defs_of(impl.name) or self._open_defs_by_local_name.get(_local(impl.name), [])
        defs = [each for each in defs if impl.planned.coexists_with(each.planned)]
        defs = [each for each in defs if each.planned is impl.planned.owner] or defs
        defs = [each for each in defs if each.planned.file is impl.planned.file] or defs
        if defs or impl.name in self.inventory.defs:
            return [CandidateSchema(each.schema, each.declaration.origin.location) for each in defs]
        operator = self.inputs.build.dispatcher.find(impl.name)
        if operator and operator.definition and operator.schema:
            return [CandidateSchema(operator.schema, operator.definition.origin.location)]
        return []

    def operators(self) -> Iterator[Operator]:
        """The entries to which the inputs add a kernel, build by build."""
        for build in self.builds:
            for name in dict.fromkeys(planned.operator for planned in build.registered if planned.key):
                if (operator := build.dispatcher.find(name or "")) and not self.is_generated(operator.name):
                    yield operator

    def impl_behind(self, operator: Operator, registered: Registered) -> Impl | None:
        """None for one of the base's kernels."""
        return self._impls_by_origin.get((operator.name, registered.key, id(registered.origin)))

    def is_device(self, key: str) -> bool:
        """Whether a kernel at this key computes on real data."""
        return key != names.META and self.keys.is_backend(key)

    def serves(self, keys: set[str], wanted: str) -> bool:
        """Whether kernels at these keys fill every slot that `wanted` stands for."""
        slots = self.keys.aliases.get(wanted, (wanted,))
        return wanted in keys or all(
            slot in keys or any(self.keys.in_alias(slot, key) for key in keys) for slot in slots
        )

    @cached_property
    def _all_impls(self) -> dict[Planned, Impl]:
        return {
            planned: Impl(planned, planned.declaration, planned.operator, planned.key)
            for planned in self.inputs.build.plan
            if isinstance(planned.declaration, ImplDecl) and planned.operator and planned.key
        }

    @cached_property
    def _impls_by_origin(self) -> dict[tuple[str, str, int], Impl]:
        return {(each.name, each.key, id(each.declaration.origin)): each for each in self._all_impls.values()}

    @cached_property
    def _impls_by_name(self) -> dict[str, list[Impl]]:
        return _grouped(self._all_impls.values(), str)

    @cached_property
    def _strays(self) -> dict[bool, dict[str, list[Impl]]]:
        """The kernels without a def, by local name, that may be for a def with or without a placeholder."""
        strays = [each for each in self._all_impls.values() if each.name not in self.inventory.defs]
        under_placeholder = (each for each in strays if each.declaration.library.placeholder)
        return {True: _grouped(strays, _local), False: _grouped(under_placeholder, _local)}

    @cached_property
    def _defs_by_name(self) -> dict[str, list[Def]]:
        return _grouped(self.defs, str)

    @cached_property
    def _open_defs_by_local_name(self) -> dict[str, list[Def]]:
        return _grouped((each for each in self.defs if each.declaration.library.placeholder), _local)


_Named = TypeVar("_Named", Def, Impl)


def _grouped(items: Iterable[_Named], key: Callable[[str], str]) -> dict[str, list[_Named]]:
    groups: dict[str, list[_Named]] = {}
    for each in items:
        groups.setdefault(key(each.name), []).append(each)
    return groups


def _local(name: str) -> str:
    return name.partition("::")[2]
