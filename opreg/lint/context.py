"""The inputs' defs and kernels across every build, indexed for the rules."""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, lru_cache

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.dispatcher.operator import Operator
from opreg.dispatcher.records import Registered
from opreg.keys import names
from opreg.lint.inputs import LintInputs
from opreg.loader import Build, PlannedDef, PlannedFallback, PlannedImpl, other_builds
from opreg.model.bodies import Body, KernelFunction
from opreg.model.declarations import OperatorUse
from opreg.model.findings import Finding
from opreg.schema import OperatorName, Schema

COMPOSITES = frozenset(names.GENERAL_COMPOSITES)
EXPLICIT_COMPOSITES = COMPOSITES - {names.COMPOSITE_IMPLICIT}


class Def(Struct, frozen=True, eq=False):
    """A def that some build accepts."""

    planned: PlannedDef
    schema: Schema
    operator: Operator
    """As the first such build has it."""

    @property
    def name(self) -> OperatorName:
        return self.planned.name


class CandidateSchema(Struct, frozen=True, eq=False):
    """A schema that a kernel can be called through."""

    schema: Schema
    location: Location
    planned: PlannedDef | None = None
    """None for one of PyTorch's."""


class LintContext:
    """What a rule's `check` asks."""

    def __init__(self, inputs: LintInputs) -> None:
        self._inputs = inputs
        self.build = inputs.build
        self.inventory = inputs.build.inventory
        self.base = inputs.build.dispatcher.base
        self.keys = self.base.keys
        self._schemas: dict[PlannedImpl, list[CandidateSchema]] = {}
        self._keys: dict[OperatorName, frozenset[str]] = {}
        self._functions: dict[CandidateSchema, KernelFunction | None] = {}
        self._bodies: dict[CandidateSchema, Body] = {}
        self._of_build: dict[object, list[Finding]] = {}
        self._looked_beyond = False

    def given(self, inputs: LintInputs) -> "LintContext":
        """For other inputs with the same build. What it has worked out about that is shared."""
        other = copy.copy(self)
        other._inputs, other._bodies = inputs, {}
        for derived in ("_uses", "_previous"):
            vars(other).pop(derived, None)
        return other

    def findings_of(self, check: Callable[["LintContext"], Iterable[Finding]]) -> list[Finding]:
        """A rule that asks about nothing but the build runs once for it, whatever else is edited."""
        if check in self._of_build:
            return self._of_build[check]
        self._looked_beyond = False
        findings = list(check(self))
        if not self._looked_beyond:
            self._of_build[check] = findings
        return findings

    @property
    def inputs(self) -> LintInputs:
        self._looked_beyond = True
        return self._inputs

    @property
    def uses(self) -> dict[OperatorName, list[OperatorUse]]:
        """By the operator's name without its overload."""
        self._looked_beyond = True
        return self._uses

    @property
    def previous(self) -> "LintContext | None":
        self._looked_beyond = True
        return self._previous

    @cached_property
    def builds(self) -> list[Build]:
        return [self.build, *other_builds(self.build)]

    @cached_property
    def defs(self) -> list[Def]:
        return list(self._accepted_defs.values())

    @cached_property
    def first_defs(self) -> list[Def]:
        """One def for each operator whose kernels the inputs should hold, so that a lack is reported once."""
        firsts: dict[OperatorName, Def] = {}
        for each in self.defs:
            if not each.planned.is_for_edge_runtime:
                firsts.setdefault(each.name, each)
        return [each for each in firsts.values() if not self.is_generated(each.name)]

    @cached_property
    def impls(self) -> list[PlannedImpl]:
        """The kernels that a user wrote and some build accepts."""
        accepted = {planned for build in self.builds for planned in build.registered}
        return [
            each for each in self._impls_by_id.values() if each in accepted and not each.declaration.implicit
        ]

    @cached_property
    def written_impls(self) -> list[PlannedImpl]:
        """Also those that are refused or not loaded. What a rule asks of other operators comes from these."""
        impls = (each for group in self.inventory.impls.values() for each in group)
        return [each for each in impls if not each.declaration.implicit]

    @cached_property
    def fallback_keys(self) -> set[str]:
        """Where the inputs register a fallback."""
        keys = (each.key for each in self.inventory.plan if isinstance(each, PlannedFallback))
        return {slot for key in keys if key in self.keys.enum_order for slot in self.keys.expand(key)}

    def is_generated(self, name: OperatorName) -> bool:
        """Whether it is ATen's by a codegen file, from which PyTorch generates more kernels than it lists."""
        defs = self.defs_of(name) if name.namespace == "aten" else ()
        return any(each.planned.declaration.on_repeat == "compare" for each in defs)

    def defs_of(self, name: OperatorName) -> list[Def]:
        return self._accepted(self.inventory.defs.get(name, []))

    def keys_of(self, name: OperatorName) -> frozenset[str]:
        """The keys at which the user gives this operator a kernel, in any build."""
        if name not in self._keys:
            impls = self.inventory.impls_for(name)
            self._keys[name] = frozenset(each.key for each in impls if not each.declaration.implicit)
        return self._keys[name]

    def schemas_for(self, impl: PlannedImpl) -> list[CandidateSchema]:
        """The schemas that a kernel can meet. A def in its own file is the one that it is meant for."""
        if impl not in self._schemas:
            self._schemas[impl] = self._schemas_for(impl)
        return self._schemas[impl]

    def _schemas_for(self, impl: PlannedImpl) -> list[CandidateSchema]:
        defs = self._accepted(self.inventory.defs_for(impl.name))
        defs = [each for each in defs if impl.coexists_with(each.planned)]
        defs = [each for each in defs if each.planned is impl.owner] or defs
        defs = [each for each in defs if each.planned.file is impl.file] or defs
        if defs or impl.name in self.inventory.defs:
            return [CandidateSchema(each.schema, each.planned.location, each.planned) for each in defs]
        operator = self.build.dispatcher.find(str(impl.name))
        if operator and operator.definition and operator.schema:
            return [CandidateSchema(operator.schema, operator.definition.origin.location)]
        return []

    def function_of(self, impl: PlannedImpl, candidate: CandidateSchema) -> KernelFunction | None:
        """What to read for a kernel's body. `schemas_for` gives each kernel candidates of its own."""
        if candidate not in self._functions:
            self._functions[candidate] = _function_of(impl, candidate.schema)
        return self._functions[candidate]

    def body(self, impl: PlannedImpl, candidate: CandidateSchema) -> Body:
        self._looked_beyond = True
        if candidate not in self._bodies:
            function = self.function_of(impl, candidate)
            self._bodies[candidate] = self.inputs.bodies([function])[0] if function else Body()
        return self._bodies[candidate]

    def operators(self) -> Iterator[tuple[OperatorName, Operator]]:
        """The entries to which the inputs add a kernel, build by build."""
        for build in self.builds:
            for name in dict.fromkeys(
                each.name for each in build.registered if isinstance(each, PlannedImpl)
            ):
                if (operator := build.dispatcher.find(str(name))) and not self.is_generated(name):
                    yield name, operator

    def impl_behind(self, registered: Registered) -> PlannedImpl | None:
        """None for one of the base's kernels, and for one that PyTorch's dispatcher never holds."""
        impl = self._impls_by_id.get(registered.origin.id)
        return None if impl and impl.is_for_edge_runtime else impl

    def is_device(self, key: str) -> bool:
        """Whether a kernel at this key computes on real data."""
        return key != names.META and self.keys.is_backend(key)

    def serves(self, keys: Collection[str], wanted: str) -> bool:
        """Whether kernels at these keys fill every slot that `wanted` stands for."""
        slots = self.keys.aliases.get(wanted, (wanted,))
        return wanted in keys or all(
            slot in keys or any(self.keys.in_alias(slot, key) for key in keys) for slot in slots
        )

    def _accepted(self, defs: list[PlannedDef]) -> list[Def]:
        return [self._accepted_defs[each] for each in defs if each in self._accepted_defs]

    @cached_property
    def _uses(self) -> dict[OperatorName, list[OperatorUse]]:
        uses: dict[OperatorName, list[OperatorUse]] = {}
        for use in self.inputs.uses():
            uses.setdefault(OperatorName(use.namespace, use.name), []).append(use)
        return uses

    @cached_property
    def _previous(self) -> "LintContext | None":
        return LintContext(LintInputs(self.inputs.previous)) if self.inputs.previous else None

    @cached_property
    def _accepted_defs(self) -> dict[PlannedDef, Def]:
        found: dict[PlannedDef, Def] = {}
        for build in self.builds:
            for planned in build.registered:
                if isinstance(planned, PlannedDef) and planned not in found:
                    operator = build.dispatcher.find(str(planned.name))
                    if operator and operator.schema:
                        found[planned] = Def(planned, operator.schema, operator)
        return found

    @cached_property
    def _impls_by_id(self) -> dict[int, PlannedImpl]:
        return {each.id: each for each in self.build.plan if isinstance(each, PlannedImpl)}


def _function_of(impl: PlannedImpl, schema: Schema) -> KernelFunction | None:
    declaration = impl.declaration
    function, is_cpp = declaration.function, impl.dialect == "c++"
    if function is None or not (is_cpp or function.call or function.is_backward):
        return None
    if is_cpp:
        return KernelFunction(function.location, _printed(schema), declaration.kernel.name, impl.file.path)
    return KernelFunction(function.location, _printed(schema), call=function.call)


@lru_cache(maxsize=4096)  # An operator's kernels share a schema, and most outlast an edit.
def _printed(schema: Schema) -> str:
    return str(schema)
