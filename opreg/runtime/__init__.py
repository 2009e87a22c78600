"""Runs calls on NumPy-backed tensors. These names are public."""

from opreg.runtime.dispatch_mode import DispatchMode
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
from opreg.runtime.modes import FakeMode, LoggingMode
from opreg.runtime.runtime import Runtime, current_runtime
from opreg.runtime.tensor import Tensor
from opreg.runtime.tensor_data import Policy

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
    "Runtime",
    "Tensor",
    "current_runtime",
]
