"""Reads build files, and never runs them."""
