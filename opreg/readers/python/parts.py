"""The parts of a module that another file's reading can depend on, so that most edits leave it valid."""

from msgspec import Struct


class Part(Struct, frozen=True):
    """A key for `Provider.shared`: its caller depends on this part, and not on the file's whole text."""

    path: str
    name: str
    """What `Outline.part` takes."""
