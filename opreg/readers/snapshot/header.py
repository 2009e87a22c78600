"""The `snapshot:` mapping of a registry."""

from typing import Annotated

from msgspec import Meta, Struct

from opreg.dispatcher.base import Rules
from opreg.dispatcher.facts import Facts
from opreg.keys import KeyData, KeyModel, UnknownKeyError, names

_NEEDED_KEYS = (
    names.COMPOSITE_IMPLICIT,
    names.AUTOGRAD,
    names.AUTOGRAD_OTHER,
    names.BACKEND_SELECT,
    names.META,
)


class Layer(Struct, frozen=True, forbid_unknown_fields=True):
    imports: tuple[str, ...]
    """The modules whose import added it."""
    libraries: int
    """How many entries of `libraries:` it takes up."""
    inconsistent: tuple[str, ...] = ()
    """The operators that failed PyTorch's check of their stored table."""


class SnapshotHeader(Struct, frozen=True, forbid_unknown_fields=True):
    torch: str
    keys: KeyData
    rules: Rules
    layers: Annotated[tuple[Layer, ...], Meta(min_length=1, max_length=2)]
    facts: Facts = Facts()
    """A table that is missing comes from the bundled release."""

    def __post_init__(self) -> None:
        try:
            model = KeyModel(self.keys)
            for group in (_NEEDED_KEYS, self.keys.included, self.keys.excluded, *self.keys.aliases.values()):
                model.bits_of(group)
        except UnknownKeyError as error:
            raise ValueError(error.message) from None
