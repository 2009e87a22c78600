"""Reads the body of a C++ kernel, with its helpers and the device kernels that it launches."""

from opreg.readers.cpp.bodies.entry import read_body

__all__ = ["read_body"]
