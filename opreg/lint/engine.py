"""Runs the rules."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from opreg.diagnostics import Diagnostic, in_order
from opreg.lint.catalog import all_rules, rule_modules
from opreg.lint.evidence import Evidence
from opreg.lint.survey import Survey
from opreg.loader import Loaded

_Statement = tuple[str, int, str | None]


def check(evidence: Evidence, rules: Collection[str] | None = None) -> list[Diagnostic]:
    """The findings of these rules, or of the default ones, in every build: each once, by position."""
    if rules is None:
        rules = {rule.name for rule in all_rules().values() if rule.is_default}
    found = in_order(_findings(evidence, rules))
    return found if evidence.loaded.scope.exact_base else _lowered_by_version(found, evidence)


def _findings(evidence: Evidence, rules: Collection[str]) -> Iterator[Diagnostic]:
    survey = Survey(evidence)
    yield from (each for each in _refusals(survey.builds) if each.rule in rules)
    for name, module in rule_modules().items():
        if name in rules and hasattr(module, "check"):
            for each in module.check(survey):
                severity = each.severity or module.SEVERITY
                yield Diagnostic(
                    name, severity, each.message, each.location, each.operator, each.related, each.help
                )


def _refusals(builds: list[Loaded]) -> Iterator[Diagnostic]:
    """A statement that several builds refuse for one reason is reported by the first."""
    seen = set()
    for build in builds:
        new = [each for each in build.diagnostics if (each.rule, each.severity, _statement(each)) not in seen]
        seen.update((each.rule, each.severity, _statement(each)) for each in new)
        yield from new


def _lowered_by_version(found: list[Diagnostic], evidence: Evidence) -> list[Diagnostic]:
    """An error is certain only if every PyTorch that the user may have gives one."""
    suspects = {each for each in found if each.severity == "error" and _may_vary(each, evidence.loaded)}
    accepted_by: dict[Diagnostic, str] = {}
    for other in evidence.reload_on_other_versions() if suspects else ():
        rules = {each.rule for each in suspects} | {each.rule for each in other.diagnostics}
        errors = {_statement(each) for each in _findings(Evidence(other), rules) if each.severity == "error"}
        version = ".".join(other.dispatcher.base.torch.split(".")[:2])
        accepted_by |= {each: version for each in suspects if _statement(each) not in errors}
    return [_lowered(each, accepted_by[each]) if each in accepted_by else each for each in found]


def _may_vary(error: Diagnostic, loaded: Loaded) -> bool:
    module = rule_modules()[error.rule]
    if module.GROUP == "breaking":
        return False
    is_own = (
        error.operator in loaded.scope.defs and error.operator not in loaded.scope.base.contents.operators
    )
    return getattr(module, "VARIES_BY_VERSION", False) or not (error.operator is None or is_own)


def _lowered(error: Diagnostic, version: str) -> Diagnostic:
    doubt = f"this is no error on PyTorch {version}, so name your version with `--torch`"
    return replace(
        error, severity="warning", help=f"{doubt}; otherwise, {error.help}" if error.help else doubt
    )


def _statement(diagnostic: Diagnostic) -> _Statement:
    return diagnostic.location.path, diagnostic.location.line, diagnostic.operator
