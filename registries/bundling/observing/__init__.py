"""Observes what composites and backward passes call, on a real backend that has no kernels.

It runs in the interpreter of the release that is measured, so it imports nothing of opreg.
"""
