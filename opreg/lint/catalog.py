"""The rules. Each has a module in `opreg.lint.rules` with its documentation as the docstring, and `RULE`."""

from functools import cache
from importlib import import_module
from inspect import cleandoc
from types import ModuleType
from typing import get_args

from opreg.diagnostics import RuleName
from opreg.lint.rule import Rule, RuleSpec

RULE_NAMES: tuple[RuleName, ...] = tuple(sorted(get_args(RuleName)))


@cache
def all_rules() -> dict[str, Rule]:
    """Every rule by its name, sorted."""
    return {name: _described(name) for name in RULE_NAMES}


def spec_of(name: RuleName) -> RuleSpec:
    spec: RuleSpec = _module_of(name).RULE
    return spec


@cache
def _module_of(name: RuleName) -> ModuleType:
    return import_module(f"opreg.lint.rules.{name.replace('-', '_')}")


def _described(name: RuleName) -> Rule:
    text, spec = cleandoc(_module_of(name).__doc__ or ""), spec_of(name)
    return Rule(name, text.partition("\n")[0], text, spec.severity, spec.group, spec.group != "opt-in")
