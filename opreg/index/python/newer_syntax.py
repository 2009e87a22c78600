"""Rewrites the syntax of later Python releases, so that this one can parse it.

tree-sitter finds the constructs. Each rewrite keeps the line and the byte column of all that follows it.
"""

import ast
import re
from collections.abc import Iterator

import tree_sitter_python
from tree_sitter import Language, Node, Parser, Query, QueryCursor

_PYTHON = Language(tree_sitter_python.language())
_CONSTRUCTS = Query(
    _PYTHON,
    """
    (type_alias_statement) @alias
    (function_definition type_parameters: (_) @type_parameters)
    (class_definition type_parameters: (_) @type_parameters)
    (except_clause "," @comma)
    (list_comprehension body: (_) @element)
    (set_comprehension body: (_) @element)
    (generator_expression body: (_) @element)
    (dictionary . (dictionary_splat) @first_entry)
    ((string (string_start) @opening) @string (#match? @opening "[fFtT]"))
    [(import_statement) (import_from_statement)] @import
    """,
)
_ALIAS = re.compile(rb"type[\s\\]+([\w\x80-\xff]+)")
"""tree-sitter takes `type(self).count = 0` for an alias too."""
_LAZY = re.compile(rb"\blazy[ \t]+\Z")
_UNKNOWN = "_"
"""A name that stands in for an expression."""

_Edit = tuple[int, bytes]
"""An offset, and the bytes to write over those that stand there."""


class Rewritten:
    """A file's `code`, with each newer construct replaced by an older one."""

    def __init__(self, text: str) -> None:
        self._source = text.encode(errors="replace")
        self._strings: dict[tuple[int, int], ast.expr] = {}
        code = bytearray(self._source)
        captures = QueryCursor(_CONSTRUCTS).captures(Parser(_PYTHON).parse(self._source).root_node)
        # Outer constructs are written last, over whatever they contain.
        nodes = sorted(
            ((kind, node) for kind, found in captures.items() for node in found),
            key=lambda each: each[1].end_byte - each[1].start_byte,
        )
        for kind, node in nodes:
            for start, replacement in self._edits(kind, node):
                code[start : start + len(replacement)] = replacement
        # A backslash joins the lines of a blanked construct. An empty line had no byte to give for it.
        self.code = code.replace(b"\r", b"\\\n").decode(errors="replace")

    def restore_strings(self, tree: ast.Module) -> None:
        """Puts the f-strings that only a later release parses in the place of their stand-ins."""
        strings = self._strings

        class Restorer(ast.NodeTransformer):
            def visit_Name(self, node: ast.Name) -> ast.expr:
                return strings.get((node.lineno, node.col_offset), node)

        if strings:
            Restorer().visit(tree)

    def _edits(self, kind: str, node: Node) -> Iterator[_Edit]:
        start, text = node.start_byte, self._text(node)
        match kind:
            case "type_parameters":
                yield start, _blanked(text)
            case "alias" if alias := _ALIAS.match(text):
                head = self._source[start : node.children[1].end_byte]
                yield start, alias[1] + _blanked(head[len(alias[1]) :])
            case "comma":
                yield start, b"|"
            case "element" if text.startswith(b"*"):
                yield start, b"~"
            case "first_entry" if node.parent and node.parent.has_error:
                # tree-sitter does not know `{**each for each in dicts}`.
                yield start, b"~~"
            case "import" if lazy := _LAZY.search(self._source, start - node.start_point[1], start):
                yield lazy.start(), self._text(node.children[0]) + b" " * len(lazy[0])
            case "string" if _parsed(text) is None:
                whole = node.parent if node.parent and node.parent.type == "concatenated_string" else node
                row, column = whole.start_point
                self._strings[row + 1, column + 1] = _placed(self._joined(whole), whole)
                inside = re.sub(rb"[^\n]", b" ", self._text(whole)[2:-1])
                yield whole.start_byte, b"(" + _UNKNOWN.encode() + inside + b")"

    def _text(self, node: Node) -> bytes:
        return self._source[node.start_byte : node.end_byte]

    def _joined(self, whole: Node) -> ast.expr:
        parts: list[ast.expr] = []
        for string in [whole] if whole.type == "string" else whole.named_children:
            if string.type != "string":
                continue
            opening, *middle, closing = string.children
            if b"t" in self._text(opening).lower():
                return ast.Name(_UNKNOWN, ast.Load())  # A template is no string.
            for child in middle:
                if child.type == "interpolation":
                    parts.append(self._field(child))
                else:
                    alone = _parsed(self._text(opening) + self._text(child) + self._text(closing))
                    parts.append(alone or ast.Name(_UNKNOWN, ast.Load()))
        return ast.JoinedStr(parts)

    def _field(self, node: Node) -> ast.expr:
        """`{x}` as `x`. With a conversion or a format, its text is unknown."""
        expression = node.child_by_field_name("expression")
        value = (expression and _parsed(self._text(expression))) or ast.Name(_UNKNOWN, ast.Load())
        is_plain = all(child == expression or child.type in ("{", "}", "comment") for child in node.children)
        return ast.FormattedValue(value, -1, None if is_plain else ast.Name(_UNKNOWN, ast.Load()))


def _blanked(text: bytes) -> bytes:
    return re.sub(rb"[^\n]", b" ", text).replace(b"\n", b"\r")


def _parsed(expression: bytes) -> ast.expr | None:
    try:
        return ast.parse(b"(" + expression + b"\n)", mode="eval").body
    except (SyntaxError, ValueError):
        return None


def _placed(tree: ast.expr, node: Node) -> ast.expr:
    (line, column), (end_line, end_column) = node.start_point, node.end_point
    for each in ast.walk(tree):
        if isinstance(each, ast.expr | ast.keyword | ast.arg):
            each.lineno, each.col_offset = line + 1, column
            each.end_lineno, each.end_col_offset = end_line + 1, end_column
    return tree
