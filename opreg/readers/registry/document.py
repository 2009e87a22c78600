"""A registry file's top level."""

from typing import Any

import msgspec
from msgspec import Struct

from opreg.diagnostics import Diagnostic, Location
from opreg.model.declarations import Declaration, Reading
from opreg.readers import yaml_nodes
from opreg.readers.registry.fields import MAX_DIAGNOSTICS, MERGE_KEY, Fields, NodeReader, TooManyFaultsError
from opreg.readers.registry.libraries import LibraryReader
from opreg.readers.snapshot.header import SnapshotHeader
from opreg.readers.yaml_nodes import MappingNode, ScalarNode, SequenceNode, YamlNode

FORMAT_VERSION = 1
MAX_ENTRIES = 320_000
_ENTRY_WEIGHTS = {"classes": 1, "impls": 1, "ops": 2}
"""A schema takes twice the memory of a kernel."""
_KERNELS_OF_AN_OP = ("impl", "backward", MERGE_KEY)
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
    """None also where it is damaged."""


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
    libraries = nodes.items(fields, "libraries")
    _check_size(nodes, libraries)
    declarations: list[Declaration] = []
    for node in libraries:
        declarations += LibraryReader(nodes).read(node)
    reading = Reading(
        declarations=tuple(declarations),
        diagnostics=tuple(nodes.diagnostics),
        comments=yaml_nodes.comments(nodes.path, text),
    )
    base = Setting(torch, nodes.locate(fields["torch"])) if torch else None
    return RegistryFile(reading, base, builtins, includes, "snapshot" in fields, snapshot)


def _check_size(nodes: NodeReader, libraries: list[YamlNode]) -> None:
    """An entry can be one node, yet costs far more memory, so entries are counted before any is read."""
    count = 0
    for library in libraries:
        count += 1 + _entry_count(library)
        if count > MAX_ENTRIES:
            message = f"the file is over the limit of {MAX_ENTRIES:,} entries, of which an op is two"
            raise yaml_nodes.YamlError("over-limit", message, nodes.locate(library))


def _entry_count(library: YamlNode) -> int:
    count = 0
    for key, value in library.value if type(library) is MappingNode else ():
        if key.value == MERGE_KEY:
            count += sum(map(_entry_count, value.value if type(value) is SequenceNode else [value]))
        elif type(key) is ScalarNode and type(value) is SequenceNode:
            count += _ENTRY_WEIGHTS.get(key.value, 0) * len(value.value)
            ops = (each for each in value.value if key.value == "ops" and type(each) is MappingNode)
            count += sum(name.value in _KERNELS_OF_AN_OP for each in ops for name, _ in each.value)
    return count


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
