"""The file of accepted findings. It holds no line numbers, so that moving code does not disturb it."""

import json
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from opreg.diagnostics import Diagnostic, InputError, Location, RuleName, counted
from opreg.lint.suppressible import Suppressible, SuppressionSite
from opreg.schema import OperatorName

STALE: RuleName = "stale-baseline-entry"

_REWRITE = "run `opreg lint --write-baseline`"


class Kind(NamedTuple):
    """Findings that a baseline does not tell apart."""

    path: str
    """From the baseline's folder."""
    rule: str
    operator: str = ""
    key: str = ""
    argument: str = ""


class _Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    path: str
    rule: str
    operator: str = ""
    key: str = ""
    argument: str = ""
    count: Annotated[int, Meta(ge=1)] = 1


class _File(Struct, frozen=True):
    version: Literal[1]
    entries: list[_Entry]


WasChecked = Callable[[str, str, str], bool]
"""Whether this run would have found a finding of a path, a rule and an operator (empty for any)."""


class Baseline:
    """How many findings of each kind are accepted."""

    def __init__(
        self, path: str, content: bytes | None, was_checked: WasChecked, absolute: Callable[[str], str]
    ) -> None:
        """`content` is None for a new file. `absolute` is the file store's."""
        self._path = path
        self._absolute = absolute
        self._folder = os.path.dirname(absolute(path))
        self._was_checked = was_checked
        self._counts: Counter[Kind] = Counter()
        self._lines: dict[Kind, int] = {}
        if content is not None:
            self._read(content)

    def apply(
        self, findings: Sequence[Suppressible], namespaces: Collection[str]
    ) -> tuple[list[Suppressible], list[Diagnostic]]:
        """The new findings, and the stale entries. Of a kind that has grown, any may be the new one.

        `namespaces` are the inputs'. An entry with another was written when a placeholder stood for it.
        """
        renamed = {
            kind._replace(operator=name.local): kind
            for kind in self._counts
            if (name := OperatorName.split(kind.operator)).namespace and name.namespace not in namespaces
        }
        claims: dict[Kind | None, list[tuple[Suppressible, SuppressionSite]]] = {}
        found: Counter[Kind] = Counter()
        for each in findings:
            # One finding can stand for several released ones, such as one for each kernel.
            entries: dict[Kind, SuppressionSite] = {}
            for place in each.places:
                if kind := next(filter(self._counts.get, self._kinds_for(each, place, renamed)), None):
                    entries.setdefault(kind, place)
            found.update(entries.keys())
            entry = next(iter(entries), None)
            claims.setdefault(entry, []).append((each, entries[entry] if entry else each.places[0]))
        new = [each for kind, group in claims.items() for each in self._beyond(kind, group)]
        return new, list(self._stale(found))

    def text_accepting(self, findings: Sequence[Suppressible]) -> str:
        """The file with these findings in place of all that this run looked for: an entry a line."""
        counts = Counter({kind: count for kind, count in self._counts.items() if not self._is_in_scope(kind)})
        counts |= Counter(map(self._kind_of, findings))
        entries = (msgspec.to_builtins(_Entry(*kind, count)) for kind, count in sorted(counts.items()))
        lines = ",".join(f"\n    {json.dumps(entry, ensure_ascii=False)}" for entry in entries)
        return f'{{\n  "version": 1,\n  "entries": [{lines}\n  ]\n}}\n'

    def _read(self, content: bytes) -> None:
        help = f"repair it, or delete it and {_REWRITE}"
        try:
            entries = msgspec.convert(json.loads(content), _File).entries
        except json.JSONDecodeError as error:
            raise InputError(f"{self._path}:{error.lineno}: not valid JSON: {error.msg}", help=help) from None
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise InputError(f"{self._path}:1: not a baseline: {error}", help=help) from None
        lines = (number for number, line in enumerate(content.split(b"\n"), 1) if b'"rule"' in line)
        for entry in entries:
            kind = Kind(entry.path, entry.rule, entry.operator, entry.key, entry.argument)
            self._counts[kind] += entry.count
            self._lines[kind] = next(lines, 1)

    def _kind_of(self, finding: Suppressible, place: SuppressionSite | None = None) -> Kind:
        diagnostic, place = finding.diagnostic, place or finding.places[0]
        path = os.path.relpath(self._absolute(place.path), self._folder).replace(os.sep, "/")
        return Kind(path, place.rule, diagnostic.operator or "", place.key or "", diagnostic.argument or "")

    def _kinds_for(
        self, finding: Suppressible, place: SuppressionSite, renamed: dict[Kind, Kind]
    ) -> Iterator[Kind]:
        """The entries that would cover it there: its own, then those that earlier versions of opreg wrote."""
        kind = self._kind_of(finding, place)
        for each in (kind, kind._replace(argument="")):
            yield each
            yield renamed.get(each._replace(operator=OperatorName.split(each.operator).local), each)
        yield Kind(kind.path, kind.rule)

    def _beyond(
        self, kind: Kind | None, claims: list[tuple[Suppressible, SuppressionSite]]
    ) -> list[Suppressible]:
        """The findings that claim an entry, and that it does not accept."""
        group = [each for each, _ in claims]
        if kind is None:
            return group
        own = [each for each in group if self._kind_of(each) == kind]
        if not kind.operator:
            return own if len(own) > self._counts[kind] else []
        # What is now a finding for each argument, or for each namespace, was one for the statement.
        statements = {place for each, place in claims if self._kind_of(each) != kind}
        return group if len(own) + len(statements) > self._counts[kind] else []

    def _is_in_scope(self, kind: Kind) -> bool:
        return self._was_checked(os.path.join(self._folder, kind.path), kind.rule, kind.operator)

    def _stale(self, found: Counter[Kind]) -> Iterator[Diagnostic]:
        for kind, gone in (self._counts - found).items():
            if self._is_in_scope(kind):
                subject = f" for {kind.operator}" if kind.operator else ""
                message = f"{kind.path} no longer has {counted(gone, f'{kind.rule} finding')}{subject}"
                where = Location(self._path, self._lines[kind])
                yield Diagnostic(STALE, "warning", message, where, kind.operator or None, help=_REWRITE)
