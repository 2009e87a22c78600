"""What a rule yields, and the ways in which several rules qualify a fault."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location, Related, Severity
from opreg.lint.survey import Contract, Impl, Survey
from opreg.loader import Step
from opreg.loader.reporting import context_of
from opreg.loader.scope import FLOOD

_SHOWN = 3
"""How many more of a flood are named."""


class Fault(Struct, frozen=True):
    """A diagnostic, less the name of its rule."""

    location: Location
    operator: str | None
    message: str
    help: str
    related: tuple[Related, ...] = ()
    severity: Severity | None = None
    """None for the rule's usual one."""
    key: str | None = None
    """One statement can register at several keys. Faults that differ only in this are reported once."""


def at(step: Step, message: str, help: str, *related: Related, severity: Severity | None = None) -> Fault:
    """A fault at a statement."""
    location = step.declaration.origin.location
    others = tuple(each for each in (*related, *context_of(step)) if each.location != location)
    return Fault(location, step.operator, message, help, others, severity, step.key)


def lacking(survey: Survey, step: Step, message: str, help: str) -> Iterator[Fault]:
    """That an operator lacks something, which holds only if all that could supply it was seen."""
    namespace = (step.operator or "").partition("::")[0]
    if namespace not in survey.scope.external and not survey.scope.is_partly_read(step):
        yield unless_unread(survey, at(step, message, help))


def unless_unread(survey: Survey, fault: Fault) -> Fault:
    """The fault, as a note if unread code may prove it wrong. Without an operator, it is about a fallback."""
    unread = survey.scope.unread_for(fault.operator) if fault.operator else survey.scope.unread_in("_")
    if unread is None:
        return fault
    related = Related(unread.location, f"this was not read, and may supply it: {unread.reason}")
    return replace(fault, severity="note", related=(*fault.related, related))


def folded(faults: Iterable[Fault], what: str, help: str, flood: int = FLOOD) -> list[Fault]:
    """A flood as one note for each namespace. `what` completes "12 operators of acme ..."."""
    faults = list(faults)
    if len({each.operator for each in faults}) < flood:
        return faults
    summaries = []
    for namespace, group in by_namespace(faults).items():
        firsts: dict[str | None, Fault] = {}
        for each in sorted(group, key=lambda fault: fault.location):
            firsts.setdefault(each.operator, each)
        first, *others = firsts.values()
        message = f"{len(others) + 1:,} operators of {namespace} {what}, such as {first.operator}"
        related = tuple(Related(each.location, each.operator or "") for each in others[:_SHOWN])
        summary = Fault(first.location, None, message, help.format(namespace=namespace), related)
        summaries.append(replace(summary if others else first, severity="note"))
    return summaries


def by_namespace(faults: Iterable[Fault]) -> dict[str, list[Fault]]:
    groups: dict[str, list[Fault]] = {}
    for each in faults:
        groups.setdefault((each.operator or "").partition("::")[0], []).append(each)
    return groups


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
