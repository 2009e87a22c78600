"""Runs the rules."""

import re
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from opreg.diagnostics import Diagnostic, in_order
from opreg.dispatcher.errors import DuplicateDefError, DuplicateLibraryError
from opreg.lint.catalog import all_rules, rule_modules
from opreg.lint.context import LintContext
from opreg.lint.findings import Finding
from opreg.lint.inputs import LintInputs
from opreg.lint.outside import lowered_by_outside
from opreg.loader import Build
from opreg.loader.inventory import FEW

_Statement = tuple[str, int, str | None]
_TESTS_VERSION = re.compile(r"torch.{0,40}(version|newer|at_least)", re.IGNORECASE)
_NAMES_FROM_PYTORCH = ("invalid-key", "invalid-tag")


def check(inputs: LintInputs, rules: Collection[str] | None = None) -> list[Diagnostic]:
    """The findings of these rules, or of the default ones, in every build: each once, by position."""
    if rules is None:
        rules = {rule.name for rule in all_rules().values() if rule.is_default}
    found = lowered_by_outside(in_order(_findings(inputs, rules)), inputs)
    found = _lowered_by_version_tests(found, inputs.build)
    return found if inputs.build.inventory.exact_base else _lowered_by_version(found, inputs)


def _findings(inputs: LintInputs, rules: Collection[str]) -> Iterator[Diagnostic]:
    context = LintContext(inputs)
    yield from _folded_collisions(each for each in _refusals(context.builds) if each.rule in rules)
    for name, module in rule_modules().items():
        if name in rules and hasattr(module, "check"):
            for each in _once_per_statement(module.check(context)):
                severity = each.severity or module.SEVERITY
                yield Diagnostic(
                    name, severity, each.message, each.location, each.operator, each.related, each.help
                )


def _once_per_statement(findings: Iterable[Finding]) -> Iterable[Finding]:
    firsts: dict[object, Finding] = {}
    for each in findings:
        firsts.setdefault((each.location, each.severity, each.message.replace(each.key or "", "")), each)
    return firsts.values()


def _refusals(builds: list[Build]) -> Iterator[Diagnostic]:
    """Where several builds refuse a statement for one reason, the first that is surest speaks."""
    chosen: dict[tuple[str, _Statement], list[Diagnostic]] = {}
    for build in builds:
        groups: dict[tuple[str, _Statement], list[Diagnostic]] = {}
        for each in build.diagnostics:
            groups.setdefault((each.rule, _statement(each)), []).append(each)
        for reason, group in groups.items():
            if reason not in chosen or (group[0].severity == "error" != chosen[reason][0].severity):
                chosen[reason] = group
    return _without_mirrors(each for group in chosen.values() for each in group)


def _without_mirrors(refusals: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """Two builds can meet the same two libraries in opposite orders."""
    seen = set()
    for each in refusals:
        if each.rule == DuplicateLibraryError.rule and each.related:
            pair = frozenset((place.path, place.line) for place in (each.location, each.related[0].location))
            if pair in seen:
                continue
            seen.add(pair)
        yield each


def _folded_collisions(refusals: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """Two files that share many defs are alternatives, and one setting says so for all of them."""
    by_files: dict[tuple[str, str], list[Diagnostic]] = {}
    for each in refusals:
        if each.rule == DuplicateDefError.rule and each.severity == "warning":
            by_files.setdefault((each.location.path, each.related[0].location.path), []).append(each)
        else:
            yield each
    for (path, other), group in by_files.items():
        if len(group) < FEW or path == other:
            yield from group
        else:
            more = f", and so are {len(group) - 1:,} more operators that this file shares with {other}"
            yield replace(group[0], message=group[0].message + more)


def _lowered_by_version_tests(found: list[Diagnostic], build: Build) -> list[Diagnostic]:
    """Under a test of PyTorch's version, a key, a tag or one of its operators may be another version's."""
    suspects = [each for each in found if each.severity == "error" and _rests_on_base(each, build)]
    tests = {
        (where.path, line): guard
        for planned in (build.plan if suspects else ())
        for guard in planned.declaration.condition
        if _TESTS_VERSION.search(guard.text) and (where := planned.declaration.origin.location)
        for line in range(where.line, max(where.line, where.end_line) + 1)
    }
    lowered = {
        each: _lowered(each, f"this is no error if `{guard.text}` keeps it to another PyTorch")
        for each in suspects
        if (guard := tests.get((each.location.path, each.location.line)))
    }
    return [lowered.get(each, each) for each in found]


def _rests_on_base(error: Diagnostic, build: Build) -> bool:
    return error.rule in _NAMES_FROM_PYTORCH or _is_about_pytorchs_operator(error, build)


def _is_about_pytorchs_operator(error: Diagnostic, build: Build) -> bool:
    namespace = (error.operator or "").partition("::")[0]
    return namespace in build.inventory.base_namespaces and rule_modules()[error.rule].GROUP != "breaking"


def _lowered_by_version(found: list[Diagnostic], inputs: LintInputs) -> list[Diagnostic]:
    """An error is certain only if every PyTorch that the user may have gives one."""
    suspects = {each for each in found if each.severity == "error" and _may_vary(each, inputs.build)}
    doubts: dict[Diagnostic, str] = {}
    for other in inputs.reload_on_other_versions() if suspects else ():
        rules = {each.rule for each in suspects} | {each.rule for each in other.diagnostics}
        errors = {
            _statement(each) for each in _findings(LintInputs(other), rules) if each.severity == "error"
        }
        version = ".".join(other.dispatcher.base.torch.split(".")[:2])
        doubt = f"this is no error on PyTorch {version}, so name your version with `--torch`"
        doubts |= {each: doubt for each in suspects if _statement(each) not in errors}
    return [_lowered(each, doubts[each]) if each in doubts else each for each in found]


def _may_vary(error: Diagnostic, build: Build) -> bool:
    varies = getattr(rule_modules()[error.rule], "VARIES_BY_VERSION", False)
    return varies or _is_about_pytorchs_operator(error, build)


def _lowered(error: Diagnostic, doubt: str) -> Diagnostic:
    return replace(
        error, severity="warning", help=f"{doubt}; otherwise, {error.help}" if error.help else doubt
    )


def _statement(diagnostic: Diagnostic) -> _Statement:
    return diagnostic.location.path, diagnostic.location.line, diagnostic.operator
