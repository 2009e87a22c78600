"""Snapshots of PyTorch releases, written by `opreg snapshot`. The facts in them are PyTorch's."""
