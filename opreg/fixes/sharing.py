"""Which registrations an edit would change. Text that several share is edited only if all need that."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from opreg.diagnostics import Location
from opreg.fixes.splices import is_inside
from opreg.loader.planning import Planned, PlannedDef, PlannedForOperator, PlannedImpl, name_of
from opreg.model.repairs import AddParameters, ExtendMutatesArgs, Splice, Step
from opreg.schema import OperatorName
from opreg.source.lines import overlap

Registrant = tuple[Location | None, str]
"""A statement, and its operator without the namespace, which can differ between the targets of one file."""


def registrant_of(statement: Location | None, name: OperatorName | None) -> Registrant:
    return statement, name.local if name else ""


class Sharing:
    def __init__(self, plan: Sequence[Planned]) -> None:
        self._plan = plan

    def registrants(self, step: Step, statement: Location | None) -> set[Registrant]:
        """Those that the step would change."""
        found: list[PlannedForOperator] = []
        match step:
            case Splice(where):
                on_line = self._by_line.get((where.path, where.line), ())
                found += (planned for span, planned in on_line if overlap(span, where))
                if not (statement and is_inside(where, statement)):
                    found += self._importers(step)
            case ExtendMutatesArgs(where) | AddParameters(where):
                found += self._by_place.get(where, ())
        return {registrant_of(each.location, name_of(each)) for each in found}

    def _importers(self, splice: Splice) -> Iterator[PlannedDef]:
        """Defs that may import the edited string. Their place is not known, so their text decides."""
        for each in self._plan:
            if isinstance(each, PlannedDef) and each.file.path != splice.location.path:
                at = each.declaration.schema.find(splice.old)
                if at >= 0 and not any(piece.offset <= at < piece.end for piece in each.declaration.pieces):
                    yield each

    @cached_property
    def _by_line(self) -> dict[tuple[str, int], list[tuple[Location, PlannedForOperator]]]:
        found: dict[tuple[str, int], list[tuple[Location, PlannedForOperator]]] = {}
        for each in self._plan:
            if isinstance(each, PlannedForOperator):
                for piece in each.declaration.pieces:
                    where = piece.location
                    found.setdefault((where.path, where.line), []).append((where, each))
        return found

    @cached_property
    def _by_place(self) -> dict[Location, list[PlannedForOperator]]:
        """Defs by their statements, and kernels by their functions."""
        found: dict[Location, list[PlannedForOperator]] = {}
        for each in self._plan:
            if isinstance(each, PlannedDef):
                found.setdefault(each.location, []).append(each)
            elif isinstance(each, PlannedImpl) and (function := each.declaration.function):
                found.setdefault(function.location, []).append(each)
        return found
