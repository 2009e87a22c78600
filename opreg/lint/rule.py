"""What a lint rule is."""

from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Severity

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


class Rule(Struct, frozen=True):
    name: str
    summary: str
    documentation: str
    """Markdown that starts with the summary: what the rule finds, why that hurts, and examples."""
    severity: Severity
    """The usual one. A finding that rests on something opreg cannot know is lower."""
    group: Group
    is_default: bool
