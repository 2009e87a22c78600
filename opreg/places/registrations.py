"""An operator's defs and kernels in the inputs, and what those do to its arguments."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from opreg.lint.bodies import KernelBodies, OperatorBodies
from opreg.lint.context import LintContext
from opreg.lint.findings import argument_title
from opreg.loader import PlannedDef, PlannedImpl
from opreg.loader.planning import LEADING_NAME
from opreg.model.bodies import Body
from opreg.places.records import ArgumentPlace, DefPlace, KernelPlace, OperatorPlaces, PythonReference
from opreg.places.uses import may_bind_name
from opreg.schema import OperatorName

_Place = TypeVar("_Place", DefPlace, KernelPlace)


def registrations_of(context: LintContext, bodies: KernelBodies, name: OperatorName) -> OperatorPlaces:
    """Also those that PyTorch would refuse: they are places to look at all the same."""
    inventory, read = context.inventory, bodies.of_operator(name)
    by_impl = {each.impl: each.body for each in read.kernels}
    impls = (each for each in inventory.impls_for(name) if not each.declaration.implicit)
    return OperatorPlaces(
        str(name),
        _each_once(_def_place(context, each) for each in inventory.defs_for(name)),
        _each_once(_kernel_place(each, by_impl.get(each, Body())) for each in impls),
        tuple(_arguments(context, name, read)),
    )


def argument_titles(context: LintContext) -> dict[str, dict[str, str]]:
    """For each operator with an inferred schema, its arguments' names as findings give them."""
    return {str(name): titles for name in context.inventory.defs if (titles := _titles(context, name))}


def _titles(context: LintContext, name: OperatorName) -> dict[str, str]:
    titles: dict[str, str] = {}
    for impl in context.inventory.impls_for(name):
        for candidate in context.schemas_for(impl):
            for index, argument in enumerate(candidate.schema.arguments):
                if (title := argument_title(impl, candidate, index)) != argument.name:
                    titles.setdefault(argument.name, title)
    return titles


def _def_place(context: LintContext, planned: PlannedDef) -> DefPlace:
    text = planned.declaration.schema
    if "(" in text:
        written = LEADING_NAME.match(text)
        schema = f"{planned.name}{' '.join(text[written.end() if written else 0 :].split())}"
    else:
        inferred = (str(each.schema) for each in context.defs_of(planned.name) if each.planned is planned)
        schema = next(inferred, str(planned.name))
    return DefPlace(planned.location, schema, planned.file.target_names, may_bind_name=may_bind_name(planned))


def _kernel_place(impl: PlannedImpl, body: Body) -> KernelPlace:
    kernel, function = impl.declaration.kernel, impl.declaration.function
    name = "fallthrough" if kernel.is_fallthrough else kernel.name or kernel.python
    definition = body.definition or (function.location if function else None)
    python = PythonReference(kernel.python, kernel.python_root or ".") if kernel.python else None
    return KernelPlace(
        impl.key, impl.location, name, definition, kernel.fake, impl.file.target_names, python=python
    )


def _each_once(places: Iterable[_Place]) -> tuple[_Place, ...]:
    """A file is read once for each of its targets."""
    targets: dict[_Place, dict[str, None]] = {}
    for each in places:
        targets.setdefault(replace(each, targets=()), {}).update(dict.fromkeys(each.targets))
    merged = (replace(each, targets=tuple(names)) for each, names in targets.items())
    return tuple(sorted(merged, key=lambda each: each.location))


def _arguments(context: LintContext, name: OperatorName, read: OperatorBodies) -> Iterator[ArgumentPlace]:
    schemas = [each.schema for each in context.defs_of(name)]
    schemas = schemas or [each.schema for kernel in read.kernels for each in context.schemas_for(kernel.impl)]
    unmarked = {each.name for schema in schemas for each in schema.arguments if not each.is_written}
    titles = _titles(context, name)
    for argument, effect in read.effects.items():
        chain = effect.chain if effect.verdict in ("written", "escapes") else None
        yield ArgumentPlace(
            argument,
            titles.get(argument, argument),
            effect.verdict,
            argument not in unmarked,
            chain.steps[-1].location if chain and chain.steps else None,
            chain.assumptions if chain else (),
        )
