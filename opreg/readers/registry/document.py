"""A registry file's top level."""

from typing import Any

import msgspec
from msgspec import Struct

from opreg.diagnostics import Diagnostic, Location
from opreg.model.declarations import Declaration, Reading
from opreg.readers import yaml_nodes, yaml_text
from opreg.readers.registry.fields import MAX_DIAGNOSTICS, Fields, NodeReader, TooManyFaultsError
from opreg.readers.registry.libraries import LibraryReader
from opreg.readers.snapshot.header import SnapshotHeader
from opreg.readers.yaml_nodes import MappingNode, ScalarNode, SequenceNode, YamlNode

FORMAT_VERSION = 1
TOP_FIELDS = ("version", "torch", "builtins", "include", "libraries", "snapshot")


class Setting(Struct, frozen=True):
    text: str
    location: Location


class RegistryFile(Struct, frozen=True):
    reading: Reading
    torch: Setting | None = None
    builtins: bool | None = None
    includes: tuple[Setting, ...] = ()
    is_snapshot: bool = False
    snapshot: SnapshotHeader | None = None
    """None if the file is no snapshot, or its `snapshot:` mapping is damaged."""


def read(path: str, content: bytes) -> RegistryFile:
    """Never raises: a file that cannot be read at all has only diagnostics."""
    nodes = NodeReader(path)
    try:
        with yaml_nodes.collection_paused():
            return _read(nodes, yaml_nodes.decode(path, content))
    except yaml_nodes.YamlError as error:
        return RegistryFile(Reading(diagnostics=(error.diagnostic,)))
    except TooManyFaultsError:
        message = f"the file was not read further: it is over the limit of {MAX_DIAGNOSTICS:,} faults"
        last = Diagnostic("over-limit", "error", message, next(reversed(nodes.diagnostics)).location)
        return RegistryFile(Reading(diagnostics=(*nodes.diagnostics, last)))


def _read(nodes: NodeReader, text: str) -> RegistryFile:
    root, nodes.source = yaml_nodes.compose(nodes.path, text), text
    if root is None or not _has_known_version(nodes, root):
        return RegistryFile(Reading(diagnostics=tuple(nodes.diagnostics)))
    fields = nodes.fields(root, "a registry", _with_extensions(root)) or {}
    torch = nodes.text(fields, "torch")
    builtins = nodes.flag(fields, "builtins")
    includes = tuple(Setting(node.value, nodes.locate(node)) for node in nodes.words(fields, "include"))
    snapshot = _snapshot(nodes, fields)
    declarations: list[Declaration] = []
    for node in nodes.items(fields, "libraries"):
        declarations += LibraryReader(nodes).read(node)
    reading = Reading(
        declarations=tuple(declarations),
        diagnostics=tuple(nodes.diagnostics),
        comments=yaml_text.comments(nodes.path, text),
    )
    base = Setting(torch, nodes.locate(fields["torch"])) if torch else None
    return RegistryFile(reading, base, builtins, includes, "snapshot" in fields, snapshot)


def _with_extensions(root: YamlNode) -> list[str]:
    """As in other YAML formats, a top-level `x-...` field is free to hold anchors."""
    pairs = root.value if type(root) is MappingNode else ()
    return [*TOP_FIELDS, *(key.value for key, _ in pairs if str(key.value).startswith("x-"))]


def _has_known_version(nodes: NodeReader, root: YamlNode) -> bool:
    """Checked first, as the fields of a later version would otherwise be reported as mistakes."""
    for key, value in root.value if type(root) is MappingNode else ():
        text = value.value if type(value) is ScalarNode else ""
        if key.value != "version" or text in (str(FORMAT_VERSION), f"{FORMAT_VERSION}.0"):
            continue
        if text.isdecimal() and text.strip("0"):
            message = (
                f"this registry is in format version {text}, and this opreg reads version {FORMAT_VERSION}"
            )
            nodes.report(value, message, "upgrade opreg")
            return False
        nodes.report(value, f"`version` must be {FORMAT_VERSION}", "PyTorch's version goes in `torch:`")
    return True


def _snapshot(nodes: NodeReader, fields: Fields) -> SnapshotHeader | None:
    if "snapshot" not in fields:
        return None
    help = "only `opreg snapshot` writes this part; take the snapshot again"
    try:
        header = msgspec.convert(_plain(fields["snapshot"]), SnapshotHeader, strict=False)
    except msgspec.ValidationError as error:
        nodes.report(fields["snapshot"], f"`snapshot` is damaged: {error}", help)
        return None
    if sum(layer.libraries for layer in header.layers) != len(nodes.items(fields, "libraries")):
        nodes.report(fields["snapshot"], "the snapshot's layers do not add up to its libraries", help)
    return header


def _plain(node: YamlNode) -> Any:
    if type(node) is MappingNode:
        return {str(key.value): _plain(value) for key, value in node.value}
    return [_plain(item) for item in node.value] if type(node) is SequenceNode else node.value
