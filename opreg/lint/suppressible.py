"""A diagnostic together with the places at which a user can accept it."""

from msgspec import Struct

from opreg.diagnostics import Diagnostic, RuleName
from opreg.model.repairs import Repair


class SuppressionSite(Struct, frozen=True):
    """A comment for this rule on any of these lines accepts the finding, as does a setting for the file."""

    rule: RuleName
    path: str
    first_line: int
    last_line: int
    key: str | None = None
    """The statement's dispatch key, which tells an operator's findings apart in a baseline."""


class Suppressible(Struct, frozen=True):
    diagnostic: Diagnostic
    places: tuple[SuppressionSite, ...]
    """Its statement, under which a baseline lists it; its narrowest position; and what it replaces."""
    keeps_severity: bool = False
    """It is a note because code was not read."""
    repair: Repair | None = None
