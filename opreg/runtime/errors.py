"""The ways in which running a call fails."""

from opreg.diagnostics import OpregError


class CallError(OpregError, RuntimeError):
    """A call, or an operation on a tensor or on the thread's state, is refused. PyTorch refuses it too."""


class ArgumentError(CallError):
    """The arguments of a call do not fit the operator's schema."""


class MissingKernelError(CallError, NotImplementedError):
    """The slot that the call reaches is empty."""


class FallthroughError(CallError):
    """A redispatch lands on a fallthrough, which only a fresh call skips."""


class AmbiguousKernelError(CallError):
    """The call reaches AutogradOther, which a composite and a backend kernel both claim."""


class NamedTensorError(CallError):
    """The call reaches a kernel that refuses named tensors."""


class EndlessDispatchError(CallError):
    """Kernels keep passing the call on, and none returns."""


class NotRunnableError(OpregError):
    """opreg has no Python for a kernel or a derivative. The call may well work in PyTorch."""
