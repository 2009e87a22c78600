"""What the formats for CI services share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from opreg.analysis.linting import Report
from opreg.cache import digest
from opreg.diagnostics import Diagnostic, Related
from opreg.source.git import repository_around
from opreg.source.store import FileStore

_Placed = TypeVar("_Placed", Diagnostic, Related)


def full_message(diagnostic: Diagnostic) -> str:
    """The message, the related places, the assumptions and the help, a line each."""
    related = [f"{each.message}: {each.location}" for each in diagnostic.related]
    assumptions = [f"assumes: {each}" for each in diagnostic.assumptions]
    help = [f"help: {diagnostic.help}"] if diagnostic.help else []
    return "\n".join([diagnostic.message, *related, *assumptions, *help])


def in_todays_files(report: Report) -> list[Diagnostic]:
    """A service cannot show a place in an older revision, so that moves into the message."""

    def moved(each: _Placed) -> _Placed:
        if each.location not in report.stand_ins:
            return each
        return replace(
            each, location=report.stand_ins[each.location], message=f"{each.message} ({each.location})"
        )

    return [replace(moved(each), related=tuple(map(moved, each.related))) for each in report.diagnostics]


def repository_path(path: str) -> str:
    """CI services name files from the repository's root, wherever the job runs."""
    store = FileStore()
    root, real = repository_around(store, "."), Path(store.real(path))
    is_inside = root and real.is_relative_to(root) and store.exists(path)
    return real.relative_to(root).as_posix() if root and is_inside else path


def fingerprints(diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    """Each is unique, and stays the same when lines move."""
    seen: Counter[object] = Counter()
    for each in diagnostics:
        kind = each.rule, repository_path(each.location.path), each.operator, *filter(None, [each.argument])
        seen[kind] += 1
        yield digest(ascii((kind, seen[kind])).encode())
