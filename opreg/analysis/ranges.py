"""The findings of several releases as one list."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from msgspec.structs import replace

from opreg.analysis.bases import spelled_releases
from opreg.diagnostics import Diagnostic, Severity
from opreg.lint.suppressible import Suppressible


def identities(diagnostics: Sequence[Diagnostic]) -> Iterator[object]:
    """What makes each the same fault on another release, where its words may differ."""
    seen: Counter[object] = Counter()
    for each in diagnostics:
        fault = each.rule, each.location, each.operator, each.argument
        seen[fault] += 1
        yield fault, seen[fault]


def merged(by_release: dict[str, list[Suppressible]]) -> list[Suppressible]:
    """Each fault once, in the words of the newest release on which it is most severe."""
    if len(by_release) == 1:
        return next(iter(by_release.values()))
    groups: dict[object, dict[str, Suppressible]] = {}
    for version, findings in by_release.items():
        for identity, each in zip(identities([it.diagnostic for it in findings]), findings, strict=True):
            groups.setdefault(identity, {})[version] = each
    return [_one_for(group, len(group) == len(by_release)) for group in groups.values()]


def _one_for(group: dict[str, Suppressible], is_on_all: bool) -> Suppressible:
    chosen = min(
        reversed(group.values()), key=lambda each: get_args(Severity).index(each.diagnostic.severity)
    )
    where = "" if is_on_all else f" (on PyTorch {spelled_releases(list(group))})"
    diagnostic = replace(chosen.diagnostic, message=chosen.diagnostic.message + where, releases=tuple(group))
    return replace(chosen, diagnostic=diagnostic)
