"""What a dispatcher holds, as plain records that the cache can store."""

import re
from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Origin
from opreg.dispatcher.kernels import Kernel
from opreg.schema import with_bare_marks

LibraryKind = Literal["DEF", "FRAGMENT", "IMPL"]
MACROS = {"DEF": "TORCH_LIBRARY", "FRAGMENT": "TORCH_LIBRARY_FRAGMENT", "IMPL": "TORCH_LIBRARY_IMPL"}

Label = Literal[
    "kernel",
    "default backend kernel",
    "nested kernel",
    "ambiguous autogradother",
    "math kernel",
    "autograd kernel",
    "batched kernel",
    "backend fallback",
]


class Definition(Struct, frozen=True, array_like=True, gc=False):
    """An operator's def."""

    schema: str
    """As PyTorch prints it."""
    origin: Origin
    tags: tuple[str, ...] = ()
    alias_analysis: str = "FROM_SCHEMA"
    python_module: str | None = None
    structured_delegate: str | None = None
    written: str | None = None
    """The schema as it was written. Printing loses some defaults: `int[] x=[1,1]` prints `int[] x=1`."""
    builtin: bool = False

    @property
    def as_written(self) -> str:
        """For people: under the full name, and on one line."""
        if self.written is None or "(" not in self.written:
            return with_bare_marks(self.schema)
        signature = re.sub(r"\s*\n\s*", " ", self.written[self.written.index("(") :].strip())
        return self.schema.partition("(")[0] + signature


class Registered(Struct, frozen=True, array_like=True):
    """A kernel at a key of an operator, or a fallback at a key."""

    key: str
    kernel: Kernel
    origin: Origin
    builtin: bool = False
    keyless: bool = False
    """C++ gave no key. That means CompositeImplicitAutograd, and refreshes the whole stored table."""
    python_key: str | None = None
    """The key as `torch.library` was given it, which is what `allow_override=False` compares."""


class Slot(Struct, frozen=True, array_like=True):
    """What fills one slot of a table, with PyTorch's label for the rule that put it there."""

    label: Label
    registered: Registered
    """For the ambiguous kernel, the composite that causes it."""

    @property
    def is_ambiguous(self) -> bool:
        return self.label == "ambiguous autogradother"

    @property
    def is_fallback(self) -> bool:
        return self.label == "backend fallback"

    @property
    def is_fallthrough(self) -> bool:
        return self.registered.kernel.is_fallthrough and not self.is_ambiguous

    @property
    def debug(self) -> str:
        return "ambiguous_autogradother" if self.is_ambiguous else self.registered.origin.debug


class OperatorState(Struct, array_like=True):
    """Everything about one operator."""

    definition: Definition | None = None
    kernels: dict[str, list[Registered]] = {}
    """Each key's stack, oldest first. The last is active."""
    stale: dict[str, Slot | None] = {}
    """The slots whose stored kernel is not the recomputed one."""
    order_dependent: tuple[str, ...] = ()
    """The slots that depend on the unknown order in which source files register."""
    inconsistent: bool = False
    """It failed PyTorch's invariant check when the snapshot was taken: some slot was stale."""
    first_typed: list[Registered] = []
    """The kernels that fixed its C++ signatures. They stick even if the kernel is removed or refused."""
