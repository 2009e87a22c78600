"""Declarations in; a dispatcher and diagnostics out."""

from opreg.loader.build import Build
from opreg.loader.inventory import Inventory
from opreg.loader.loading import load, other_builds
from opreg.loader.planning import Planned

__all__ = ["Build", "Inventory", "Planned", "load", "other_builds"]
