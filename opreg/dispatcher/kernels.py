"""Kernels: what can sit in a dispatch table."""

from typing import Any, Literal

from msgspec import Struct

Convention = Literal["unboxed", "boxed", "fallthrough", "named-not-supported"]
Continuation = Literal["return", "redispatch", "recall"]


class Kernel(Struct, frozen=True, omit_defaults=True):
    """A kernel, and what is known about it. Registering a bare callable means `Kernel(callable)`."""

    function: Any = None
    """What a call runs. Unboxed, it takes the schema's arguments; boxed, `(op, keyset, stack)`."""
    name: str | None = None
    convention: Convention = "unboxed"
    with_keyset: bool = False
    """An unboxed function takes the key set before the schema's arguments."""
    signature: str | None = None
    """The schema inferred from a typed C++ kernel, such as `(Tensor _0, int _1) -> Tensor _0`."""
    cpp_signature: str | None = None
    """Its C++ type, such as `void(at::Tensor&)`. All typed kernels of an operator must agree."""
    fake: bool = False
    """It is a Meta kernel made by `register_fake`."""
    then: Continuation | None = None
    """How the call goes on after it. None leaves that to the function, or to the default for its key."""
    python: str | None = None
    """`module:callable`, imported when a call is about to run it."""
    backward: str | None = None
    """`module:callable` of a backward function. The kernel records it and redispatches."""
    python_root: str | None = None
    """The folder in which to look for those modules before `sys.path`."""
    implicit: bool = False
    """`custom_op` added it unasked. At Meta and Autograd it stands in for a function that was never given."""

    @property
    def is_fallthrough(self) -> bool:
        return self.convention == "fallthrough"


FALLTHROUGH = Kernel(convention="fallthrough")
"""Makes calls skip the key at which it is registered."""
