"""Runs the rules."""

from collections.abc import Collection

from opreg.diagnostics import Diagnostic, in_order
from opreg.lint.catalog import all_rules
from opreg.lint.evidence import Evidence
from opreg.loader import other_builds


def check(evidence: Evidence, rules: Collection[str] | None = None) -> list[Diagnostic]:
    """The findings of these rules, or of the default ones, in every build: each once, by position."""
    if rules is None:
        rules = {rule.name for rule in all_rules().values() if rule.is_default}
    builds = [evidence.loaded, *other_builds(evidence.loaded)]
    return in_order(each for build in builds for each in build.diagnostics if each.rule in rules)
