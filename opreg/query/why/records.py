"""An explanation, and what it is made from."""

from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from opreg.dispatcher.dispatcher import Dispatcher
from opreg.query.why.causes import Cause, CauseName
from opreg.query.why.messages import Kind

if TYPE_CHECKING:
    from opreg.loader import Build


class Explanation(Struct, frozen=True):
    """One error or warning of PyTorch, explained."""

    kind: Kind
    operator: str | None
    key: str | None
    message: str
    """What happened."""
    facts: tuple[tuple[str, str], ...]
    """Places, schemas and types, each after a label."""
    cause: CauseName | None
    finding: str | None
    """What the inputs show of the cause, if there are inputs and they do."""
    help: str


class WhyContext(NamedTuple):
    """What is known besides the pasted text."""

    base: Dispatcher
    """PyTorch alone. It need not be the version that raised the error."""
    build: "Build | None"


class Diagnosis(NamedTuple):
    """The part of an explanation that depends on the kind of message."""

    message: str
    help: str
    facts: tuple[tuple[str, str | None], ...] = ()
    """Those that the paste lacks are None."""
    cause: Cause | None = None
