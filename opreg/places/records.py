"""The places of an operator, in every build."""

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.model.bodies import Verdict


class DefPlace(Struct, frozen=True):
    location: Location
    schema: str
    """As it is written, with the operator's full name."""
    targets: tuple[str, ...] = ()
    is_builtin: bool = False
    """It is PyTorch's, so its file is not at hand."""
    may_bind_name: bool = False
    """It gives an object that calls the operator, as `custom_op` does, or a wrapper may."""


class PythonReference(Struct, frozen=True):
    """A registry's `python:` kernel."""

    name: str
    """As `module:callable`."""
    folder: str
    """The registry's."""


class KernelPlace(Struct, frozen=True):
    key: str
    location: Location
    """The statement that registers it."""
    name: str | None = None
    function: Location | None = None
    """The function that has the body, or else its declaration."""
    is_fake: bool = False
    targets: tuple[str, ...] = ()
    is_builtin: bool = False
    python: PythonReference | None = None

    @property
    def title(self) -> str:
        return "fake" if self.is_fake else self.key


class ArgumentPlace(Struct, frozen=True):
    """What the kernels do to an argument that holds tensors."""

    name: str
    title: str
    """The name for people. An inferred schema only numbers its arguments, so this adds the kernel's."""
    effect: Verdict
    is_marked: bool
    """Each def marks it as mutated."""
    location: Location | None = None
    """The store, or where it escapes."""
    assumptions: tuple[str, ...] = ()


class OperatorPlaces(Struct, frozen=True):
    name: str
    defs: tuple[DefPlace, ...] = ()
    kernels: tuple[KernelPlace, ...] = ()
    arguments: tuple[ArgumentPlace, ...] = ()
    uses: tuple[Location, ...] = ()
    possible_uses: tuple[Location, ...] = ()
    """If it has no `uses`, the strings and attributes of its name, by which code may still reach it."""
