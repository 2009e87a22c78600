"""One loaded build as plain declarations that load to the same dumps, and what those cannot say."""

from collections.abc import Iterator

from msgspec.structs import replace

from opreg.diagnostics import Location, Origin, counted
from opreg.keys import names
from opreg.loader.result import Loaded
from opreg.loader.steps import Step
from opreg.model.declarations import ClassDecl, Declaration, DefDecl, FallbackDecl, ImplDecl, LibraryDecl


def flattened(loaded: Loaded, *, printed: bool) -> Iterator[Declaration]:
    """`printed` gives each schema as PyTorch prints it, which a snapshot needs."""
    for name in sorted(loaded.dispatcher.classes - loaded.dispatcher.base.contents.classes):
        namespace, _, local = name.partition(".")
        if local:
            yield ClassDecl(namespace=namespace, name=local, origin=Origin(Location("")))
    # An inferred schema can hold types that no written one may, so such a def keeps its kernel.
    inferring = {
        step.def_step: step for step in loaded.registered if not printed and _is_inferred(step.def_step)
    }
    for step in loaded.registered:
        match declaration := step.declaration:
            case DefDecl() if step in inferring and isinstance(
                kernel := inferring[step].declaration, ImplDecl
            ):
                yield replace(declaration, impl=_plain_impl(loaded, kernel, inferring[step]))
            case ImplDecl() if step.def_step in inferring:
                pass
            case LibraryDecl(kind="DEF"):
                yield declaration
            case DefDecl():
                yield _plain_def(loaded, declaration, step, printed)
            case ImplDecl():
                yield _plain_impl(loaded, declaration, step)
            case FallbackDecl():
                yield replace(declaration, library=replace(declaration.library, key=step.key), key=None)


def losses(loaded: Loaded) -> Iterator[str]:
    """What the declarations leave out, each as a phrase."""
    operators = [loaded.dispatcher.operator(name) for name in loaded.dispatcher.changed_names()]
    conditional = [step for step in loaded.registered if step.declaration.condition and step.operator]
    errors = [each for each in loaded.diagnostics if each.severity == "error"]
    for items, noun, plural, rest in (
        (errors, "entry", "entries", "with errors (`opreg load` lists them)"),
        ([step for step in loaded.set_aside if step.operator], "registration", None, "of other builds"),
        (loaded.scope.not_read, "place", None, "that could not be read (`opreg load --not-read` lists them)"),
        (conditional, "condition", None, "(`#if` arms and branches) under which registrations stand"),
        ([each for each in operators if each.state.order_dependent], "flag", None, "of unknown file order"),
    ):
        if items:
            yield f"{counted(len(items), noun, plural)} {rest}"


def _is_inferred(step: Step | None) -> bool:
    return step is not None and isinstance(step.declaration, DefDecl) and "(" not in step.declaration.schema


def _plain_def(loaded: Loaded, declaration: DefDecl, step: Step, printed: bool) -> DefDecl:
    definition = loaded.dispatcher.operator(step.operator or "").definition
    assert definition is not None
    schema = definition.schema.partition("::")[2] if printed or not definition.written else definition.written
    analysis = None if definition.alias_analysis == "FROM_SCHEMA" else definition.alias_analysis
    return replace(declaration, schema=schema, alias_analysis=analysis, impl=None)


def _plain_impl(loaded: Loaded, declaration: ImplDecl, step: Step) -> ImplDecl:
    operator = loaded.dispatcher.operator(step.operator or "")
    stack = operator.state.kernels[step.key or ""]
    registered = next(each for each in stack if each.origin is declaration.origin)
    # In a registry a fake is checked against the def, which the sources may not hold.
    can_be_fake = operator.definition is not None and names.COMPOSITE_IMPLICIT not in operator.state.kernels
    key = None if registered.keyless else registered.key
    base = loaded.dispatcher.base.contents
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
