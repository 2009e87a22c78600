"""What the code that was not read may register."""

from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from opreg.diagnostics import Location, Related
from opreg.model.assumptions import Assumption
from opreg.model.declarations import InputFile, NotRead, Supply
from opreg.schema import OperatorName
from opreg.source.kinds import kind_of

FALLBACKS = OperatorName("_", "")
"""Stands for the fallbacks, which libraries of the namespace `_` register."""


class Unread:
    def __init__(self, files: Sequence[InputFile], placeholders: Collection[Location]) -> None:
        """Of the libraries at `placeholders` only the namespace is unknown, so they hide nothing."""
        self.listed = [each for file in files for each in file.reading.not_read]
        """All that the readers could not read."""
        self.places = [each for each in self.listed if each.location not in placeholders]
        """What may hide a registration."""
        self.places += _left_out_of_registries(files)
        self._at: dict[Location, set[Supply]] = {}
        # Many places have the same reach, and the first speaks for all.
        self._by_reach: dict[tuple[str | None, str | None], dict[object, NotRead]] = {}
        for each in self.places:
            self._at.setdefault(each.location, set()).update(each.supplies)
            alike = self._by_reach.setdefault((None if each.operator else each.namespace, each.operator), {})
            alike.setdefault((each.pattern, each.supplies, kind_of(each.location.path)), each)

    def reaching(self, name: OperatorName, supply: Supply | None = None) -> Iterator[NotRead]:
        """The places that may add this, or anything, to the operator: the most specific first."""
        for reach in ((None, str(name)), (name.namespace, None), (None, None)):
            yield from (
                each for each in self._by_reach.get(reach, {}).values() if reaches(each, name, supply)
            )

    def doubt(self, name: OperatorName, supply: Supply) -> Assumption | None:
        """What it takes to say that the operator lacks this."""
        place = next(self.reaching(name, supply), None)
        return supplies_nothing(place) if place else None

    def is_at(self, statement: Location, supply: Supply) -> bool:
        """Whether a statement, such as the call of a wrapper, also registers such a thing unread."""
        return supply in self._at.get(statement, ())


def reaches(place: NotRead, name: OperatorName, supply: Supply | None = None) -> bool:
    if supply and supply not in place.supplies:
        return False
    if place.operator:
        return place.operator == str(name)
    return place.namespace in (name.namespace, None) and fnmatchcase(name.local, place.pattern or "*")


def supplies_nothing(place: NotRead) -> Assumption:
    evidence = Related(place.location, f"this was not read, and may supply it: {place.reason}")
    return Assumption("unread-code", "The code that was not read does not supply it.", evidence=evidence)


def _left_out_of_registries(files: Sequence[InputFile]) -> Iterator[NotRead]:
    """An entry, file or include with a fault is skipped, and could have registered anything."""
    for file in files:
        if file.kind == "registry" and file.reading.diagnostics:
            yield NotRead(location=file.reading.diagnostics[0].location, reason="it has an error")
