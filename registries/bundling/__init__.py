"""Maintains the bundled releases: their text in `releases/`, and the index that is derived from it."""
