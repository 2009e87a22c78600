"""The inspector and linter for PyTorch operator registrations."""
