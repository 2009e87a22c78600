"""One loaded build as plain declarations that load to the same dumps, and what those cannot say."""

from collections.abc import Iterator

from msgspec.structs import replace

from opreg.diagnostics import Location, Origin, counted
from opreg.keys import names
from opreg.loader.build import Build
from opreg.loader.planning import Planned
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, FallbackDecl, ImplDecl, LibraryDecl


def flattened(build: Build, *, printed: bool) -> Iterator[Declaration]:
    """`printed` gives each schema as PyTorch prints it, which a snapshot needs."""
    for name in sorted(build.dispatcher.classes - build.dispatcher.base.contents.classes):
        namespace, _, local = name.partition(".")
        if local:
            yield ClassDecl(namespace=namespace, name=local, origin=Origin(Location("")))
    # An inferred schema can hold types that no written one may, so such a def keeps its kernel.
    inferring = {
        planned.owner: planned for planned in build.registered if not printed and _is_inferred(planned.owner)
    }
    for planned in build.registered:
        match declaration := planned.declaration:
            case DefDecl() if planned in inferring and isinstance(
                kernel := inferring[planned].declaration, ImplDecl
            ):
                yield replace(declaration, impl=_plain_impl(build, kernel, inferring[planned]))
            case ImplDecl() if planned.owner in inferring:
                pass
            case LibraryDecl(kind="DEF"):
                yield declaration
            case DefDecl():
                yield _plain_def(build, declaration, planned, printed)
            case ImplDecl():
                yield _plain_impl(build, declaration, planned)
            case FallbackDecl():
                yield replace(declaration, library=replace(declaration.library, key=planned.key), key=None)


def losses(build: Build) -> Iterator[str]:
    """What the declarations leave out, each as a phrase."""
    operators = [build.dispatcher.operator(name) for name in build.dispatcher.changed_names()]
    conditional = [
        planned for planned in build.registered if planned.declaration.condition and planned.operator
    ]
    errors = [each for each in build.diagnostics if each.severity == "error"]
    for items, noun, plural, rest in (
        (errors, "entry", "entries", "with errors (`opreg load` lists them)"),
        (
            [planned for planned in build.set_aside if planned.operator],
            "registration",
            None,
            "of other builds",
        ),
        (
            build.inventory.not_read,
            "place",
            None,
            "that could not be read (`opreg load --not-read` lists them)",
        ),
        (conditional, "condition", None, "(`#if` arms and branches) under which registrations stand"),
        ([each for each in operators if each.state.order_dependent], "flag", None, "of unknown file order"),
    ):
        if items:
            yield f"{counted(len(items), noun, plural)} {rest}"


def _is_inferred(planned: Planned | None) -> bool:
    return (
        planned is not None
        and isinstance(planned.declaration, DefDecl)
        and "(" not in planned.declaration.schema
    )


def _plain_def(build: Build, declaration: DefDecl, planned: Planned, printed: bool) -> DefDecl:
    definition = build.dispatcher.operator(planned.operator or "").definition
    assert definition is not None
    schema = definition.schema.partition("::")[2] if printed or not definition.written else definition.written
    analysis = None if definition.alias_analysis == "FROM_SCHEMA" else definition.alias_analysis
    return replace(declaration, schema=schema, tags=definition.tags, alias_analysis=analysis, impl=None)


def _plain_impl(build: Build, declaration: ImplDecl, planned: Planned) -> ImplDecl:
    operator = build.dispatcher.operator(planned.operator or "")
    stack = operator.state.kernels[planned.key or ""]
    registered = next(each for each in stack if each.origin is declaration.origin)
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
        operator=operator.name.partition("::")[2],
        kernel=replace(registered.kernel, fake=registered.kernel.fake and can_be_fake),
        replaces=declaration.replaces and sum(each.builtin for each in stack) < len(in_base),
    )
