"""The inspector and linter for PyTorch operator registrations.

The names in `__all__` are the public API, and stay supported. Every submodule is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opreg.api import backend_coverage, diff, dispatch, dump_state, dump_table, lint_files, load, why
    from opreg.diagnostics import Diagnostic, InputError, Location, OpregError
    from opreg.dispatcher.dispatcher import Dispatcher
    from opreg.dispatcher.errors import (
        DuplicateDefError,
        DuplicateFallbackError,
        DuplicateKernelError,
        DuplicateLibraryError,
        FakeOnCompositeError,
        FakeWithoutDefError,
        InvalidKeyError,
        InvalidLibraryError,
        InvalidSchemaError,
        InvalidTagError,
        KeyMismatchError,
        MisplacedRegistrationError,
        NamespaceMismatchError,
        NotRegisteredError,
        RegistrationError,
        SchemaMismatchError,
        SignatureMismatchError,
        UndefinedClassError,
    )
    from opreg.dispatcher.kernels import FALLTHROUGH, Kernel
    from opreg.dispatcher.library import KernelOverrideWarning, Library
    from opreg.dispatcher.registrar import Registration
    from opreg.keys import KeySet
    from opreg.query.trace import Trace
    from opreg.runtime import (
        AmbiguousKernelError,
        ArgumentError,
        CallError,
        DispatchMode,
        EndlessDispatchError,
        FakeMode,
        FallthroughError,
        LoggingMode,
        MissingKernelError,
        NamedTensorError,
        NotRunnableError,
        Policy,
        Runtime,
        Tensor,
        current_runtime,
    )

# A name's module is imported when the name is first used, so that `import opreg` costs nothing.
_MODULES = {
    "api": ("backend_coverage", "diff", "dispatch", "dump_state", "dump_table", "lint_files", "load", "why"),
    "diagnostics": ("Diagnostic", "InputError", "Location", "OpregError"),
    "dispatcher.dispatcher": ("Dispatcher",),
    "dispatcher.errors": (
        "DuplicateDefError",
        "DuplicateFallbackError",
        "DuplicateKernelError",
        "DuplicateLibraryError",
        "FakeOnCompositeError",
        "FakeWithoutDefError",
        "InvalidKeyError",
        "InvalidLibraryError",
        "InvalidSchemaError",
        "InvalidTagError",
        "KeyMismatchError",
        "MisplacedRegistrationError",
        "NamespaceMismatchError",
        "NotRegisteredError",
        "RegistrationError",
        "SchemaMismatchError",
        "SignatureMismatchError",
        "UndefinedClassError",
    ),
    "dispatcher.kernels": ("FALLTHROUGH", "Kernel"),
    "dispatcher.library": ("KernelOverrideWarning", "Library"),
    "dispatcher.registrar": ("Registration",),
    "keys": ("KeySet",),
    "query.trace": ("Trace",),
    "runtime": (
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
    ),
}

__all__ = [
    "FALLTHROUGH",
    "AmbiguousKernelError",
    "ArgumentError",
    "CallError",
    "Diagnostic",
    "DispatchMode",
    "Dispatcher",
    "DuplicateDefError",
    "DuplicateFallbackError",
    "DuplicateKernelError",
    "DuplicateLibraryError",
    "EndlessDispatchError",
    "FakeMode",
    "FakeOnCompositeError",
    "FakeWithoutDefError",
    "FallthroughError",
    "InputError",
    "InvalidKeyError",
    "InvalidLibraryError",
    "InvalidSchemaError",
    "InvalidTagError",
    "Kernel",
    "KernelOverrideWarning",
    "KeyMismatchError",
    "KeySet",
    "Library",
    "Location",
    "LoggingMode",
    "MisplacedRegistrationError",
    "MissingKernelError",
    "NamedTensorError",
    "NamespaceMismatchError",
    "NotRegisteredError",
    "NotRunnableError",
    "OpregError",
    "Policy",
    "Registration",
    "RegistrationError",
    "Runtime",
    "SchemaMismatchError",
    "SignatureMismatchError",
    "Tensor",
    "Trace",
    "UndefinedClassError",
    "backend_coverage",
    "current_runtime",
    "diff",
    "dispatch",
    "dump_state",
    "dump_table",
    "lint_files",
    "load",
    "why",
]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"opreg.{module}"), name)
    raise AttributeError(f"module 'opreg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
