"""What an operator's kernels do to its arguments, with the calls between operators followed."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location, Related
from opreg.keys import names
from opreg.lint.context import COMPOSITES, CandidateSchema, LintContext
from opreg.loader import PlannedImpl
from opreg.model.assumptions import Assumption
from opreg.model.bodies import ArgumentEffect, Body, Chain, Handover, KernelFunction, Verdict
from opreg.schema import Argument, OperatorName, Schema

_MOST_HANDOVERS = 8
"""Through how many operators an argument is followed."""
_STRONGEST_FIRST: tuple[Verdict, ...] = ("written", "escapes", "unknown", "read")


class KernelBody(Struct, frozen=True):
    impl: PlannedImpl
    body: Body
    """Its `definition` is the function that has the body."""


class OperatorBodies(Struct, frozen=True):
    kernels: tuple[KernelBody, ...]
    """Those that the inputs register, in any build."""
    effects: dict[str, ArgumentEffect]
    """By the name of each argument that holds tensors: the strongest effect of any kernel but the fake."""


def kernel_functions(context: LintContext) -> list[KernelFunction]:
    """All whose bodies a rule may ask for."""
    pairs = ((impl, candidate) for impl in context.impls for candidate in context.schemas_for(impl))
    return list(dict.fromkeys(filter(None, (context.function_of(*pair) for pair in pairs))))


def links_of(chain: Chain) -> Iterator[Assumption]:
    return (Assumption("flow", text) for text in chain.assumptions)


def strongest(index: int, effects: Iterable[ArgumentEffect]) -> ArgumentEffect:
    def rank(effect: ArgumentEffect) -> tuple[int, ...]:
        chain = effect.chain or Chain(())
        return _STRONGEST_FIRST.index(effect.verdict), len(chain.assumptions), len(chain.steps)

    return min(effects, key=rank, default=ArgumentEffect(index, "unknown"))


class KernelBodies:
    """Each kernel's effect on each argument, including that of the inputs' operators which it calls."""

    def __init__(self, context: LintContext) -> None:
        self._context = context
        self._accepted = set(context.impls)
        self._effects: dict[tuple[PlannedImpl, Location, int], ArgumentEffect] = {}
        self._depth = 0

    def effect(self, impl: PlannedImpl, candidate: CandidateSchema, index: int) -> ArgumentEffect:
        """What the kernel does to an argument, itself or through the operators to which it passes it."""
        key = impl, candidate.location, index
        own = self._context.body(impl, candidate).effect_on(index)
        if own.handovers and key not in self._effects:
            self._effects[key] = replace(own, handovers=())  # For an operator that calls itself.
            self._depth += 1
            best = strongest(index, [own, *(self._handed(impl, index, each) for each in own.handovers)])
            self._depth -= 1
            self._effects[key] = replace(own, verdict=best.verdict, chain=best.chain, handovers=())
        return self._effects.get(key, own)

    def kernels_of(self, name: OperatorName) -> Iterator[tuple[PlannedImpl, CandidateSchema]]:
        """Each with every schema that it can meet."""
        for impl in filter(self._accepted.__contains__, self._context.inventory.impls_for(name)):
            yield from ((impl, candidate) for candidate in self._context.schemas_for(impl))

    def computing(self, name: OperatorName) -> list[tuple[PlannedImpl, CandidateSchema]]:
        """The kernels at backend and composite keys, else those of layers such as Autograd."""
        keys = self._context.keys
        kernels = [
            (impl, candidate)
            for impl, candidate in self.kernels_of(name)
            if impl.key != names.META and not impl.declaration.kernel.is_fallthrough
        ]
        ends = [each for each in kernels if keys.is_backend(each[0].key) or each[0].key in COMPOSITES]
        return ends or kernels

    def of_operator(self, name: OperatorName) -> OperatorBodies:
        bodies = {impl: self._context.body(impl, candidate) for impl, candidate in self.kernels_of(name)}
        found: dict[str, list[ArgumentEffect]] = {}
        for definition in self._context.defs_of(name):
            found |= {each.name: [] for each in definition.schema.arguments if each.type.mentions_tensor}
        for impl, candidate in self.computing(name):
            for index, argument in tensors_of(candidate.schema):
                found.setdefault(argument.name, []).append(self.effect(impl, candidate, index))
        return OperatorBodies(
            tuple(KernelBody(*each) for each in bodies.items()),
            {argument: strongest(0, effects) for argument, effects in found.items()},
        )

    def _handed(self, caller: PlannedImpl, index: int, handover: Handover) -> ArgumentEffect:
        """Where the call may mean several operators, or the argument several parameters, they must agree."""
        name = OperatorName.split(handover.operator)
        wanted = replace(name, overload="") if name.overload == "default" else name
        defs = self._context.inventory.defs_for(wanted, any_overload=not name.overload)
        callees = dict.fromkeys(each.name for each in defs) if self._depth <= _MOST_HANDOVERS else {}
        effects = [self._in_callee(caller, index, handover, each) for each in callees]
        if effects and len({each.verdict for each in effects}) == 1:
            return effects[0]
        return ArgumentEffect(index, "escapes", handover.chain)

    def _in_callee(
        self, caller: PlannedImpl, index: int, handover: Handover, name: OperatorName
    ) -> ArgumentEffect:
        kernels = self.computing(name)
        kernels = [each for each in kernels if each[0].key == caller.key] or kernels
        effects = []
        for impl, candidate in kernels:
            if (position := _position_of(handover.parameter, candidate.schema)) is not None:
                effect = self.effect(impl, candidate, position)
                chain = effect.chain and _continued(handover, candidate.schema, position, effect.chain)
                effects.append(ArgumentEffect(index, effect.verdict, chain))
        best = strongest(index, effects)
        if best.verdict == "written":
            return best
        for definition in self._context.defs_of(name):
            position = _position_of(handover.parameter, definition.schema)
            if position is not None and (argument := definition.schema.arguments[position]).is_written:
                # Schemas are often marked too freely, so a mark counts only where the body says nothing.
                if best.verdict == "read" or definition.planned.declaration.marks_all:
                    break
                step = Related(definition.planned.location, f"{name} marks {argument.name} as mutated")
                assumption = f"{name} writes to {argument.name}, as its schema says."
                chain = Chain((*handover.chain.steps, step), (*handover.chain.assumptions, assumption))
                return ArgumentEffect(index, "written", chain)
        else:
            if best.verdict == "read":
                return best
        return ArgumentEffect(index, "escapes", handover.chain)


def tensors_of(schema: Schema) -> list[tuple[int, Argument]]:
    return [(index, each) for index, each in enumerate(schema.arguments) if each.type.mentions_tensor]


def _position_of(parameter: int | str, schema: Schema) -> int | None:
    return next((n for n, each in enumerate(schema.arguments) if parameter in (n, each.name)), None)


def _continued(handover: Handover, callee: Schema, position: int, rest: Chain) -> Chain:
    """Joins the caller's chain to the callee's. If the callee takes a flag, this call may avoid the write."""
    others: Sequence[Argument] = [each for n, each in enumerate(callee.arguments) if n != position]
    has_flag = any(each.type.is_optional or each.type.kind in ("bool", "str") for each in others)
    assumption = [f"The other arguments of this call let {callee.name} get there."] * has_flag
    return Chain(
        (*handover.chain.steps, *rest.steps), (*handover.chain.assumptions, *assumption, *rest.assumptions)
    )
