"""Which rules run, and how severe their findings are."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from opreg.diagnostics import InputError, did_you_mean
from opreg.lint.rule import GROUPS, Rule

ALL, DEFAULT = "all", "default"


def selectors(rules: Mapping[str, Rule]) -> list[str]:
    """Every word that selects rules."""
    return [*rules, *GROUPS, DEFAULT, ALL]


def named_by(words: Iterable[str], rules: Mapping[str, Rule]) -> set[str]:
    """The rules that these names, groups and globs stand for."""
    return {name for word in words for name in _matches(word, rules)}


def _matches(word: str, rules: Mapping[str, Rule]) -> list[str]:
    wanted = word.strip().lower().replace("_", "-")
    found = [
        rule.name
        for rule in rules.values()
        if wanted in (ALL, rule.group)
        or (wanted == DEFAULT and rule.is_default)
        or fnmatchcase(rule.name, wanted)
    ]
    if not found and wanted not in GROUPS:
        help = did_you_mean(wanted, selectors(rules)) or "`opreg rules` lists the rules and their groups"
        raise InputError(f"there is no rule {word!r}", help=help)
    return found
