"""YAML as a tree of positioned nodes, within the limits. Scalars stay text: `2.10` is not `2.1`."""

import gc
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any

import yaml
from msgspec import Struct

from opreg.diagnostics import Diagnostic, Location, OpregError, RuleName
from opreg.source.text import decoded

MAX_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 64
MAX_NODES = 5_000_000
"""With aliases expanded. Users have stored files up to these limits, so they may only rise."""

_TOO_DEEP = f"nesting is over the limit of {MAX_DEPTH} levels"
_TOO_MANY = f"the file is over the limit of {MAX_NODES:,} YAML nodes, with aliases expanded"
_EVENTS_PER_BATCH = 500
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
MERGE_KEY = "<<"
QUOTE_THE_SCHEMA = "put the schema in quotes: YAML gives `: `, ` #`, commas and brackets its own meaning"


class YamlNode(Struct, gc=False, eq=False):
    """A quarter of the size of PyYAML's node with its two marks. Lines and columns count from 1."""

    value: Any
    style: str | bool | None
    """A scalar's quote or block mark; for a collection, whether it is in brackets."""
    line: int
    column: int
    end_line: int
    end_column: int


class ScalarNode(YamlNode):
    """Its value is its text."""


class SequenceNode(YamlNode):
    """Its value is a list of nodes."""


class MappingNode(YamlNode):
    """Its value is a list of pairs of nodes."""


class YamlError(OpregError):
    """The file is not YAML, or is over a limit."""

    def __init__(self, rule: RuleName, message: str, location: Location, help: str | None = None) -> None:
        super().__init__(f"{location}: {message}", help=help)
        self.diagnostic = Diagnostic(rule, "error", message, location, help=help)


def decode(path: str, content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise YamlError("over-limit", f"the file is over the limit of {MAX_BYTES >> 20} MiB", Location(path))
    try:
        return decoded(content, "yaml", "strict")
    except UnicodeDecodeError as error:
        where = _location_after(path, error.object[: error.start].decode(error.encoding, "replace"))
        message = f"byte 0x{error.object[error.start]:02X} is not valid {error.encoding.upper()}"
        raise YamlError("invalid-yaml", message, where, "save the file as UTF-8") from None


def compose(path: str, content: bytes | str) -> YamlNode | None:
    """The file's one document, or None if it is empty. An alias is its anchor's node."""
    text = content if isinstance(content, str) else decode(path, content)
    try:
        with collection_paused():
            # Nodes take memory, so a file that could be over the limit is counted before any is built.
            if _most_nodes(text) > MAX_NODES:
                _refuse_too_many_nodes(path, text)
            documents = [node for node in _documents(path, text) if not is_null(node)]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    except yaml.reader.ReaderError as error:
        where = _location_after(path, text.encode()[: error.position].decode(errors="ignore"))
        raise YamlError("invalid-yaml", f"YAML does not allow U+{error.character:04X}", where) from None
    if len(documents) > 1:
        where = location_of(path, documents[1])
        raise YamlError("invalid-yaml", "a second YAML document starts here", where, "remove the `---`")
    return documents[0] if documents else None


@contextmanager
def collection_paused() -> Iterator[None]:
    """Building many acyclic objects is twice as fast when the garbage collector does not rescan them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def location_of(path: str, node: YamlNode) -> Location:
    return Location(path, node.line, node.column, node.end_line, node.end_column)


def _location_of_event(path: str, event: Any) -> Location:
    return Location(path, *_position(event.start_mark), *_position(event.end_mark))


def _position(mark: Any) -> tuple[int, int]:
    return mark.line + 1, mark.column + 1


def is_null(node: YamlNode) -> bool:
    return type(node) is ScalarNode and not node.style and node.value in _NULLS


def _documents(path: str, text: str) -> list[YamlNode]:
    """Builds the tree from events, as the library's composer overflows the stack on deep nesting."""
    next_event: Any = yaml.CSafeLoader(text).get_event
    siblings: list[Any] = []
    parents: list[tuple[Any, list[Any], int, int]] = []
    anchors: dict[str, tuple[YamlNode, int, int]] = {}
    count = deepest = 0
    # Field names and line numbers repeat, and one object for each saves a third of the tree's memory.
    shared = lru_cache(maxsize=1024)(lambda value: value)
    while event := next_event():
        kind: Any = type(event)
        if kind is yaml.ScalarEvent:
            first, last = event.start_mark, event.end_mark
            value, line, end_line = shared(event.value), shared(first.line + 1), shared(last.line + 1)
            scalar = ScalarNode(value, event.style, line, first.column + 1, end_line, last.column + 1)
            siblings.append(scalar)
            count += 1
            if event.anchor:
                anchors[event.anchor] = (scalar, 1, 0)
            continue
        if kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            parents.append((event, siblings, count, deepest))
            siblings, count, deepest = [], count + 1, len(parents)
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            start, outer, count_before, deepest_before = parents.pop()
            collection = _collection(start, siblings, event)
            if start.anchor:
                anchors[start.anchor] = (collection, count - count_before, deepest - len(parents))
            siblings, deepest = outer, max(deepest, deepest_before)
            siblings.append(collection)
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                message = f"*{event.anchor} names no anchor that is complete before it"
                raise YamlError("invalid-yaml", message, _location_of_event(path, event))
            node, size, height = anchors[event.anchor]
            siblings.append(node)
            count, deepest = count + size, max(deepest, len(parents) + height)
        if count > MAX_NODES or deepest > MAX_DEPTH:
            raise _over_limit(path, event, _TOO_DEEP if deepest > MAX_DEPTH else _TOO_MANY)
    return siblings


def _collection(start: Any, children: list[Any], end: Any) -> YamlNode:
    # A block's own end mark lies at the next token, past any comments and blank lines.
    first = _position(start.start_mark)
    last = _position(end.end_mark) if start.flow_style else (children[-1].end_line, children[-1].end_column)
    if last < first:  # It ends in an alias, whose node lies earlier.
        last = _position(start.end_mark)
    if type(end) is yaml.SequenceEndEvent:
        return SequenceNode(children, start.flow_style, *first, *last)
    return MappingNode(list(zip(children[::2], children[1::2], strict=True)), start.flow_style, *first, *last)


def _most_nodes(text: str) -> int:
    """An upper bound, aliases aside. Each of these marks starts at most one item, or one key and value."""
    pairs = sum(map(text.count, (",", ":", "{", "? ", "?\n", "?\r")))
    return 1 + 2 * pairs + text.count("[") + text.count("-") - text.count("->")


def _refuse_too_many_nodes(path: str, text: str) -> None:
    """Stops early at nesting that is too deep, which building the tree then reports."""
    events = iter(yaml.CSafeLoader(text).get_event, None)
    count = depth = 0
    while depth <= MAX_DEPTH and (batch := list(islice(events, _EVENTS_PER_BATCH))):
        kinds = Counter(map(type, batch))
        opened = kinds[yaml.MappingStartEvent] + kinds[yaml.SequenceStartEvent]
        count += opened + kinds[yaml.ScalarEvent] + kinds[yaml.AliasEvent]
        depth += opened - kinds[yaml.MappingEndEvent] - kinds[yaml.SequenceEndEvent]
        if count > MAX_NODES:
            nodes = [event for event in batch if isinstance(event, yaml.NodeEvent)]
            raise _over_limit(path, nodes[MAX_NODES - count], _TOO_MANY)


def _over_limit(path: str, event: Any, message: str) -> YamlError:
    return YamlError("over-limit", message, _location_of_event(path, event))


def _syntax_error(path: str, text: str, error: yaml.MarkedYAMLError) -> YamlError:
    unfinished = error.context and error.context.endswith(("quoted scalar", "simple key"))
    mark: Any = error.context_mark if unfinished else error.problem_mark
    lines = LINE_BREAK.split(text, mark.line + 1)
    line = lines[mark.line] if mark.line < len(lines) else ""
    where = Location(path, *_position(mark))
    if "nesting depth" in str(error.problem):
        # The scanner looks ahead, and so can reach its own, higher limit before ours is seen.
        return YamlError("over-limit", _TOO_DEEP, where)
    if line[mark.column : mark.column + 1] == "\t" or "\t" in line[: len(line) - len(line.lstrip())]:
        return YamlError("invalid-yaml", "YAML does not allow a tab here", where, "indent with spaces")
    for number in range(max(mark.line - 1, 0), min(mark.line + 1, len(lines))):
        if pasted := re.search(r"(^ *|[-:])(\xa0)", lines[number]):
            where = Location(path, number + 1, pasted.start(2) + 1)
            return YamlError("invalid-yaml", "this is a no-break space", where, "type an ordinary space")
    message = f"this is not valid YAML: {error.problem}" + (f" {error.context}" if error.context else "")
    unquoted_schema = "->" in line and not re.search(r"""(^|[-:\[,]\s*)["'][\w(]""", line)
    return YamlError("invalid-yaml", message, where, QUOTE_THE_SCHEMA if unquoted_schema else None)


def _location_after(path: str, prefix: str) -> Location:
    lines = LINE_BREAK.split(prefix)
    return Location(path, len(lines), len(lines[-1]) + 1)
