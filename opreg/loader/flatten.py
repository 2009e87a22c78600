"""One loaded build as plain declarations that load to the same dumps, and what those cannot say."""

from collections.abc import Iterator

from msgspec.structs import replace

from opreg.diagnostics import Location, Origin, counted
from opreg.keys import names
from opreg.loader.build import Build
from opreg.loader.planning import Planned, PlannedDef, PlannedFallback, PlannedForOperator, PlannedImpl
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, ImplDecl, LibraryDecl


def flattened(build: Build, *, printed: bool) -> Iterator[Declaration]:
    """`printed` gives each schema as PyTorch prints it, which a snapshot needs."""
    for name in sorted(build.dispatcher.classes - build.dispatcher.base.contents.classes):
        namespace, _, local = name.partition(".")
        if local:
            yield ClassDecl(namespace=namespace, name=local, origin=Origin(Location("")))
    # An inferred schema can hold types that no written one may, so such a def keeps its kernel.
    inferring = {
        each.owner: each
        for each in build.registered
        if isinstance(each, PlannedImpl)
        and each.owner
        and not printed
        and "(" not in each.owner.declaration.schema
    }
    for planned in build.registered:
        match planned:
            case PlannedDef() if planned in inferring:
                yield replace(planned.declaration, impl=_plain_impl(build, inferring[planned]))
            case PlannedDef():
                yield _plain_def(build, planned, printed)
            case PlannedImpl() if planned.owner not in inferring:
                yield _plain_impl(build, planned)
            case PlannedFallback(declaration=declaration):
                yield replace(declaration, library=replace(declaration.library, key=planned.key), key=None)
            case Planned(declaration=LibraryDecl(kind="DEF")):
                yield planned.declaration


def losses(build: Build, errors: int) -> Iterator[str]:
    """What the declarations leave out, each as a phrase."""
    operators = (build.dispatcher.operator(name) for name in build.dispatcher.changed_names())
    alternatives = sum(isinstance(each, PlannedForOperator) for each in build.set_aside)
    conditional = sum(
        bool(e.declaration.condition) for e in build.registered if isinstance(e, PlannedForOperator)
    )
    not_read = len(build.inventory.not_read)
    for count, noun, plural, rest in (
        (errors, "entry", "entries", "with errors (`opreg load` lists them)"),
        (alternatives, "registration", None, "of other builds"),
        (not_read, "place", None, "that could not be read (`opreg load --not-read` lists them)"),
        (conditional, "condition", None, "(`#if` arms and branches) under which registrations stand"),
        (sum(bool(each.state.order_dependent) for each in operators), "flag", None, "of unknown file order"),
    ):
        if count:
            yield f"{counted(count, noun, plural)} {rest}"


def _plain_def(build: Build, planned: PlannedDef, printed: bool) -> DefDecl:
    definition = build.dispatcher.operator(str(planned.name)).definition
    assert definition is not None
    schema = definition.schema.partition("::")[2] if printed or not definition.written else definition.written
    analysis = None if definition.alias_analysis == "FROM_SCHEMA" else definition.alias_analysis
    return replace(
        planned.declaration, schema=schema, tags=definition.tags, alias_analysis=analysis, impl=None
    )


def _plain_impl(build: Build, planned: PlannedImpl) -> ImplDecl:
    declaration = planned.declaration
    operator = build.dispatcher.operator(str(planned.name))
    stack = operator.state.kernels[planned.key]
    registered = next(each for each in stack if each.origin.id == planned.id)
    # In a registry a fake is checked against the def, which the sources may not hold.
    can_be_fake = operator.definition is not None and names.COMPOSITE_IMPLICIT not in operator.state.kernels
    key = None if registered.keyless else registered.key
    base = build.dispatcher.base.contents
    in_base = (
        base.operator(operator.name).kernels.get(registered.key, ())
        if operator.name in base.operators
        else ()
    )
    return replace(
        declaration,
        library=replace(declaration.library, key=key if declaration.library.key else None),
        key=None if declaration.library.key else key,
        operator=planned.name.local,
        kernel=replace(registered.kernel, fake=registered.kernel.fake and can_be_fake),
        replaces=declaration.replaces and sum(each.builtin for each in stack) < len(in_base),
    )
