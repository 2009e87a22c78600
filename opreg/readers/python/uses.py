"""Finds `torch.ops.NAMESPACE.NAME` in Python code. It does not parse, as lint asks this of many files."""

import re
from bisect import bisect_right
from functools import cached_property

from opreg.model.declarations import OperatorUse
from opreg.readers.python.source import Source

# PyTorch's own namespaces are most of all uses, and no project can read them fully.
_USE = re.compile(r"torch\.ops\.(?!(?:aten|prims?|higher_order)\b)(\w+)\.(\w+)(?:\.(\w+))?")
_PROBE = re.compile(r"(?:has|get)attr\(\s*torch\.ops(?:\.(\w+))?\s*,\s*(?:[\"'](\w+)[\"'])?")
_TRY = re.compile(r"try\s*:|with [\w.]*suppress\(")
_NOT_NAMESPACES = {"load_library", "import_module", "loaded_libraries"}
_NOT_OVERLOADS = {"overloads", "op", "redispatch"}


def read_uses(path: str, text: str) -> tuple[OperatorUse, ...]:
    """The operators that a file tests for or names. A use is guarded in a `try`, or by a test in the file."""
    matches = list(_USE.finditer(text))
    tests = [match for match in _PROBE.finditer(text) if all(match.groups())]
    if not (matches or tests):
        return ()
    # What follows the last use cannot change what is a string or a comment before it.
    source = Source(path, text[: max(match.end() for match in (*matches, *tests))])
    guards = _Guards(text, source)
    uses = [
        OperatorUse(namespace=test[1], name=test[2], location=source.span(*test.span()), guarded=True)
        for test in tests
    ]
    for match in matches:
        namespace, name, overload = match.groups()
        start = match.start()
        if source.code[start] != "t" or (start and re.match(r"[\w.]", source.code[start - 1])):
            continue
        if namespace in _NOT_NAMESPACES or name.startswith("__") or name == "name":
            continue
        if overload and (overload in _NOT_OVERLOADS or overload.startswith("_")):
            overload = None
        location = source.span(start, match.end(3 if overload else 2))
        guarded = guards.cover(namespace, name, start)
        uses.append(
            OperatorUse(namespace=namespace, name=name, location=location, overload=overload, guarded=guarded)
        )
    return tuple(uses)


class _Guards:
    def __init__(self, text: str, source: Source) -> None:
        self._code = source.code
        self._probes = {match.groups("") for match in _PROBE.finditer(text)}

    def cover(self, namespace: str, name: str, offset: int) -> bool:
        if self._probes & {(namespace, name), (namespace, ""), ("", namespace)}:
            return True
        return bisect_right(self._try_edges, offset) % 2 == 1

    @cached_property
    def _try_edges(self) -> list[int]:
        """The start and end of each outermost `try` body, in turn."""
        edges: list[int] = []
        for match in _TRY.finditer(self._code):
            if edges and match.start() < edges[-1]:
                continue
            indent = self._code[self._code.rfind("\n", 0, match.start()) + 1 : match.start()]
            if not indent.strip():
                dedent = re.compile(rf"\n[ \t]{{0,{len(indent)}}}[^\s)\]}}]").search(self._code, match.end())
                edges += (match.start(), dedent.start() if dedent else len(self._code))
        return edges
