"""Measures a live PyTorch and writes the result as JSON.

A copy of this package runs in the user's interpreter, which need not have opreg. So it imports nothing else
of ours, imports its own modules relatively, and keeps to the Python 3.8 that PyTorch 2.4 supports.
"""
