"""How Python files import each other."""

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.model.conditions import Condition, Formula


class ImportEdge(Struct, frozen=True):
    """An import of one of the project's modules."""

    path: str
    condition: Condition
    is_exact: bool
    """No other file has the module's name."""


class ImportedBy(Struct, frozen=True):
    """When a file is imported, as far as the project's own files say."""

    always_with: tuple[str, ...]
    """The files whose import certainly imports it, itself included."""
    condition: Formula
    """What holds whenever the project imports it."""
    programs: tuple[str, ...] | None
    """If only stand-alone scripts can import it, or it is one: those scripts."""
    beyond: tuple[str, ...] = ()
    """If the file is in a package: the stand-alone scripts that cannot import that package."""


class Binaries(Struct, frozen=True):
    """The compiled code that Python files load."""

    first: Location | None = None
    """A call that loads a library, or the import of a private module that has no Python source."""
    foreign: dict[str, Location] = {}
    """Other packages' private modules, by name. An extension's namespace is often named as its module."""
