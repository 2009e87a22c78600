"""An `opreg: ignore[...]` comment suppresses nothing.

The fault that it excused is gone, and the comment would now hide the next one at that statement. Delete it.
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("housekeeping", "warning")
