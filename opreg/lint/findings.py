"""The kinds of finding that several rules make."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from opreg.diagnostics import Location, Related, RuleName
from opreg.keys import names
from opreg.lint.bodies import links_of
from opreg.lint.context import CandidateSchema, Def, LintContext
from opreg.loader.assumptions import MEETS_THIS_DEF
from opreg.loader.planning import PlannedForOperator, PlannedImpl
from opreg.loader.positions import argument_at, parameter_at
from opreg.loader.reporting import at
from opreg.model.assumptions import Assumption
from opreg.model.bodies import Chain
from opreg.model.findings import Finding

__all__ = [
    "REPLACES_BY_MISTAKE",
    "about_argument",
    "against_schemas",
    "argument_title",
    "at",
    "at_argument",
    "kernel_title",
    "lacking",
    "one_for_each_argument",
    "sides",
]

REPLACES_BY_MISTAKE = Assumption("unintended", "Replacing it only under a condition is a mistake.")


def at_argument(definition: Def, index: int, message: str, help: str) -> Finding:
    name = definition.schema.arguments[index].name
    return at(
        definition.planned, message, help, location=argument_at(definition.planned, index), argument=name
    )


def about_argument(
    impl: PlannedImpl,
    candidate: CandidateSchema,
    index: int,
    chain: Chain,
    message: str,
    help: str,
    replaces: Iterable[tuple[RuleName, Location]],
) -> Finding:
    """What a kernel does to an argument. It stands in the schema, unless that is PyTorch's."""
    name = candidate.schema.arguments[index].name
    if candidate.planned:
        where = argument_at(candidate.planned, index)
        finding = at(candidate.planned, message, help, location=where, argument=name)
    else:
        finding = at(impl, message, help, location=parameter_at(impl, index), argument=name)
    return replace(
        finding,
        related=chain.steps,
        assumptions=tuple(links_of(chain)),
        condition=(*finding.condition, *impl.declaration.condition),
        subject=None,
        replaces=tuple(replaces),
    )


def argument_title(impl: PlannedImpl, candidate: CandidateSchema, index: int) -> str:
    """An inferred schema only numbers its arguments, so the C++ parameter's name comes first."""
    name, function = candidate.schema.arguments[index].name, impl.declaration.function
    written = function.parameter_names[index : index + 1] if function and name == f"_{index}" else ()
    return f"{written[0]} ({name})" if written and written[0] not in ("", name) else name


def kernel_title(context: LintContext, impl: PlannedImpl) -> str:
    """Without the key if the function is registered at several, as when the platform chooses it."""
    function = impl.declaration.function
    others = (
        each for each in context.inventory.impls_for(impl.name) if each.key not in (impl.key, names.META)
    )
    is_shared = impl.key != names.META and any(each.declaration.function == function for each in others)
    return f"the kernel of {impl.name}" if is_shared else impl.title


def one_for_each_argument(findings: Iterable[Finding]) -> Iterator[Finding]:
    """For each argument, the finding with the fewest assumptions. Accepting any of the others accepts it."""
    groups: dict[object, list[Finding]] = {}
    for each in findings:
        groups.setdefault((each.statement, each.operator, each.argument), []).append(each)
    for group in groups.values():
        replaces = tuple(dict.fromkeys(place for each in group for place in each.replaces))
        yield replace(min(group, key=lambda each: len(each.assumptions)), replaces=replaces)


def lacking(context: LintContext, planned: PlannedForOperator, message: str, help: str) -> Iterator[Finding]:
    """That an operator lacks a kernel, which holds only if all that could supply it was seen."""
    inventory = context.inventory
    if planned.name.namespace not in inventory.external and not inventory.unread.is_at(
        planned.location, "kernels"
    ):
        yield at(planned, message, help).assuming(
            inventory.unread.assumption_about(planned.name, "kernels", planned.file.path)
        )


def against_schemas(
    context: LintContext,
    impl: PlannedImpl,
    judge: Callable[[PlannedImpl, CandidateSchema], Iterator[Finding]],
) -> Iterator[Finding]:
    """A kernel's faults. If it fits another def of its operator, it may be meant for that one alone."""
    candidates = context.schemas_for(impl)
    verdicts = [list(judge(impl, candidate)) for candidate in candidates]
    failed = [findings for findings in verdicts if findings]
    if failed and len(failed) == len(verdicts):
        yield from max(failed, key=lambda findings: all(each.assumptions for each in findings))
    # Under placeholder namespaces the defs can be of unrelated libraries.
    elif failed and len({each.schema.name for each in candidates}) == 1:
        yield from (each.assuming(MEETS_THIS_DEF) for each in failed[0])


def sides(impl: PlannedImpl, candidate: CandidateSchema) -> list[Related]:
    """Where the schema and the function of a kernel are."""
    function = impl.declaration.function
    return [
        Related(candidate.location, "the schema"),
        *([Related(function.location, "the function")] if function else []),
    ]
