"""What a lint rule is."""

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Severity
from opreg.lint.context import LintContext
from opreg.model.declarations import Supply
from opreg.model.findings import Finding

Group = Literal["refused", "broken", "suspect", "opt-in", "breaking", "housekeeping"]

GROUPS: dict[Group, str] = {
    "refused": "Refused by PyTorch",
    "broken": "Accepted, and broken",
    "suspect": "Probably broken",
    "opt-in": "Opt-in",
    "breaking": "Breaking changes",
    "housekeeping": "Housekeeping",
}
"""Each group's heading, in the order in which the groups are listed."""


class RuleSpec(Struct, frozen=True):
    """What a rule's module sets `RULE` to."""

    group: Group
    severity: Severity
    """That of a finding with no assumptions."""
    check: Callable[[LintContext], Iterable[Finding]] | None = None
    """None if a reader, the loader or the handling of suppressions reports it."""
    varies_by_release: bool = False
    """Its errors can depend on the PyTorch release, even where none of PyTorch's operators is involved."""
    misses: Supply | None = None
    """What it says that an operator has none of. Code around the inputs may hold that."""
    reads_bodies: bool = False


class Rule(Struct, frozen=True):
    """A rule as `opreg rules` describes it."""

    name: str
    summary: str
    documentation: str
    """Markdown that starts with the summary: what the rule finds, why that hurts, and examples."""
    severity: Severity
    """The usual one. A finding that rests on something opreg cannot know is lower."""
    group: Group
    is_default: bool
