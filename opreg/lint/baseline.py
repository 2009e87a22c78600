"""The file of accepted findings. It holds no line numbers, so that moving code does not disturb it."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from opreg.diagnostics import Diagnostic, InputError, Location, counted
from opreg.lint.anchors import Suppressible

STALE = "stale-baseline-entry"

_REWRITE = "run `opreg lint --write-baseline`"


class Kind(NamedTuple):
    """Findings that a baseline does not tell apart."""

    path: str
    """From the baseline's folder."""
    rule: str
    operator: str
    key: str


class _Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    path: str
    rule: str
    operator: str = ""
    key: str = ""
    count: Annotated[int, Meta(ge=1)] = 1


class _File(Struct, frozen=True):
    version: Literal[1]
    entries: list[_Entry]


class Baseline:
    def __init__(self, path: str, content: bytes | None, was_checked: Callable[[str, str], bool]) -> None:
        """`content` is None for a new file. `was_checked(path, rule)` says what this run looked for."""
        self._path = path
        self._folder = os.path.dirname(path) or "."
        self._was_checked = was_checked
        self._counts: Counter[Kind] = Counter()
        self._lines: dict[Kind, int] = {}
        if content is not None:
            self._read(content)

    def apply(self, findings: Sequence[Suppressible]) -> tuple[list[Suppressible], list[Diagnostic]]:
        """The new findings, and the stale entries. Of a kind that has grown, any may be the new one."""
        found = Counter(map(self._kind_of, findings))
        grown = found - self._counts
        return [each for each in findings if self._kind_of(each) in grown], list(self._stale(found))

    def text_accepting(self, findings: Sequence[Suppressible]) -> str:
        """The file with these findings in place of all that this run looked for: an entry a line."""
        counts = {kind: count for kind, count in self._counts.items() if not self._is_in_scope(kind)}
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
            kind = Kind(entry.path, entry.rule, entry.operator, entry.key)
            self._counts[kind] += entry.count
            self._lines[kind] = next(lines, 1)

    def _kind_of(self, finding: Suppressible) -> Kind:
        diagnostic = finding.diagnostic
        path = os.path.relpath(diagnostic.location.path, self._folder).replace(os.sep, "/")
        return Kind(path, diagnostic.rule, diagnostic.operator or "", finding.key or "")

    def _is_in_scope(self, kind: Kind) -> bool:
        return self._was_checked(os.path.join(self._folder, kind.path), kind.rule)

    def _stale(self, found: Counter[Kind]) -> Iterator[Diagnostic]:
        for kind, gone in (self._counts - found).items():
            if self._is_in_scope(kind):
                subject = f" for {kind.operator}" if kind.operator else ""
                message = f"{kind.path} no longer has {counted(gone, f'{kind.rule} finding')}{subject}"
                where = Location(self._path, self._lines[kind])
                yield Diagnostic(STALE, "warning", message, where, kind.operator or None, help=_REWRITE)
