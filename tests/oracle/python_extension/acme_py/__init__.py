"""A sample extension that registers operators in as many ways as it can."""

from . import custom, plain  # noqa: F401
