"""Looking into YAML nodes, and collecting what they declare."""

from collections.abc import Iterable
from difflib import get_close_matches

from opreg.diagnostics import Diagnostic, Location, Origin, RuleName
from opreg.dispatcher.records import LibraryKind
from opreg.model.declarations import Declaration, LibraryDecl, NotRead
from opreg.readers.yaml_nodes import (
    MERGE_KEY,
    MappingNode,
    ScalarNode,
    SequenceNode,
    YamlNode,
    is_null,
    location_of,
)
from opreg.readers.yaml_text import pieces_of
from opreg.source.literals import Pieces


def fields_of(node: YamlNode | None) -> dict[str, YamlNode]:
    """A mapping's values by key; nothing for any other node."""
    return {key.value: value for key, value in pairs_of(node)}


def pairs_of(node: YamlNode | None) -> list[tuple[ScalarNode, YamlNode]]:
    """With merge keys applied. Of repeated keys the last counts."""
    if not isinstance(node, MappingNode):
        return []
    own = [(key, value) for key, value in node.value if isinstance(key, ScalarNode)]
    sources = [
        source for key, value in own if key.value == MERGE_KEY for source in items_of(value) or [value]
    ]
    merged = [pair for source in reversed(sources) for pair in pairs_of(source)]
    return list({key.value: (key, value) for key, value in merged + own if key.value != MERGE_KEY}.values())


def items_of(node: YamlNode | None) -> list[YamlNode]:
    return node.value if isinstance(node, SequenceNode) else []


def text_of(node: YamlNode | None) -> str:
    """A scalar's text; nothing for any other node."""
    return node.value.strip() if isinstance(node, ScalarNode) and not is_null(node) else ""


def is_true(node: YamlNode | None) -> bool:
    return text_of(node).lower() in ("true", "yes", "on")


def is_bool(node: YamlNode) -> bool:
    """As YAML 1.1, which the generators read, has it."""
    words = ("true", "false", "yes", "no", "on", "off")
    spellings = {spelling for word in words for spelling in (word, word.title(), word.upper())}
    return isinstance(node, ScalarNode) and not node.style and node.value in spellings


def repeated_keys(node: YamlNode | None) -> list[YamlNode]:
    keys = (
        [key for key, _ in node.value if isinstance(key, ScalarNode)] if isinstance(node, MappingNode) else []
    )
    first = {key.value: key for key in reversed(keys)}
    return [key for key in keys if first[key.value] is not key]


def meant_field(name: str, fields: Iterable[str]) -> str | None:
    """The field that an unknown one is a slip of the pen for. Any other may belong to another generator."""
    return next(iter(get_close_matches(name[:100], fields, 1, 0.85)), None)


def comma_separated(node: YamlNode | None) -> list[str]:
    return [part.strip() for part in text_of(node).split(",") if part.strip()]


class Document:
    def __init__(self, path: str) -> None:
        self.declarations: list[Declaration] = []
        self.diagnostics: list[Diagnostic] = []
        self.not_read: list[NotRead] = []
        self.is_for_edge_runtime = False
        self._path = path
        self._libraries: dict[tuple[str, str | None], LibraryDecl] = {}

    def at(self, node: YamlNode) -> Location:
        return location_of(self._path, node)

    def pieces_of(self, node: YamlNode) -> Pieces:
        return pieces_of(node, self._path)

    def skip(
        self, node: YamlNode, reason: str, namespace: str | None = None, operator: str | None = None
    ) -> None:
        """`operator` is the name, within the namespace, of the only one that is affected."""
        self.not_read.append(
            NotRead(self.at(node), reason, namespace, operator and f"{namespace}::{operator}")
        )

    def refuse(
        self,
        node: YamlNode,
        reason: str,
        help: str | None = None,
        rule: RuleName = "invalid-registry",
        operator: str | None = None,
        assuming: str | None = None,
    ) -> None:
        message = f"torchgen refuses this: {reason}"
        assumptions = (assuming,) if assuming else ()
        self.diagnostics.append(
            Diagnostic(rule, "error", message, self.at(node), operator, help=help, assumptions=assumptions)
        )

    def library(self, namespace: str, node: YamlNode, key: str | None = None) -> LibraryDecl:
        """The block that the generator writes for a namespace, or for one key in it."""
        if (namespace, key) not in self._libraries:
            kind: LibraryKind = "IMPL" if key else "FRAGMENT"
            where = self.at(node)
            library = LibraryDecl(kind, namespace, Origin(where), "c++", key, where if key else None)
            self._libraries[namespace, key] = library
            self.declarations.append(library)
        return self._libraries[namespace, key]
