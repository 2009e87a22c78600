"""Writes files: declarations as registry YAML, and stubs of kernels."""
