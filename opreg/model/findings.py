"""What the loader and the rules report. `opreg.lint.certainty` makes a diagnostic of it."""

from collections.abc import Hashable

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Fix, Location, Related, RuleName
from opreg.model.assumptions import Assumption
from opreg.model.conditions import Condition
from opreg.schema import OperatorName


class Finding(Struct, frozen=True):
    """One fault. It has no severity: that follows from its rule and its assumptions."""

    location: Location
    """The narrowest text at fault."""
    operator: OperatorName | None
    message: str
    help: str | None
    related: tuple[Related, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    argument: str | None = None
    statement: Location | None = None
    """The registration that it is about. Comments there suppress it too, and a baseline names its file."""
    condition: Condition = ()
    """What guards that statement."""
    subject: Hashable = None
    """Tells apart two faults of one rule with the same location, operator and argument."""
    replaces: tuple[tuple[RuleName, Location], ...] = ()
    """The rules and statements under which earlier versions of opreg reported it, where it stays accepted."""
    fix: Fix | None = None

    def assuming(self, *assumptions: Assumption | None) -> "Finding":
        return replace(self, assumptions=(*self.assumptions, *filter(None, assumptions)))
