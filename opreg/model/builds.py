"""What a project's build files say: which files make each library, with which flags, and when."""

from typing import Literal

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.model.conditions import Formula

BuildSystem = Literal["configuration", "compile-commands", "cmake", "setup.py"]

EXTENSION_NAME = "TORCH_EXTENSION_NAME"
"""The macro in which PyTorch's build helpers give an extension its own name."""


class Define(Struct, frozen=True, array_like=True):
    name: str
    value: str | None
    """None if the build makes sure that it is undefined."""
    when: Formula = True


class BuildTarget(Struct, frozen=True, kw_only=True):
    """A library or a program. Paths are as results spell them, and atoms are of the kind `option`."""

    name: str
    system: BuildSystem
    origin: Location
    when: Formula = True
    sources: dict[str, Formula]
    """The files that are compiled for it, and when."""
    defines: tuple[Define, ...] = ()
    include_paths: tuple[str, ...] = ()
    linked_into: tuple[str, ...] = ()
    """If it is only a set of objects, the targets of the same build that take them in."""
    is_linked: bool = True
    """False if its files are only known to be compiled, and not to end up in one binary."""
    is_program: bool = False
    """Two programs are never one process."""


class BuildGap(Struct, frozen=True, array_like=True):
    """A place in a build file that may compile more than is known."""

    location: Location
    reason: str
    is_fault: bool = False
    """The file is broken or too large, which its user will want to know without asking."""


class BuildReading(Struct, frozen=True, kw_only=True):
    """One build: a CMakeLists.txt with all that it brings in, a setup.py or a compilation database."""

    path: str
    system: BuildSystem
    targets: tuple[BuildTarget, ...] = ()
    gaps: tuple[BuildGap, ...] = ()
    files: tuple[str, ...] = ()
    """The build files that it consists of."""


class Compilation(Struct, frozen=True, order=True, array_like=True, cache_hash=True):
    """What the compiler is told about a file, as far as it is certain."""

    defines: tuple[tuple[str, str | None], ...] = ()
    include_paths: tuple[str, ...] = ()


class Membership(Struct, frozen=True, cache_hash=True):
    """A file's part in one target of a build."""

    build: str
    """The path of its top-level file."""
    target: str
    when: Formula
    ties: Formula = True
    """How the macros that the target's files test follow from the build's options."""
    is_linked: bool = True
    rivals: tuple[str, ...] = ()
    """The targets of the same build that are never loaded together with this one."""


class UnbuiltSource(Struct, frozen=True):
    """A source file that matters to the operators, and that no build compiles."""

    location: Location
    """Its first registration, or its definition of `kernel`."""
    kernel: str | None
    target: str
    """The target whose files lie nearest to it."""
    target_at: Location
