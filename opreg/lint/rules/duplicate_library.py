"""A namespace has a second `TORCH_LIBRARY`."""

GROUP = "refused"
SEVERITY = "error"
