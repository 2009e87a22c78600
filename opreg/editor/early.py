"""The findings that an edit is most likely to change, which need not wait for all the others.

A wrong choice of operators costs only time, as a check of all follows.
"""

from collections.abc import Iterator, Sequence

from opreg.analysis.core import Analysis
from opreg.analysis.parts import lint_operators
from opreg.diagnostics import Diagnostic, Location, in_order
from opreg.editor.line_changes import LineChange
from opreg.loader import Inventory
from opreg.loader.planning import PlannedForOperator
from opreg.model.relocation import relocated
from opreg.schema import OperatorName

_MOST_OPERATORS = 32
"""With more, it would hold up the check of all for too long."""


def early_findings(
    findings: list[Diagnostic], before: Inventory, changes: Sequence[LineChange], after: Analysis
) -> list[Diagnostic] | None:
    """The `findings` of `before`, renewed for the operators at the changes. None if that is of no use."""
    operators = {name for each in changes for name in _operators_at(each, findings, before, after)}
    if after.inputs.is_empty or not 0 < len(operators) <= _MOST_OPERATORS:
        return None
    renewed, is_renewed = lint_operators(after, operators)
    others = [each for each in findings if not is_renewed(each)]
    for change in changes:
        others = relocated(others, change.moved) if change.moves_lines else others
    return in_order([*renewed, *others])


def _operators_at(
    change: LineChange, findings: Sequence[Diagnostic], before: Inventory, after: Analysis
) -> Iterator[OperatorName]:
    yield from _found_at(change, findings)
    yield from (name for name, where in _statements(before) if change.touched(where))
    yield from (name for name, where in _statements(after.inventory) if change.touches(where))
    yield from (
        OperatorName(use.namespace, use.name) for use in after.inputs.uses if change.touches(use.location)
    )
    yield from _of_function_above(change, after.inventory)


def _found_at(change: LineChange, findings: Sequence[Diagnostic]) -> Iterator[OperatorName]:
    for each in findings:
        if each.operator and any(map(change.touched, [each.location, *(e.location for e in each.related)])):
            yield OperatorName.split(each.operator)


def _statements(inventory: Inventory) -> Iterator[tuple[OperatorName, Location]]:
    """Of each def and kernel, and of its library."""
    for each in inventory.plan:
        if isinstance(each, PlannedForOperator):
            yield each.name, each.location
            yield each.name, each.declaration.library.origin.location


def _of_function_above(change: LineChange, inventory: Inventory) -> list[OperatorName]:
    """Only the start of a kernel's function is known, and the change may be inside the nearest."""
    by_line: dict[int, list[OperatorName]] = {}
    for name, group in inventory.impls.items():
        for function in filter(None, (each.declaration.function for each in group)):
            if function.location.path == change.path and function.location.line < change.new_end:
                by_line.setdefault(function.location.line, []).append(name)
    return by_line[max(by_line)] if by_line else []
