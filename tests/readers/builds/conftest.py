import os
from itertools import product

import pytest

from opreg.model.conditions import Not, as_condition, can_hold, facts_of
from opreg.readers.builds.files import BuildFiles
from opreg.source.store import FileStore


@pytest.fixture
def build_files(write):
    """In a project that has a.cpp to d.cpp, and two sources and a header under src/."""
    for name in ("a.cpp", "b.cpp", "c.cpp", "d.cpp", "src/x.cu", "src/deep/y.cpp", "src/z.h"):
        write(name, "")
    return lambda: BuildFiles(FileStore(), os.getcwd())


def builds_of(target):
    """Each set of the target's files that some values of the options give, as their names in one string."""
    facts = list({fact: None for when in target.sources.values() for fact in facts_of(when)})
    sets = set()
    for values in product((True, False), repeat=len(facts)):
        given = [
            as_condition(fact if value else Not(fact)) for fact, value in zip(facts, values, strict=True)
        ]
        if can_hold(*given):
            sets.add(
                " ".join(
                    sorted(p for p, when in target.sources.items() if can_hold(*given, as_condition(when)))
                )
            )
    return sets
