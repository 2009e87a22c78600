"""What would mend a finding, in steps that need no file's text. `opreg.fixes` turns them into edits."""

from msgspec import Struct

from opreg.diagnostics import Location


class _Step(Struct, frozen=True, tag=True):
    location: Location


class Splice(_Step, frozen=True):
    """`text` in place of `old[start:end]`, where `old` is what the location must still hold."""

    old: str
    start: int
    end: int
    text: str


class ChangeWord(_Step, frozen=True):
    """Replaces the last occurrence of a word within the location."""

    old: str
    new: str


class ExtendMutatesArgs(_Step, frozen=True):
    """The location is the Python call that defines the operator."""

    marked: tuple[str, ...]
    added: tuple[str, ...]
    wrapper: Location | None
    """A place in the function that it calls, if that is the project's own."""
    is_inferred: bool


class FakeParameter(Struct, frozen=True):
    name: str
    type: str
    """As the schema prints it."""
    is_keyword_only: bool = False
    is_new: bool = False
    default: str | None = None


class AddParameters(_Step, frozen=True):
    """The location is a Python function."""

    parameters: tuple[FakeParameter, ...]
    """Those that take the schema's arguments afterwards, in order."""


class DropRules(_Step, frozen=True):
    """The location is a suppression."""

    comment: str
    rules: tuple[str, ...]


Step = Splice | ChangeWord | ExtendMutatesArgs | AddParameters | DropRules


class Repair(Struct, frozen=True):
    message: str
    steps: tuple[Step, ...]
    """All or none are made."""
    safe: bool
