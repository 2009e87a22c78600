"""A dispatch key does not exist, or is missing where one is needed."""

GROUP = "refused"
SEVERITY = "error"
