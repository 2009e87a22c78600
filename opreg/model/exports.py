"""What one source file offers to others: wrappers and macros that register, and aliases of `torch.ops`."""

from msgspec import Struct

from opreg.model.declarations import Reading


class Export(Struct, frozen=True, array_like=True, gc=False, order=True):
    """A name that other files can use to register or call an operator."""

    name: str
    """A global, a macro, or `Class.method`."""
    value: str = ""
    """For an alias, its dotted name under `torch`. For a class or an object, its methods that register."""
    is_imported: bool = False
    """The module only passes it on."""


class Reference(Struct, frozen=True, array_like=True, gc=False, order=True):
    """A function or method of a module."""

    path: str
    name: str


class ReadFile(Struct, frozen=True):
    """A file's reading, with its exports and the other files' wrappers that it calls."""

    reading: Reading
    exports: tuple[Export, ...] = ()
    calls: tuple[Reference, ...] = ()
    """The wrappers that it calls."""
    if_uncalled: tuple[tuple[str, Reading], ...] = ()
    """For each of its own wrappers, what to add to the reading if no file calls that one."""
