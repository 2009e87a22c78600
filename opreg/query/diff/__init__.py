"""Two dispatchers compared. Where a registration is written never counts as a difference."""
