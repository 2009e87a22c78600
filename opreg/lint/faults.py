"""What a rule yields, and the ways in which several rules qualify a fault."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location, Related, Severity, counted
from opreg.lint.survey import Contract, Impl, Survey
from opreg.loader import Step
from opreg.loader.reporting import context_of

FLOOD = 5
"""So many findings of one kind in one namespace are more likely one cause, such as absent sources."""


class Fault(Struct, frozen=True):
    """A diagnostic, less the name of its rule."""

    location: Location
    operator: str | None
    message: str
    help: str
    related: tuple[Related, ...] = ()
    severity: Severity | None = None
    """None for the rule's usual one."""


def at(step: Step, message: str, help: str, *related: Related, severity: Severity | None = None) -> Fault:
    """A fault at a statement."""
    location = step.declaration.origin.location
    others = tuple(each for each in (*related, *context_of(step)) if each.location != location)
    return Fault(location, step.operator, message, help, others, severity)


def lacking(survey: Survey, step: Step, message: str, help: str) -> Iterator[Fault]:
    """That an operator lacks something, which holds only if all that could supply it was seen."""
    namespace = (step.operator or "").partition("::")[0]
    if namespace not in survey.scope.external:
        yield unless_unread(survey, namespace, at(step, message, help))


def unless_unread(survey: Survey, namespace: str, fault: Fault) -> Fault:
    """The fault as it is, or as a note if code that was not read may prove it wrong."""
    unread = survey.scope.unread_in(namespace)
    if unread is None:
        return fault
    related = Related(unread.location, f"this was not read, and may supply it: {unread.reason}")
    return replace(fault, severity="note", related=(*fault.related, related))


def folded(faults: Iterable[Fault], what: str, help: str) -> Iterator[Fault]:
    """One note in place of a flood in a namespace. `what` completes "12 operators of acme ..."."""
    by_namespace: dict[str, list[Fault]] = {}
    for each in faults:
        by_namespace.setdefault((each.operator or "").partition("::")[0], []).append(each)
    for namespace, group in by_namespace.items():
        operators = {each.operator for each in group}
        if len(operators) < FLOOD:
            yield from group
            continue
        first, *others = sorted(group, key=lambda each: each.location)
        message = f"{counted(len(operators), 'operator')} of {namespace} {what}, such as {first.operator}"
        related = tuple(Related(each.location, each.operator or "") for each in others[:FLOOD])
        yield Fault(first.location, None, message, help.format(namespace=namespace), related, "note")


def against_schemas(
    survey: Survey, impl: Impl, judge: Callable[[Impl, Contract], Fault | None]
) -> Iterator[Fault]:
    """A kernel's fault. If it fits another def of its operator, it may be meant for that one alone."""
    verdicts = [judge(impl, contract) for contract in survey.contracts_of(impl)]
    faults = [each for each in verdicts if each]
    if faults and len(faults) == len(verdicts):
        yield next((each for each in faults if each.severity), faults[0])
    elif faults:
        help = f"it fits another def; if `targets` cannot keep it apart from this one, {faults[0].help}"
        yield replace(faults[0], severity="warning", help=help)


def sides(impl: Impl, contract: Contract) -> list[Related]:
    """Where the schema and the function of a kernel are."""
    function = impl.declaration.function
    return [
        Related(contract.location, "the schema"),
        *([Related(function.location, "the function")] if function else []),
    ]
