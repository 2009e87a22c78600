"""Finds the rules: each module of `opreg.lint.rules` is one.

Its docstring is the documentation, and it sets `GROUP` and `SEVERITY`. It defines `check(context)`, unless
a reader, the loader or the handling of suppressions makes its diagnostics. `VARIES_BY_VERSION` marks a
rule whose errors can depend on the PyTorch version even where none of PyTorch's operators is involved.
"""

from functools import cache
from importlib import import_module
from inspect import cleandoc
from pkgutil import iter_modules
from types import ModuleType

from opreg.lint import rules
from opreg.lint.rule import Rule


def all_rules() -> dict[str, Rule]:
    """Every rule by its name, sorted."""
    return {name: _rule_of(name, module) for name, module in rule_modules().items()}


@cache
def rule_modules() -> dict[str, ModuleType]:
    names = sorted(found.name for found in iter_modules(rules.__path__))
    return {name.replace("_", "-"): import_module(f"{rules.__name__}.{name}") for name in names}


def _rule_of(name: str, module: ModuleType) -> Rule:
    text = cleandoc(module.__doc__ or "")
    return Rule(name, text.partition("\n")[0], text, module.SEVERITY, module.GROUP, module.GROUP != "opt-in")
