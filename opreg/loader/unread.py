"""What the code that was not read may register."""

from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product

from msgspec.structs import replace

from opreg.diagnostics import Location, Related, counted
from opreg.loader.meeting import files_meet
from opreg.model.assumptions import Assumption
from opreg.model.declarations import InputFile, NotRead, Supply
from opreg.schema import OperatorName
from opreg.source.kinds import kind_of

FALLBACKS = OperatorName("_", "")
"""Stands for the fallbacks, which libraries of the namespace `_` register."""


class Unread:
    """The places that were not read, by the namespaces and operators that each may add to."""

    def __init__(self, files: Sequence[InputFile], placeholders: Collection[Location]) -> None:
        """Of the libraries at `placeholders` only the namespace is unknown, so they hide nothing."""
        found = [each for file in files for each in file.reading.not_read]
        self.listed = _with_each_statement_once(_with_each_placeholder_once(found, placeholders))
        """All that the readers could not read."""
        self.places = [each for each in found if each.location not in placeholders]
        """What may hide a registration."""
        self.places += _left_out_of_registries(files)
        self._files: dict[str, list[InputFile]] = {}
        for file in files:
            self._files.setdefault(file.path, []).append(file)
        self._at: dict[Location, set[Supply]] = {}
        # Many places have the same reach, and the first speaks for all.
        self._by_reach: dict[tuple[str | None, str | None], dict[object, NotRead]] = {}
        for each in self.places:
            self._at.setdefault(each.location, set()).update(each.supplies)
            alike = self._by_reach.setdefault((None if each.operator else each.namespace, each.operator), {})
            builds = tuple(
                (file.target, file.memberships, file.imported_by)
                for file in self._files.get(each.location.path, ())
            )
            alike.setdefault((each.pattern, each.supplies, kind_of(each.location.path), builds), each)

    def reaching(
        self, name: OperatorName, supply: Supply | None = None, path: str | None = None
    ) -> Iterator[NotRead]:
        """The places that may add this, or anything, to the operator: the most specific first.

        With `path`, only those that can be in one process with that file.
        """
        for reach in ((None, str(name)), (name.namespace, None), (None, None)):
            places = self._by_reach.get(reach, {}).values()
            yield from (each for each in places if reaches(each, name, supply) and self._meets(each, path))

    def assumption_about(
        self, name: OperatorName, supply: Supply, path: str | None = None
    ) -> Assumption | None:
        """What it takes to say that the operator lacks this."""
        place = next(self.reaching(name, supply, path), None)
        return supplies_nothing(place) if place else None

    def _meets(self, place: NotRead, path: str | None) -> bool:
        pairs = list(product(self._files.get(place.location.path, ()), self._files.get(path or "", ())))
        return not pairs or any(files_meet(*pair) != "never" for pair in pairs)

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


def _with_each_statement_once(found: list[NotRead]) -> list[NotRead]:
    """A loop can fail in the same way for each of many operators."""
    listed: dict[object, NotRead] = {}
    for each in found:
        key = each.location, each.reason, each.namespace
        first = listed.setdefault(key, each)
        if first is not each:
            listed[key] = replace(first, operator=None, pattern=None)
    return list(listed.values())


def _with_each_placeholder_once(found: list[NotRead], placeholders: Collection[Location]) -> list[NotRead]:
    """Libraries whose namespace is the same unknown macro are listed as one place, the first."""
    alike: dict[str, list[NotRead]] = {}
    for each in found:
        if each.location in placeholders:
            alike.setdefault(each.reason, []).append(each)
    listed = []
    for each in found:
        first, *others = alike[each.reason] if each.location in placeholders else [each]
        if each is first:
            more = len({other.location.path for other in others} - {each.location.path})
            listed.append(
                replace(each, reason=f"{each.reason}, here and in {counted(more, 'other file')}")
                if more
                else each
            )
    return listed


def _left_out_of_registries(files: Sequence[InputFile]) -> Iterator[NotRead]:
    """An entry, file or include with a fault is skipped, and could have registered anything."""
    for file in files:
        if file.kind == "registry" and file.reading.diagnostics:
            yield NotRead(location=file.reading.diagnostics[0].location, reason="it has an error")
