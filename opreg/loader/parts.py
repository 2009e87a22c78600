"""The declarations that bear on a few operators, which can be loaded without the others."""

import re
from collections.abc import Collection, Iterator

from opreg.loader.inventory import Inventory
from opreg.loader.planning import Planned, PlannedForOperator
from opreg.model.declarations import ClassDecl, LibraryDecl
from opreg.readers.codegen.variants import base_name
from opreg.schema import OperatorName


def stem_of(name: OperatorName) -> str:
    """What overloads and in-place and `out` variants share, also under a placeholder namespace."""
    return base_name(name).removesuffix("_out").removesuffix("_functional")


def part_about(
    inventory: Inventory, about: Collection[OperatorName | None]
) -> tuple[frozenset[str], list[Planned]]:
    """The stems of these operators and of those that guards tie to them, and the plan for them.

    None stands for libraries and fallbacks.
    """
    by_stem: dict[str, list[OperatorName]] = {}
    for name in inventory.defs.keys() | inventory.impls:
        by_stem.setdefault(stem_of(name), []).append(name)
    stems, chosen = set[str](), set[Planned]()
    new = {stem_of(name) for name in about if name}
    while new:
        stems |= new
        added = [each for stem in new for name in by_stem.get(stem, ()) for each in inventory.entries(name)]
        chosen.update(added)
        new = set(map(stem_of, _tied_by_guards(inventory, added))) - stems
    wants_rest = None in about
    return frozenset(stems), [
        each
        for each in inventory.plan
        if (each in chosen if isinstance(each, PlannedForOperator) else wants_rest or _bears_on_all(each))
    ]


def operators_naming(inventory: Inventory, classes: Collection[str]) -> Iterator[OperatorName]:
    """Those with a schema that may name one of the classes."""
    for word in (re.compile(rf"\b{re.escape(each)}\b") for each in classes):
        for name, defs in inventory.defs.items():
            if any(word.search(each.declaration.schema) for each in defs):
                yield name


def _tied_by_guards(inventory: Inventory, entries: Collection[Planned]) -> Iterator[OperatorName]:
    """Those that their guards ask the dispatcher about; and all under such a guard, as the first one asks."""
    questions = {question for each in entries for question in each.questions()}
    yield from (OperatorName.split(each.atom.name.partition(" ")[0]) for each in questions)
    paths = {each.file.path for each in entries} if questions else ()
    for each in inventory.plan:
        if (
            isinstance(each, PlannedForOperator)
            and each.file.path in paths
            and not questions.isdisjoint(each.questions())
        ):
            yield each.name


def _bears_on_all(planned: Planned) -> bool:
    """Any schema may name a class, and a second DEF library is refused with all that it holds."""
    declaration = planned.declaration
    is_claim = isinstance(declaration, LibraryDecl) and declaration.kind == "DEF"
    return is_claim or isinstance(declaration, ClassDecl)
