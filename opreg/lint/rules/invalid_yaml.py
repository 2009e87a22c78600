"""A file is not valid YAML."""

GROUP = "refused"
SEVERITY = "error"
