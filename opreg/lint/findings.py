"""What a rule yields, and the ways in which several rules qualify a fault."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location, Related, Severity
from opreg.lint.context import CandidateSchema, Impl, LintContext
from opreg.loader import Planned
from opreg.loader.inventory import FLOOD
from opreg.loader.reporting import background_of

_SHOWN = 3
"""How many more of a flood are named."""


class Finding(Struct, frozen=True):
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


def at(
    planned: Planned, message: str, help: str, *related: Related, severity: Severity | None = None
) -> Finding:
    """A fault at a statement."""
    location = planned.declaration.origin.location
    others = tuple(each for each in (*related, *background_of(planned)) if each.location != location)
    return Finding(location, planned.operator, message, help, others, severity, planned.key)


def lacking(context: LintContext, planned: Planned, message: str, help: str) -> Iterator[Finding]:
    """That an operator lacks something, which holds only if all that could supply it was seen."""
    namespace = (planned.operator or "").partition("::")[0]
    if namespace not in context.inventory.external and not context.inventory.is_partly_read(planned):
        yield unless_unread(context, at(planned, message, help))


def unless_unread(context: LintContext, finding: Finding) -> Finding:
    """The fault, as a note if unread code may prove it wrong. Without an operator, it is about a fallback."""
    unread = (
        context.inventory.unread_for(finding.operator)
        if finding.operator
        else context.inventory.unread_in("_")
    )
    if unread is None:
        return finding
    related = Related(unread.location, f"this was not read, and may supply it: {unread.reason}")
    return replace(finding, severity="note", related=(*finding.related, related))


def folded(findings: Iterable[Finding], what: str, help: str, flood: int = FLOOD) -> list[Finding]:
    """A flood as one note for each namespace. `what` completes "12 operators of acme ..."."""
    findings = list(findings)
    if len({each.operator for each in findings}) < flood:
        return findings
    summaries = []
    for namespace, group in by_namespace(findings).items():
        firsts: dict[str | None, Finding] = {}
        for each in sorted(group, key=lambda finding: finding.location):
            firsts.setdefault(each.operator, each)
        first, *others = firsts.values()
        message = f"{len(others) + 1:,} operators of {namespace} {what}, such as {first.operator}"
        related = tuple(Related(each.location, each.operator or "") for each in others[:_SHOWN])
        summary = Finding(first.location, None, message, help.format(namespace=namespace), related)
        summaries.append(replace(summary if others else first, severity="note"))
    return summaries


def by_namespace(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for each in findings:
        groups.setdefault((each.operator or "").partition("::")[0], []).append(each)
    return groups


def against_schemas(
    context: LintContext, impl: Impl, judge: Callable[[Impl, CandidateSchema], Finding | None]
) -> Iterator[Finding]:
    """A kernel's fault. If it fits another def of its operator, it may be meant for that one alone."""
    verdicts = [judge(impl, candidate) for candidate in context.schemas_for(impl)]
    findings = [each for each in verdicts if each]
    if findings and len(findings) == len(verdicts):
        yield next((each for each in findings if each.severity), findings[0])
    elif findings:
        help = f"it fits another def; if `targets` cannot keep it apart from this one, {findings[0].help}"
        yield replace(findings[0], severity="warning", help=help)


def sides(impl: Impl, candidate: CandidateSchema) -> list[Related]:
    """Where the schema and the function of a kernel are."""
    function = impl.declaration.function
    return [
        Related(candidate.location, "the schema"),
        *([Related(function.location, "the function")] if function else []),
    ]
