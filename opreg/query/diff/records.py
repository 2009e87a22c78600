"""What a comparison finds."""

from typing import Literal

from msgspec import Struct

from opreg.dispatcher.records import Label


class Focus(Struct, frozen=True):
    """What a narrowed comparison is about."""

    operators: frozenset[str]
    keys: frozenset[str]
    """Those whose fallback, and whose coming or going, matters to them."""


class KernelChange(Struct, frozen=True):
    """A kernel, or a fallback, that came, went or changed."""

    key: str
    change: Literal["added", "removed", "changed"]
    detail: str
    """What kind of kernel it is, or how it changed."""
    place: str | None
    """Where it is registered, unless it is PyTorch's own."""
    condition: str | None = None
    """The `#if` or branch around it in the sources."""


class Winner(Struct, frozen=True):
    """What fills a slot: PyTorch's label, and the key at which the kernel is registered."""

    label: Label
    key: str


class WinnerChange(Struct, frozen=True):
    """The two winners are equal where another kernel took over at the same key."""

    key: str
    old: Winner | None
    new: Winner | None


class SchemaChange(Struct, frozen=True):
    old: str | None
    new: str | None
    breaking: bool
    reason: str | None
    """Why existing calls break."""


class OperatorChange(Struct, frozen=True):
    name: str
    schema: SchemaChange | None
    properties: tuple[str, ...]
    """Changes to its tags and the rest of its def, each as a phrase."""
    kernels: tuple[KernelChange, ...]
    slots: tuple[WinnerChange, ...]
    """Without the slots that only a fallback's coming or going changes."""


class LoneOperator(Struct, frozen=True):
    """An operator that only one side has."""

    schema: str | None
    kernels: tuple[str, ...]
    condition: str | None


class Diff(Struct, frozen=True):
    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[OperatorChange, ...]
    fallbacks: tuple[KernelChange, ...]
    details: dict[str, LoneOperator]
    """For each name in `added` and `removed`."""
    keys_added: tuple[str, ...] = ()
    keys_removed: tuple[str, ...] = ()
    classes_added: tuple[str, ...] = ()
    classes_removed: tuple[str, ...] = ()

    @property
    def differs(self) -> bool:
        lists = self.keys_added, self.keys_removed, self.classes_added, self.classes_removed
        return bool(self.details or self.changed or self.fallbacks or any(lists))
