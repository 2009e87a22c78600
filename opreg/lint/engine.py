"""Gathers the findings of the loader and the rules, and adds the assumptions that any of them can have."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Diagnostic, RuleName, in_order
from opreg.dispatcher.base import spelled
from opreg.interruption import checkpoint
from opreg.lint.catalog import RULE_NAMES, spec_of
from opreg.lint.certainty import diagnostic_for, severity_of
from opreg.lint.context import LintContext
from opreg.lint.inputs import LintInputs
from opreg.lint.outside import Outside
from opreg.loader import Build, load_part
from opreg.model.assumptions import Assumption, assumption_about_release, assumption_about_running
from opreg.model.findings import Finding
from opreg.schema import OperatorName

_Statement = tuple[str, int, OperatorName | None]
_Found = list[tuple[RuleName, Finding]]


class Judged(Struct, frozen=True):
    """A finding, and the diagnostic with a severity that was made of it."""

    finding: Finding
    diagnostic: Diagnostic


def load_diagnostics(inputs: LintInputs) -> list[Diagnostic]:
    """What reading and loading the main build found, with the severities that `lint` gives it."""
    found = [(rule, each) for rule, findings in inputs.build.findings.items() for each in findings]
    return in_order(each.diagnostic for each in _judged(found, inputs))


def check(inputs: LintInputs, rules: Collection[str] | None = None) -> list[Diagnostic]:
    """The findings of these rules, or of the default ones, in every build: each once, by position."""
    return in_order(each.diagnostic for each in judge(LintContext(inputs), rules))


def check_operator(inputs: LintInputs, operator: str | None, rules: Collection[str]) -> list[Diagnostic]:
    """The same for an operator's overloads, without the cost of the others."""
    if operator is None:
        return check(inputs, rules)
    packet = OperatorName.split(operator).packet
    found = check(replace(inputs, build=load_part(inputs.build.inventory, [packet])), rules)
    return [each for each in found if each.operator and OperatorName.split(each.operator).packet == packet]


def judge(context: LintContext, rules: Collection[str] | None = None) -> list[Judged]:
    """The same, each with the finding that it comes from, and in no order."""
    names = [n for n in RULE_NAMES if (spec_of(n).group != "opt-in" if rules is None else n in rules)]
    return _judged(list(_findings(context, names)), context.inputs)


def _findings(context: LintContext, rules: Iterable[RuleName]) -> Iterator[tuple[RuleName, Finding]]:
    for rule in rules:
        checkpoint()
        checker = spec_of(rule).check
        findings = [
            *_refusals(context.builds, rule),
            *_each_once(context.findings_of(checker) if checker else ()),
        ]
        yield from ((rule, each) for each in findings if context.build.covers(each.operator))


def _each_once(findings: Iterable[Finding]) -> Iterable[Finding]:
    """One statement can register at several keys, and in several builds. The surest finding is kept."""
    kept: dict[object, Finding] = {}
    for each in findings:
        fault = each.statement, each.location, each.operator, each.argument, each.subject
        if fault not in kept or len(each.assumptions) < len(kept[fault].assumptions):
            kept[fault] = each
    return kept.values()


def _refusals(builds: Sequence[Build], rule: RuleName) -> Iterator[Finding]:
    """Where several builds refuse a statement, the first that is certain of it is reported, or the first."""
    chosen: dict[_Statement, list[Finding]] = {}
    for build in builds:
        groups: dict[_Statement, list[Finding]] = {}
        for each in build.findings.get(rule, ()):
            groups.setdefault(_statement(each), []).append(each)
        for statement, group in groups.items():
            if statement not in chosen or (chosen[statement][0].assumptions and not group[0].assumptions):
                chosen[statement] = group
    refusals = (each for group in chosen.values() for each in group)
    return _without_mirrors(refusals) if rule == "duplicate-library" else refusals


def _without_mirrors(refusals: Iterable[Finding]) -> Iterator[Finding]:
    """Two builds can meet the same two libraries in opposite orders."""
    seen = set()
    for each in refusals:
        places = each.location, *(other.location for other in each.related[:1])
        if (pair := frozenset((place.path, place.line) for place in places)) not in seen:
            seen.add(pair)
            yield each


def _judged(found: _Found, inputs: LintInputs) -> list[Judged]:
    outside, build = Outside(inputs), inputs.build
    found = [(rule, outside.allowed_for(each, spec_of(rule).misses)) for rule, each in found]
    found = [
        (r, each.assuming(assumption_about_release(each.condition)) if _may_vary(r, each, build) else each)
        for r, each in found
    ]
    found = [
        (r, each.assuming(assumption_about_running(each.condition)) if _is_error(r, each) else each)
        for r, each in found
    ]
    if not build.inventory.exact_base:
        found = _allowing_for_other_releases(found, inputs)
    release = _release_of(build)
    judged = (
        Judged(each, diagnostic_for(rule, spec_of(rule).severity, each, release)) for rule, each in found
    )
    # A file that is read for two targets has its faults twice.
    return list({each.diagnostic: each for each in judged}.values())


def _is_error(rule: RuleName, finding: Finding) -> bool:
    return severity_of(spec_of(rule).severity, finding.assumptions) == "error"


def _may_vary(rule: RuleName, finding: Finding, build: Build) -> bool:
    """Whether it is an error that another PyTorch release may not give."""
    spec, name = spec_of(rule), finding.operator
    is_pytorchs = name and name.namespace in build.inventory.base_namespaces and spec.group != "breaking"
    return _is_error(rule, finding) and bool(spec.varies_by_release or is_pytorchs)


def _allowing_for_other_releases(found: _Found, inputs: LintInputs) -> _Found:
    """An error is certain only if every PyTorch that the user may have gives one."""
    suspects = {index for index, (rule, each) in enumerate(found) if _may_vary(rule, each, inputs.build)}
    found = list(found)
    for base in inputs.other_bases() if suspects else ():
        other = load_part(inputs.build.inventory.on(base), {found[index][1].operator for index in suspects})
        rules = {found[index][0] for index in suspects} | other.findings.keys()
        again = _findings(LintContext(LintInputs(other, inputs.uses, bodies=inputs.bodies)), rules)
        errors = {_statement(each) for rule, each in again if _is_error(rule, each)}
        release = _release_of(other)
        assumption = Assumption(
            "release",
            f"The project does not run on PyTorch {release}, where this is no error.",
            f"if you use PyTorch {release}, name your version with `--torch`",
        )
        for index in [index for index in suspects if _statement(found[index][1]) not in errors]:
            found[index] = found[index][0], found[index][1].assuming(assumption)
            suspects.remove(index)
        if not suspects:
            break
    return found


def _release_of(build: Build) -> str:
    return spelled(build.dispatcher.base.release)


def _statement(finding: Finding) -> _Statement:
    place = finding.statement or finding.location
    return place.path, place.line, finding.operator
