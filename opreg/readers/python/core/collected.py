"""What a reading has found so far."""

import ast

from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.model.conditions import Condition
from opreg.model.declarations import ALL_SUPPLIES, Declaration, NotRead
from opreg.model.needs import BareCall
from opreg.readers.python.core.values import LibraryObject, Scope


class Collected:
    def __init__(self) -> None:
        self.declarations: list[Declaration] = []
        self.calls: dict[BareCall, None] = {}
        self.not_read: dict[tuple[Location, str | None, str | None], NotRead] = {}
        """By location, namespace and operator."""
        self.destroyed: Condition = ()
        """Guards which state that destroyed libraries are gone. Every later registration gets them."""
        self.short_lived: list[tuple[LibraryObject, Scope]] = []
        """The libraries that nothing keeps alive, each with the scope in which it was made."""
        self.imports: dict[ast.Import | ast.ImportFrom, list[Condition]] = {}
        """The guards under which each import statement ran."""
        self.defined: set[str] = set()
        """The operators that a library's `define` has been given."""
        self.dispatch_rules: dict[tuple[str, object], Location] = {}
        """Where an operator got its `__torch_dispatch__` rule for a class."""
        self.needs_arguments = False
        """A registration depended on an argument that no caller gave."""

    def add_not_read(self, entry: NotRead) -> None:
        """An entry that an earlier one for its statement covers is merged into that, its likely cause."""
        at, namespace = entry.location, entry.namespace
        own = at, namespace, entry.operator
        key = next((key for key in ((at, None, None), (at, namespace, None)) if key in self.not_read), own)
        first = self.not_read.get(key, entry)
        supplies = tuple(each for each in ALL_SUPPLIES if each in (*first.supplies, *entry.supplies))
        pattern = first.pattern if first.pattern == entry.pattern or entry.operator else None
        self.not_read[key] = replace(first, supplies=supplies, pattern=pattern)
