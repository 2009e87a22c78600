"""What the process that analyses a project hands to the one that answers the editor."""

from msgspec import Struct

from opreg.analysis.bases import BaseChoice
from opreg.diagnostics import Diagnostic, Location
from opreg.lint.suppressible import SuppressionSite
from opreg.places.records import OperatorPlaces


class Findings(Struct, frozen=True):
    diagnostics: list[Diagnostic] = []
    sites: dict[Diagnostic, SuppressionSite] = {}
    """Where a comment would suppress each."""
    notices: list[str] = []
    problems: list[str] = []
    """Why the findings may be wrong."""


class Mention(Struct, frozen=True, gc=False):
    """A span that is about an operator: a statement, a use, or the head of a kernel's function."""

    location: Location
    operator: str
    """A use names the packet, unless it has an overload."""
    word: str | None = None
    """Only this word in the span counts."""


class OperatorIndex(Struct, frozen=True):
    base: BaseChoice | None
    """None without the base's operators."""
    operators: dict[str, OperatorPlaces]
    """The inputs' own, without their uses."""
    mentions: dict[str, list[Mention]]
    """By file."""
