import os
from itertools import product

import pytest

from opreg.model.conditions import Not, as_condition, atoms_of, can_hold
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
    atoms = list({atom: None for when in target.sources.values() for atom in atoms_of(when)})
    sets = set()
    for values in product((True, False), repeat=len(atoms)):
        given = [
            as_condition(atom if value else Not(atom)) for atom, value in zip(atoms, values, strict=True)
        ]
        if can_hold(*given):
            sets.add(
                " ".join(
                    sorted(p for p, when in target.sources.items() if can_hold(*given, as_condition(when)))
                )
            )
    return sets
