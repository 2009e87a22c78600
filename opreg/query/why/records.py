"""An explanation, and what it is made from."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from opreg.diagnostics import Diagnostic
from opreg.dispatcher.base import Base, spelled
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.query.why.causes import Cause, CauseName
from opreg.query.why.fields import Kind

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
    """The details: places, schemas and types, each after a label."""
    cause: CauseName | None
    finding: str | None
    """What the inputs show of the cause, if there are inputs and they do."""
    help: str


Findings = Callable[[str | None, Collection[str]], list[Diagnostic]]
"""What some of lint's rules find on all overloads of an operator, or on any."""


class WhyContext(NamedTuple):
    """What is known besides the pasted text."""

    pytorch: Dispatcher
    """The base with no inputs. It need not be the version that raised the error."""
    build: "Build | None"
    findings: Findings

    @property
    def base(self) -> Base:
        return self.pytorch.base

    @property
    def version(self) -> str:
        return spelled(self.base.release)

    def is_pytorchs(self, operator: str | None) -> bool:
        """By its namespace, as the PyTorch that ran may have operators that the base lacks."""
        namespace = (operator or "").partition("::")[0]
        if not operator or (self.build and namespace in self.build.inventory.own_namespaces - {"aten"}):
            return False
        base = self.base
        is_in_base = any(name.startswith(f"{namespace}::") for name in base.contents.operators)
        return is_in_base or namespace in base.outside.namespaces


class Diagnosis(NamedTuple):
    """The part of an explanation that depends on the kind of message."""

    message: str
    help: str
    details: tuple[tuple[str, str | None], ...] = ()
    """Those that the paste lacks are None."""
    cause: Cause | None = None


def sentence(help: str) -> str:
    """A finding's help has no full stop, and may be a question."""
    return help if help.endswith("?") else f"{help}."
