"""An `opreg:` comment is malformed, or names a rule that does not exist.

It suppresses nothing, though it looks as if it did. The form is `opreg: ignore[rule, other-rule] reason`.
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("housekeeping", "warning")
