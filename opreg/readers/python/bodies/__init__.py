"""Reads the body of a Python kernel, with its helpers and the Triton kernels that it launches."""

from opreg.readers.python.bodies.entry import read_body

__all__ = ["read_body"]
