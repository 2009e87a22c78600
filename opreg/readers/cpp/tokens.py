"""Tokens, and the few ways in which every part takes a run of them apart."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, repeat
from sys import intern

from msgspec import Struct

from opreg.diagnostics import Location
from opreg.readers.cpp.arms import Arm
from opreg.readers.cpp.reach import Reach
from opreg.readers.cpp.scanning import ScannedFile

MAX_TOKENS = 500_000
"""In one declaration or directive."""

OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
TORCH_NAMESPACES = frozenset({"at", "c10", "torch"})

# The commonest tokens come first, and each takes the blanks after it, as both save the search many tries.
_TOKEN = re.compile(
    r"""([(),;{}\[\]*]|(?:u8|[uUL])?R?"[ ]*+"|[^\W\d]\w*+|'[ ]*+'|\.?\d(?:[eEpP][+-]|'?\w|\.)*"""
    r"|::|->|\#\#|&&|\|\||\.\.\.|[-+<>=!]=|[^\s\\])\s*+"
)


class NotUnderstoodError(Exception):
    """Code that may register cannot be resolved. The text is the reason that the user sees."""

    def __init__(self, reason: str, *, help: str | None = None, reach: Reach | None = None) -> None:
        super().__init__(reason)
        self.help = help
        self.reach = reach
        """Set where more is known than the statement's reader can tell."""


class OverLimitError(Exception):
    """The rest of the file is given up."""


class Segment(Struct, eq=False):
    """The code between two directives, in one inclusion of a file."""

    file: ScannedFile
    start: int
    end: int
    arm: Arm | None = None
    clock: int = 0
    """How many macro definitions of the translation unit precede it."""
    included_at: Location | None = None
    """The `#include` of the main file through which it came."""


class Token(Struct, eq=False, gc=False):
    """`start` and `end` are offsets in the file of its segment, also if a macro's body holds it.

    Tokens and syntax trees are hidden from the garbage collector, as they are most of all objects. So nothing
    that a segment holds may lead back to them, or they would never be freed.
    """

    text: str
    start: int
    end: int
    segment: Segment
    call: "tuple[Token, Token] | None" = None
    """The first and last token of the outermost macro call, if a macro's body holds this token."""
    pasted: "tuple[Token, Token] | None" = None
    """What `##` made it from."""
    stringized: "Tokens | None" = None
    """What `#` made it from."""
    inert: bool = False
    """It named a macro within that macro's own expansion, and is never expanded again."""
    collapsed: "Tokens | None" = None
    """The statements that it stands for while the code around them is expanded."""

    @property
    def is_name(self) -> bool:
        return self.text.isidentifier()

    @property
    def is_string(self) -> bool:
        return len(self.text) > 1 and self.text[-1] == '"'

    @property
    def written(self) -> "Token":
        """Itself, or the name in the macro call that produced it."""
        return self.call[0] if self.call else self

    def before_pasting(self) -> "Iterator[Token]":
        """Itself, or all the tokens that `##` joined to make it."""
        pending = [self]
        while pending:
            token = pending.pop()
            if token.pasted:
                pending += reversed(token.pasted)
            else:
                yield token


Tokens = Sequence[Token]


def tokenize(segment: Segment, start: int, end: int) -> list[Token]:
    text = segment.file.text
    spans = map(
        re.Match.span, islice(_TOKEN.finditer(segment.file.code, start, end), MAX_TOKENS + 1), repeat(1)
    )
    tokens = [Token(intern(text[left:right]), left, right, segment) for left, right in spans]
    if len(tokens) > MAX_TOKENS:
        raise OverLimitError(f"a declaration or directive has more than {MAX_TOKENS:,} tokens")
    return tokens


def span(first: Token, last: Token) -> Location:
    """Where the user wrote the code from `first` to `last`."""
    first, last = first.written, last.call[1] if last.call else last
    file = first.segment.file
    in_order = last.segment.file is file and last.end > first.start
    return file.location(first.start, last.end if in_order else first.end)


def text_at(tokens: Tokens, index: int) -> str:
    return tokens[index].text if 0 <= index < len(tokens) else ""


def spell(tokens: Tokens) -> str:
    """One spelling, whatever the white space was."""
    parts = [token.text for token in tokens[:1]]
    for left, right in pairwise(tokens):
        apart = left.text == "," or (_is_word_end(left.text[-1]) and _is_word_end(right.text[0]))
        parts.append(f" {right.text}" if apart else right.text)
    return "".join(parts)


def quoted(tokens: Tokens) -> str:
    """Code, short enough for a message."""
    text = spell(tokens[:40])
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"


def _is_word_end(character: str) -> bool:
    return character.isalnum() or character == "_"


def looks_like_macro(name: str) -> bool:
    return len(name) > 2 and name.isupper() and name.isidentifier()


def closing(tokens: Tokens, opener: int) -> int:
    """The index of the bracket that closes the one at `opener`."""
    depth = 0
    for index in range(opener, len(tokens)):
        text = tokens[index].text
        if text in OPENERS:
            depth += 1
        elif text in CLOSERS:
            depth -= 1
            if depth == 0:
                return index
    raise NotUnderstoodError(f"a `{text_at(tokens, opener)}` is never closed")


def closing_angle(tokens: Tokens, opener: int) -> int | None:
    """The index of the `>` that ends template arguments, or None if the `<` at `opener` starts none."""
    depth, index = 0, opener
    while index < len(tokens):
        text = tokens[index].text
        if text in OPENERS:
            index = closing(tokens, index)
        elif text in CLOSERS or text == ";":
            break
        depth += (text == "<") - (text == ">")
        if depth == 0:
            return index
        index += 1
    return None


def outermost(tokens: Tokens) -> Iterator[int]:
    """The indexes of the tokens outside all brackets and template arguments, and of the opening brackets."""
    index, templates = 0, True
    while index < len(tokens):
        yield index
        text = tokens[index].text
        if text in OPENERS:
            index = closing(tokens, index)
        elif text == "<" and templates and index and tokens[index - 1].is_name:
            end = closing_angle(tokens, index)
            index, templates = end or index, end is not None
        index += 1


def find(tokens: Tokens, *texts: str) -> int | None:
    """The index of the first outermost token that is one of `texts`."""
    return next((index for index in outermost(tokens) if tokens[index].text in texts), None)


def split(tokens: Tokens, separator: str = ",") -> list[Tokens]:
    cuts = [-1, *(index for index in outermost(tokens) if tokens[index].text == separator), len(tokens)]
    return [tokens[left + 1 : right] for left, right in pairwise(cuts)] if tokens else []


class QualifiedName(Struct, frozen=True):
    """A qualified name, such as `acme::pack<4>`."""

    parts: tuple[str, ...]
    absolute: bool
    arguments: Sequence[Tokens] | None
    """The template arguments of its last part."""
    end: int
    """The index of the token after it."""

    @property
    def last(self) -> str:
        return self.parts[-1]


def name_at(tokens: Tokens, index: int = 0) -> QualifiedName | None:
    absolute = text_at(tokens, index) == "::"
    index += absolute
    parts: list[str] = []
    while text_at(tokens, index).isidentifier():
        index += bool(parts) and tokens[index].text == "template"
        parts.append(text_at(tokens, index))
        index, arguments = index + 1, None
        if text_at(tokens, index) == "<" and (end := closing_angle(tokens, index)):
            index, arguments = end + 1, split(tokens[index + 1 : end])
        if text_at(tokens, index) != "::":
            return QualifiedName(tuple(parts), absolute, arguments, index)
        index += 1
    return None


class Call(Struct, frozen=True):
    """`name(arguments)` or `name{arguments}`."""

    name: QualifiedName
    arguments: list[Tokens]
    first: Token
    last: Token
    end: int


def call_at(tokens: Tokens, index: int = 0) -> Call | None:
    name = name_at(tokens, index)
    if name is None or text_at(tokens, name.end) not in ("(", "{"):
        return None
    end = closing(tokens, name.end)
    return Call(name, split(tokens[name.end + 1 : end]), tokens[index], tokens[end], end + 1)


def method_calls(tokens: Tokens, index: int) -> list[Call] | None:
    """The calls in `.a(x).b(y)`, if nothing else stands from `index` on."""
    calls = []
    while index < len(tokens):
        start = index + 1 + (text_at(tokens, index + 1) == "template")
        call = call_at(tokens, start) if tokens[index].text in (".", "->") else None
        if call is None:
            return None
        calls.append(call)
        index = call.end
    return calls
