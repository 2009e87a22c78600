"""An operator is defined twice."""

GROUP = "refused"
SEVERITY = "error"
