"""A registry file has an unknown, repeated or ill-formed field."""

GROUP = "refused"
SEVERITY = "error"
