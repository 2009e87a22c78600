"""A schema or an operator name does not parse."""

GROUP = "refused"
SEVERITY = "error"
