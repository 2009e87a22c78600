"""One Python file: its syntax tree, and the top-level statements behind each of its names."""

import ast
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.index.files import FileIndex
from opreg.index.parse_cache import ParseCache
from opreg.index.python import syntax
from opreg.index.python.imports import ImportedName, imported_module
from opreg.index.python.nodes import (
    GROWING_METHODS,
    DefinitionNode,
    Positioned,
    bindings,
    dotted_name,
    first_line,
    grown_name,
    last_line,
)
from opreg.source.lines import LineIndex
from opreg.source.text import decoded

KEPT_MODULES = 48
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
"""The fields of a statement that hold statements, in the order of the source."""


class Symbol(Struct, frozen=True):
    """All that another file can learn about one name of a module."""

    statements: tuple[int, ...]
    """The top-level statements that bind it or add to it, by their index."""
    imports: tuple[ImportedName, ...]
    """What the imports of any scope bind it to. Without a binding, what the star imports may."""
    is_rebound: bool
    """A function declares it `global`."""
    grows: bool
    """A function adds to it."""


class PythonModule:
    """Most of a large file never matters, so a search of the text chooses the nodes that are looked at."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        parsed = syntax.parse(text)
        self.statements = parsed.statements
        self.broken = parsed.broken
        self.code = parsed.code
        self.line_index = LineIndex(path, text)
        self._symbols: dict[str, Symbol] = {}
        self._identities: dict[ast.AST, str] = {}

    def symbol(self, name: str) -> Symbol:
        if name not in self._symbols:
            bound = self._bound.get(name, ())
            is_variable = any(isinstance(node, ast.Assign | ast.AnnAssign) for _, node in bound)
            growing = self._growth.get(name, []) if is_variable else []
            at_top = [index for index in growing if not isinstance(self.statements[index], DefinitionNode)]
            stars = () if bound else self.imports.get("*", ())
            self._symbols[name] = Symbol(
                tuple(sorted({*(index for index, _ in bound), *at_top})),
                tuple(self.imports.get(name) or (module.child(name) for module in stars)),
                name in self._globals,
                len(at_top) < len(growing),
            )
        return self._symbols[name]

    def bindings_in(self, index: int) -> list[tuple[str, ast.stmt]]:
        """The names that a top-level statement binds, each with the innermost statement that does."""
        return self._bindings[index]

    @cached_property
    def _bindings(self) -> list[list[tuple[str, ast.stmt]]]:
        return [list(bindings([statement])) for statement in self.statements]

    @cached_property
    def _bound(self) -> dict[str, list[tuple[int, ast.stmt]]]:
        bound = defaultdict(list)
        for index, pairs in enumerate(self._bindings):
            for name, node in pairs:
                bound[name].append((index, node))
        return bound

    @cached_property
    def _growth(self) -> dict[str, list[int]]:
        """For each variable, the top-level statements in which it is added to."""
        lines = self.lines_with([*(f".{method}(" for method in GROWING_METHODS), "] =", "]="])
        growth = defaultdict(list)
        for index in self.statements_on(lines):
            for node in nodes_on(lines, [self.statements[index]]):
                if name := grown_name(node):
                    growth[name].append(index)
        return growth

    @cached_property
    def _globals(self) -> set[str]:
        nodes = self.nodes_with(["global "], only_statements=True)
        return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}

    @cached_property
    def imports(self) -> dict[str, list[ImportedName]]:
        """What each name may stand for, by the imports of all scopes. Star imports are under `*`."""
        imports = defaultdict(list)
        for node in self.nodes_with(["import"], only_statements=True):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias, name in self.bound_by(node):
                    imports[alias].append(name)
        return dict(imports)

    def bound_by(self, node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, ImportedName]]:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            if isinstance(node, ast.Import):
                yield alias.asname or top, self.imported(alias.name if alias.asname else top)
            else:
                module = self.imported(node.module or "", node.level)
                yield alias.asname or top, module if alias.name == "*" else module.child(alias.name)

    def imported(self, module: str, level: int = 0) -> ImportedName:
        return imported_module(self.path, module, level, self.search_path)

    @cached_property
    def search_path(self) -> tuple[str, ...] | None:
        """If the file edits `sys.path`, the folder names that its string literals spell there."""
        edits = [
            node
            for node in self.nodes_with(["sys.path"], only_statements=True)
            if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign)
            and any(dotted_name(each) == ["sys", "path"] for each in ast.walk(node))
        ]
        variables = {each.id for edit in edits for each in ast.walk(edit) if isinstance(each, ast.Name)}
        bound = (node for name in variables for _, node in self._bound.get(name, ()))
        code = [*edits, *(node for node in bound if isinstance(node, ast.Assign | ast.AnnAssign))]
        texts = (each.value for root in code for each in ast.walk(root) if isinstance(each, ast.Constant))
        names = (name for text in texts if isinstance(text, str) for name in text.split("/"))
        return tuple(sorted({name for name in names if name.strip(".")})) if edits else None

    def suppressed_by(self, node: ast.expr) -> list[ast.expr] | None:
        """The exception types, if this is a call of `contextlib.suppress` under any name."""
        if not (isinstance(node, ast.Call) and (parts := dotted_name(node.func))):
            return None
        names = {parts[-1], *(each.last for each in self.imports.get(parts[-1], ()))}
        return node.args if "suppress" in names else None

    def lines_with(self, words: Iterable[str]) -> list[int]:
        """The numbers of the lines that hold any of the words, in order."""
        text, offsets = self.text, []
        for word in words:
            offset = text.find(word)
            while offset >= 0:
                offsets.append(offset)
                offset = text.find(word, offset + len(word))
        return sorted({self.line_index.position(offset)[0] for offset in offsets})

    def nodes_with(self, words: Iterable[str], *, only_statements: bool = False) -> Iterator[ast.AST]:
        """The nodes that span a line with any of the words, in the order of the file."""
        return nodes_on(self.lines_with(words), self.statements, only_statements=only_statements)

    def statements_on(self, lines: Iterable[int]) -> list[int]:
        """The top-level statements that span any of these lines, by their index."""
        found = set()
        for line in lines:
            index = bisect_left(self.statements, line, key=last_line)
            while index < len(self.statements) and first_line(self.statements[index]) <= line:
                found.add(index)
                index += 1
        return sorted(found)

    def identity(self, node: ast.AST) -> str:
        """A name for a piece of code that stays the same when the code moves."""
        if node not in self._identities:
            self._identities[node] = f"{self.path}#{zlib.crc32(ast.dump(node).encode(errors='replace')):08x}"
        return self._identities[node]

    def location(self, node: Positioned) -> Location:
        line, end_line = node.lineno, last_line(node)
        column, end_column = (
            self.column(line, node.col_offset),
            self.column(end_line, node.end_col_offset or 0),
        )
        return Location(self.path, line, column, end_line, end_column)

    def column(self, line: int, byte_offset: int) -> int:
        """Python's syntax trees count the bytes of UTF-8, where we count characters."""
        if self._is_ascii:
            return byte_offset + 1
        start = self.line_index.offset(line)
        before = self.text[start : start + byte_offset].encode(errors="replace")[:byte_offset]
        return len(before.decode(errors="ignore")) + 1

    @cached_property
    def _is_ascii(self) -> bool:
        return self.text.isascii()


parsed_module = ParseCache(PythonModule, KEPT_MODULES)


def module_of(path: str, files: FileIndex) -> PythonModule:
    """Else UnreadableFileError. A reader asks its `Provider` instead, which records that."""
    return parsed_module(path, decoded(files.content(path), "python"))


def spans_any(node: Positioned, lines: Sequence[int], since: int | None = None) -> bool:
    """Whether a node, or its part from a line on, spans one of these lines, which are in order."""
    index = bisect_left(lines, since or first_line(node))
    return index < len(lines) and lines[index] <= last_line(node)


def nodes_on(
    lines: Sequence[int], roots: Sequence[ast.AST], *, only_statements: bool = False
) -> Iterator[ast.AST]:
    """The nodes that span any of these lines, each before its children."""
    pending = list(reversed(roots)) if lines else []
    while pending:
        node = pending.pop()
        if isinstance(node, Positioned) and not spans_any(node, lines):
            continue
        yield node
        if only_statements:
            children = [each for field in _BLOCKS for each in getattr(node, field, ())]
        else:
            children = list(ast.iter_child_nodes(node))
        pending += reversed(children)
