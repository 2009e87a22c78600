"""Typed access to YAML nodes. A wrong value is reported and read as absent, so one run finds every fault."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

from opreg.diagnostics import Diagnostic, Location, Related, did_you_mean, listed
from opreg.readers.yaml_nodes import (
    LINE_BREAK,
    MERGE_KEY,
    QUOTE_THE_SCHEMA,
    MappingNode,
    ScalarNode,
    SequenceNode,
    YamlNode,
    is_null,
    location_of,
)
from opreg.readers.yaml_text import folded_pieces_of, pieces_of
from opreg.source.literals import Pieces

T = TypeVar("T")
Fields = dict[str, YamlNode]

MAX_DIAGNOSTICS = 1000
_LONGEST_ENTRY = 100
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NODE_NOUNS = {MappingNode: "a mapping", SequenceNode: "a list", ScalarNode: "a single value"}


class TooManyFaultsError(Exception):
    """The file is no registry, and reading on would only bury the first faults."""


class NodeReader:
    def __init__(self, path: str) -> None:
        self.path = path
        self.diagnostics: dict[Diagnostic, None] = {}
        """Without repeats, which an anchor used twice would give."""
        self.faults = 0
        self.source = ""

    def report(
        self, node: YamlNode, message: str, help: str | None = None, earlier: YamlNode | None = None
    ) -> None:
        related = (Related(self.locate(earlier), "first given here"),) if earlier else ()
        diagnostic = Diagnostic("invalid-registry", "error", message, self.locate(node), None, related, help)
        self.diagnostics[diagnostic] = None
        self.faults += 1
        if self.faults >= MAX_DIAGNOSTICS:
            raise TooManyFaultsError

    def locate(self, node: YamlNode) -> Location:
        return location_of(self.path, node)

    def pieces(self, node: YamlNode) -> Pieces:
        if node.line == node.end_line:
            return pieces_of(node, self.path)
        return folded_pieces_of(node, self.path, self._lines)

    @cached_property
    def _lines(self) -> list[str]:
        return LINE_BREAK.split(self.source)

    def fields(self, node: YamlNode, noun: str, allowed: Collection[str]) -> Fields | None:
        """A mapping's values by name, merge keys applied and empty ones left out."""
        if type(node) is not MappingNode:
            self._wrong_type(node, noun, "a mapping", f"its fields are {listed(allowed)}")
            return None
        found: Fields = {}
        names: dict[str, YamlNode] = {}
        for key, value in node.value:
            name = key.value if type(key) is ScalarNode else ""
            if name in allowed and name not in names:
                names[name] = key
                found[name] = value
            elif name == MERGE_KEY:
                for source in value.value if type(value) is SequenceNode else [value]:
                    found = (self.fields(source, noun, allowed) or {}) | found
            elif name in names:
                self.report(key, f"`{name}` is given twice in {noun}", "keep one of them", names[name])
            elif _has_cut_schema(node.value[:_LONGEST_ENTRY]):
                self.report(node, "YAML splits this schema and reads a part as a field", QUOTE_THE_SCHEMA)
                return None
            else:
                help = did_you_mean(name, allowed) or f"its fields are {listed(allowed)}"
                self.report(key, f"{noun} has no field `{name}`", help)
        return {name: value for name, value in found.items() if not is_null(value)}

    def text(self, fields: Fields, name: str) -> str | None:
        node = fields.get(name)
        if node is None:
            return None
        if type(node) is ScalarNode:
            text: str = node.value
            return text
        self._wrong_type(node, f"`{name}`", "text", "give one value here, in quotes if it has brackets")
        return None

    def choice(self, fields: Fields, name: str, choices: Mapping[str, T]) -> T | None:
        """`choices` are in lower case, with dashes."""
        text = self.text(fields, name)
        if text is None:
            return None
        word = text.strip().lower().replace("_", "-")
        if word not in choices:
            first_spellings = {value: spelling for spelling, value in reversed(list(choices.items()))}
            usual = [spelling for spelling in choices if spelling in first_spellings.values()]
            help = did_you_mean(word, usual) or f"use {listed(usual, 'or')}"
            self.report(fields[name], f"`{name}` cannot be {text!r}", help)
        return choices.get(word)

    def flag(self, fields: Fields, name: str) -> bool | None:
        return self.choice(fields, name, _TRUTH)

    def items(self, fields: Fields, name: str) -> list[YamlNode]:
        node = fields.get(name)
        if node is None:
            return []
        if type(node) is not SequenceNode:
            self._wrong_type(node, f"`{name}`", "a list", "start each entry with `- `")
            return []
        return [item for item in node.value if not is_null(item)]

    def words(self, fields: Fields, name: str) -> Iterator[YamlNode]:
        """The scalars of a list. A single one may stand without brackets."""
        for node in [fields[name]] if type(fields.get(name)) is ScalarNode else self.items(fields, name):
            if type(node) is ScalarNode:
                yield node
            else:
                self._wrong_type(node, f"an entry of `{name}`", "text")

    def _wrong_type(self, node: YamlNode, noun: str, wanted: str, help: str | None = None) -> None:
        self.report(node, f"{noun} must be {wanted}, and this is {_NODE_NOUNS[type(node)]}", help)


def _has_cut_schema(pairs: list[tuple[YamlNode, YamlNode]]) -> bool:
    """As in `{schema: f(int a, int b) -> int}` and `- f(str s="a: b") -> int`."""
    return any(type(key) is ScalarNode and ("(" in key.value or ")" in key.value) for key, _ in pairs)
