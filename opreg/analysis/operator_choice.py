"""Which operators `ops` and `coverage` answer for."""

from typing import NamedTuple

from opreg.analysis.core import Analysis
from opreg.analysis.plain_text import read_operator_list
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.dispatcher.operator import Operator
from opreg.query.listing import matching


class Listing(NamedTuple):
    operators: list[Operator]
    only_own: bool
    """They were chosen among the inputs' operators, and not among all."""
    notices: list[str]


class CoverageScope(NamedTuple):
    names: list[str]
    calls: dict[str, int]
    """How often each was called, if a list says so."""
    notices: list[str]


def has_inputs(analysis: Analysis, dispatcher: Dispatcher) -> bool:
    """The shell's edits count too."""
    return bool(analysis.inputs.paths or dispatcher.changed_names())


def list_operators(
    analysis: Analysis, dispatcher: Dispatcher, pattern: str | None, *, everything: bool, unused: bool
) -> Listing:
    """The inputs' own, or with no inputs the base's."""
    only_own = has_inputs(analysis, dispatcher) and not everything
    names = matching(dispatcher.changed_names() if only_own else dispatcher.operator_names(), pattern)
    notices: list[str] = []
    if unused:
        from opreg.analysis import where

        names, notices = where.unused(analysis, names)
    return Listing(list(map(dispatcher.operator, names)), only_own, notices)


def coverage_scope(
    analysis: Analysis, dispatcher: Dispatcher, list_path: str | None, *, for_backend: bool, is_filtered: bool
) -> CoverageScope:
    """Those in the list; else all, for a backend or with no inputs; else the inputs' own."""
    if list_path:
        calls, notices = read_operator_list(analysis.store, list_path, dispatcher)
        return CoverageScope(list(calls), calls, notices)
    if not for_backend and has_inputs(analysis, dispatcher):
        return CoverageScope(dispatcher.changed_names(), {}, [])
    notice = "these are PyTorch's own operators: `-r PATH` shows yours, `--backend KEY` a backend"
    return CoverageScope(dispatcher.operator_names(), {}, [] if for_backend or is_filtered else [notice])
