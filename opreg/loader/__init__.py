"""Declarations in; a dispatcher and diagnostics out."""

from opreg.loader.builds import load, other_builds
from opreg.loader.result import Loaded
from opreg.loader.scope import Scope
from opreg.loader.steps import Step

__all__ = ["Loaded", "Scope", "Step", "load", "other_builds"]
