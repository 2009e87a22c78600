"""A CMake file as commands and blocks."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

import tree_sitter_cmake
from msgspec import Struct
from tree_sitter import Language, Node, Parser

from opreg.diagnostics import Location

_BLOCKS = ("if_condition", "foreach_loop", "while_loop", "function_def", "macro_def", "block_def")
_PIECE = re.compile(r"\\(.)|\$(ENV|CACHE)?\{|(\})|[^\\$}]+|.", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", ";": "\\;", "\n": ""}


class VariableReference(Struct, frozen=True):
    """`${NAME}`, or with a table `$ENV{NAME}` or `$CACHE{NAME}`."""

    table: str | None
    name: "Pieces"


Pieces = tuple[str | VariableReference, ...]


class CommandArgument(Struct, frozen=True):
    pieces: Pieces
    is_quoted: bool


class Command(Struct, frozen=True, dict=True):
    name: str
    """In lower case."""
    location: Location
    node: Node | None

    @cached_property
    def arguments(self) -> list[CommandArgument]:
        return [_argument(text) for text in _written_arguments(self.node)] if self.node else []


class CommandBlock(Struct, frozen=True):
    """A command with a body. An `if` has an arm for each `elseif` and `else` too."""

    arms: "list[tuple[Command, Body]]"


Body = list[Command | CommandBlock]


@lru_cache(256)
def parse(path: str, text: str) -> tuple[Body, Location | None]:
    """The statements, and where the first syntax error is. Sibling projects include the same files."""
    # Control characters mark unknown values, and mean nothing in a build file.
    source = re.sub("[\0-\2]", "", text).encode(errors="replace")
    root = _parser().parse(source + b"\n").root_node
    return _body(path, root), _location(path, _first_error(root)) if root.has_error else None


def starts_a_project(body: Body) -> bool:
    return any(isinstance(each, Command) and each.name == "project" for each in body)


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cmake.language()))


def _body(path: str, parent: Node) -> Body:
    body: Body = []
    for node in parent.children:
        if node.type == "normal_command":
            body.append(_command(path, node))
        elif node.type in _BLOCKS:
            arms: list[tuple[Command, Body]] = []
            for child in node.children[:-1]:
                if child.type.endswith("_command"):
                    arms.append((_command(path, child), []))
                elif child.type == "body" and arms:
                    arms[-1][1].extend(_body(path, child))
            body += [CommandBlock(arms)] if arms else []
    return body


def _command(path: str, node: Node) -> Command:
    children = node.children
    arguments = next((child for child in children if child.type == "argument_list"), None)
    return Command(_text(children[0]).lower(), _location(path, node), arguments)


def _written_arguments(parent: Node) -> list[str]:
    texts: list[str] = []
    end = -1
    for node in parent.children:
        if node.type in ("(", ")"):
            texts.append(node.type)
        elif node.type == "argument":
            # CMake takes `-DNAME="a b"` for one argument, and the grammar for two.
            if node.start_byte == end and not texts[-1].startswith('"'):
                texts[-1] += _text(node)
            else:
                texts.append(_text(node))
            end = node.end_byte
    return texts


def _argument(text: str) -> CommandArgument:
    if bracket := re.fullmatch(r"\[(=*)\[\n?(.*)\]\1\]", text, re.DOTALL):
        return CommandArgument((bracket[2],), True)
    is_quoted = text.startswith('"')
    text = text[1:-1] if is_quoted else text
    is_plain = "$" not in text and "\\" not in text
    return CommandArgument((text,) if is_plain else _pieces(_PIECE.finditer(text), is_name=False), is_quoted)


def _pieces(matches: Iterator[re.Match[str]], *, is_name: bool) -> Pieces:
    pieces: list[str | VariableReference] = []
    for match in matches:
        if match[3] and is_name:
            break
        if match[1] is None and match[0].startswith("$") and match[0].endswith("{"):
            pieces.append(VariableReference(match[2], _pieces(matches, is_name=True)))
            continue
        text = match[0] if match[1] is None else _ESCAPES.get(match[1], match[1])
        if pieces and isinstance(pieces[-1], str):
            pieces[-1] += text
        else:
            pieces.append(text)
    return tuple(pieces)


def _first_error(node: Node) -> Node:
    """A token that is missing has no place, so the command that lacks it stands in."""
    while not node.is_error:
        child = next((each for each in node.children if each.has_error and not each.is_missing), None)
        if child is None:
            break
        node = child
    return node


def _location(path: str, node: Node) -> Location:
    return Location(path, node.start_point[0] + 1)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
