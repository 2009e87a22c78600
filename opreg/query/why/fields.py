"""A message of PyTorch's as a record, and how to take its fields from the text around its words."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from opreg.dispatcher.records import Label
from opreg.query.why.paste import after, before, phrase, unbroken
from opreg.schema import Schema, SchemaError

Kind = Literal[
    "missing-kernel",
    "no-tensor-arguments",
    "ambiguous-kernel",
    "no-such-operator",
    "duplicate-library",
    "duplicate-def",
    "duplicate-fallback",
    "schema-mismatch",
    "signature-mismatch",
    "overridden-kernel",
    "no-fake",
    "no-autograd",
    "call-mismatch",
    "parameter-mismatch",
    "gradient-count",
    "unsupported-dtype",
    "no-batching-rule",
    "no-such-class",
    "load-error",
    "traced-data-access",
    "returned-alias",
    "undeclared-alias",
    "undeclared-mutation",
    "failing-fake",
    "wrong-fake",
    "untraceable-function",
    "auto-functionalized",
    "uninferable-schema",
    "invalid-schema",
    "meta-on-composite",
    "refused-autograd",
    "missing-api",
]

LONGEST_FIELD = 4096
LONGEST_NAME = 400
NAME = re.compile(r"(\w+)(?:::|\.)(\w+)(\.\w+)?")
_PLACE = re.compile(r".{1,1000}?:\d+")
_LONGEST_MESSAGE = 64 * 1024


class TableRow(Struct, frozen=True):
    label: Label
    place: str


class Message(Struct, frozen=True):
    """What one message says."""

    kind: Kind
    operator: str | None = None
    key: str | None = None
    variant: str | None = None
    """Which of the kind's several messages it is."""
    details: dict[str, str] = {}
    table: dict[str, TableRow] = {}
    filled: tuple[str, ...] = ()
    """The slots that it lists as filled."""
    subject: str | None = None
    """What it is about, where that is no operator: a namespace, a function, a library."""


class Hit(Struct, frozen=True):
    """A message's distinctive words in a paste."""

    text: str
    start: int
    end: int
    limit: int
    """Where the next message's words start."""

    @property
    def lead(self) -> str:
        return self.above(LONGEST_NAME)

    @property
    def rest(self) -> str:
        return self.text[self.end : min(self.limit, self.end + _LONGEST_MESSAGE)]

    @property
    def head(self) -> str:
        """The start of what follows, even if that runs into another message's words."""
        return self.below(LONGEST_NAME)

    def above(self, length: int = LONGEST_FIELD) -> str:
        return self.text[max(self.start - length, 0) : self.start]

    def below(self, length: int = LONGEST_FIELD) -> str:
        return self.text[self.end : self.end + length]


Reader = Callable[[Hit], Message | None]


def named(kind: Kind, find: Callable[[Hit], str | None], variant: str | None = None) -> Reader:
    return lambda hit: Message(kind, name, variant=variant) if (name := find(hit)) else None


def qualified(text: str) -> str | None:
    """The operator whose name, in either spelling, starts the text, unless it is cut short."""
    head = text.strip()[:LONGEST_NAME]
    name = NAME.match(head)
    if not name or head.startswith(("...", "\u2026"), name.end()):
        return None
    return f"{name[1]}::{name[2]}{name[3] or ''}".removesuffix(".default")


def field(text: str, start: str, *ends: str) -> str:
    return before((after(text, start) if start else text)[:LONGEST_FIELD], *ends).strip()


def name_until(text: str, *ends: str) -> str | None:
    name = unbroken(field(text, "", *ends))
    is_cut = text[:LONGEST_NAME].replace("\n", "").lstrip().startswith(f"{name.rstrip('.')}...")
    return None if is_cut else qualified(name)


def name_ending(lead: str) -> str | None:
    """The name that ends the text. It starts on the last line unless that holds only its end."""
    lines = lead.rstrip().split("\n")
    for count in (1, 2):
        word = "".join(lines[-count:]).rpartition(" ")[2]
        if name := re.search(r"\b\w+::\w+(\.\w+)?$", word):
            return name[0]
    return None


def word_in(text: str) -> str | None:
    word = re.fullmatch(r"\w{1,200}", unbroken(text))
    return word and word[0]


def place_in(text: str) -> str:
    """Whatever a registration's debug text is; usually it names a file and line."""
    located = phrase("registered at").match(text.lstrip())
    if not located:
        return text.strip().partition("\n")[0][:LONGEST_NAME]
    path = text.lstrip()[located.end() :][:LONGEST_FIELD]
    place = _PLACE.match(unbroken(path))
    return place[0] if place else path.strip().partition("\n")[0]


def given(**details: str | None) -> dict[str, str]:
    return {name: value for name, value in details.items() if value}


def dotted(text: str) -> str | None:
    """Only a whole `namespace.name.overload` counts, as other tools use the same words."""
    head = text[:LONGEST_NAME]
    name = re.match(r"\w+\.\w+\.default", unbroken(head)) or re.match(r"\s?\w+\.\w+\.\w+\.{0,3}", head)
    return name and qualified(name[0])


def one_line(text: str) -> str:
    """For a type or a schema, in which a line break is taken to have replaced a space."""
    return " ".join(text.split())


def parsed(parse: Callable[[str], Schema], text: str) -> Schema | None:
    """Parses a pasted schema, in which a line break may have replaced a space or cut a word."""
    for joint in (" ", ""):
        with suppress(SchemaError):
            return parse(text.replace("\n", joint))
    return None


def is_shared_place(place: str) -> bool:
    """Many libraries share a line inside `torch.library`, and PyTorch 2.4 names no file for any in Python."""
    path = place.replace("\\", "/")
    return any(part in path for part in ("torch/library.py", "torch/_library/", "/dev/null"))
