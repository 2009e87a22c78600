"""Declarations in; a dispatcher and findings out."""

from opreg.loader.build import Build
from opreg.loader.inventory import Inventory
from opreg.loader.loading import load, load_all, load_part, other_builds, take_inventory
from opreg.loader.planning import Planned, PlannedDef, PlannedFallback, PlannedImpl

__all__ = [
    "Build",
    "Inventory",
    "Planned",
    "PlannedDef",
    "PlannedFallback",
    "PlannedImpl",
    "load",
    "load_all",
    "load_part",
    "other_builds",
    "take_inventory",
]
