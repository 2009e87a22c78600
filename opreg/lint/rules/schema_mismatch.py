"""A C++ kernel's types are not those of the schema."""

GROUP = "refused"
SEVERITY = "error"
