"""What a YAML file's tree leaves out: its comments, and where the characters of a scalar stand."""

import re

import yaml

from opreg.diagnostics import Location
from opreg.model.declarations import COMMENT_MARK, Comment
from opreg.readers.yaml_nodes import LINE_BREAK, YamlNode
from opreg.source.literals import Piece, Pieces

_OUR_COMMENT = re.compile(rf"#\s*({COMMENT_MARK}.*)")


def comments(path: str, text: str) -> tuple[Comment, ...]:
    """The comments that address opreg. `text` has been composed, so it is valid and within the limits."""
    if COMMENT_MARK not in text:
        return ()
    code_ends: dict[int, int] = {}
    for token in yaml.scan(text, yaml.CSafeLoader):
        if token.end_mark.index > token.start_mark.index:
            code_ends.update(dict.fromkeys(range(token.start_mark.line, token.end_mark.line), len(text)))
            code_ends[token.end_mark.line] = token.end_mark.column
    found = []
    for index, line in enumerate(LINE_BREAK.split(text)):
        if match := _OUR_COMMENT.search(line, code_ends.get(index, 0)):
            where = Location(path, index + 1, match.start() + 1, index + 1, match.end() + 1)
            found.append(Comment(text=match[1].rstrip(), location=where, own_line=not code_ends.get(index)))
    return tuple(found)


def pieces_of(node: YamlNode, path: str) -> Pieces:
    """Where a scalar's text is, if one line of the file holds it letter for letter."""
    quote = 1 if node.style else 0
    if node.line != node.end_line or node.end_column - node.column != len(node.value) + 2 * quote:
        return ()
    return (Piece(0, Location(path, node.line, node.column + quote, node.line, node.end_column - quote)),)


def folded_pieces_of(node: YamlNode, path: str, lines: list[str]) -> Pieces:
    """Where the text of a scalar of several lines is, up to the first line with an escape."""
    is_block, quote = node.style in ("|", ">"), int(node.style in ("'", '"'))
    pieces, offset = [], 0
    for line in range(node.line + is_block, min(node.end_line, len(lines)) + 1):
        start = node.column - 1 + quote if line == node.line else 0
        part = lines[line - 1][start : node.end_column - 1 - quote if line == node.end_line else None]
        if run := part.strip():
            at = node.value.find(run, offset)
            if at < 0 or node.value[offset:at].strip():
                break
            column = start + part.index(run) + 1
            pieces.append(Piece(at, Location(path, line, column, line, column + len(run))))
            offset = at + len(run)
    return tuple(pieces)
