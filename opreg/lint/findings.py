"""The kinds of finding that several rules make."""

from collections.abc import Callable, Iterator

from opreg.diagnostics import Related
from opreg.lint.context import CandidateSchema, Def, LintContext
from opreg.loader.doubts import MEETS_THIS_DEF
from opreg.loader.planning import PlannedForOperator, PlannedImpl
from opreg.loader.positions import argument_at
from opreg.loader.reporting import at
from opreg.model.assumptions import Assumption
from opreg.model.findings import Finding

__all__ = ["REPLACES_BY_MISTAKE", "against_schemas", "at", "at_argument", "lacking", "sides"]

REPLACES_BY_MISTAKE = Assumption("unintended", "Replacing it only under a condition is a mistake.")


def at_argument(definition: Def, index: int, message: str, help: str) -> Finding:
    name = definition.schema.arguments[index].name
    return at(
        definition.planned, message, help, location=argument_at(definition.planned, index), argument=name
    )


def lacking(context: LintContext, planned: PlannedForOperator, message: str, help: str) -> Iterator[Finding]:
    """That an operator lacks a kernel, which holds only if all that could supply it was seen."""
    inventory = context.inventory
    if planned.name.namespace not in inventory.external and not inventory.unread.is_at(
        planned.location, "kernels"
    ):
        yield at(planned, message, help).assuming(inventory.unread.doubt(planned.name, "kernels"))


def against_schemas(
    context: LintContext,
    impl: PlannedImpl,
    judge: Callable[[PlannedImpl, CandidateSchema], Iterator[Finding]],
) -> Iterator[Finding]:
    """A kernel's faults. If it fits another def of its operator, it may be meant for that one alone."""
    verdicts = [list(judge(impl, candidate)) for candidate in context.schemas_for(impl)]
    failed = [findings for findings in verdicts if findings]
    if failed and len(failed) == len(verdicts):
        yield from max(failed, key=lambda findings: all(each.assumptions for each in findings))
    elif failed:
        yield from (each.assuming(MEETS_THIS_DEF) for each in failed[0])


def sides(impl: PlannedImpl, candidate: CandidateSchema) -> list[Related]:
    """Where the schema and the function of a kernel are."""
    function = impl.declaration.function
    return [
        Related(candidate.location, "the schema"),
        *([Related(function.location, "the function")] if function else []),
    ]
