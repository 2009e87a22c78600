"""The baseline file lists a finding that no longer occurs.

The entry would excuse the fault if it came back. Write the baseline again to drop it.
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("housekeeping", "warning")
