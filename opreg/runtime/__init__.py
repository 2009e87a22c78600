"""Runs calls on NumPy-backed tensors.

These names are public, and so is `Runtime`: `BaseRuntime` with the importer of `python:` kernels that
`opreg.analysis.kernel_modules` adds.
"""

from opreg.runtime.errors import (
    AmbiguousKernelError,
    ArgumentError,
    CallError,
    EndlessDispatchError,
    FallthroughError,
    MissingKernelError,
    NamedTensorError,
    NotRunnableError,
)
from opreg.runtime.modes import DispatchMode, FakeMode, LoggingMode
from opreg.runtime.runtime import current_runtime
from opreg.runtime.tensor import Policy, Tensor

__all__ = [
    "AmbiguousKernelError",
    "ArgumentError",
    "CallError",
    "DispatchMode",
    "EndlessDispatchError",
    "FakeMode",
    "FallthroughError",
    "LoggingMode",
    "MissingKernelError",
    "NamedTensorError",
    "NotRunnableError",
    "Policy",
    "Tensor",
    "current_runtime",
]
