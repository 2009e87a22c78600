"""Snapshots of a live PyTorch: from the probe's answer to declarations, and from those to a base."""
