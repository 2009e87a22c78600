"""Runs of tokens in which every pair of braces is one token, and every other bracket knows its partner."""

from collections.abc import Iterator

from msgspec import Struct

from opreg.readers.cpp.tokens import OverLimitError, Token, Tokens

MAX_NESTING = 400
"""Brackets, operators or statements within each other."""
MAX_TEMPLATE_TOKENS = 600
"""A `<` that is not closed within these is a comparison."""

BRACES = "{}"
_BRACKETS = frozenset("()[]")
_CAPTURES = ["&", "]"], ["=", "]"], ["[", "]"]
_NOT_IN_TEMPLATES = frozenset({";", ")", "]", "=", "+=", "-="})


class Braces(Token, eq=False, kw_only=True):
    """`{ ... }`. Macros copy it as one token, so a lambda that they repeat is parsed once."""

    inside: list[Token]


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise OverLimitError(f"its code is nested more than {MAX_NESTING} deep")


def nested(tokens: Tokens) -> list[Token]:
    """With one token for each pair of braces. A stray `}` is dropped, and an open `{` closes at the end."""
    level: list[Token] = []
    outer: list[tuple[Token, list[Token]]] = []
    start = 0
    for index in [index for index, token in enumerate(tokens) if token.text in "{}"]:
        token = tokens[index]
        if token.text == BRACES:
            continue
        level += tokens[start:index]
        start = index + 1
        if token.text == "{":
            outer.append((token, level))
            check_nesting(len(outer))
            level = []
        elif outer:
            level = _closed(level, *outer.pop())
    level += tokens[start:]
    while outer:
        level = _closed(level, *outer.pop())
    return level


def _closed(inside: list[Token], opener: Token, around: list[Token]) -> list[Token]:
    around.append(Braces(BRACES, opener.start, opener.end, opener.segment, opener.call, inside=inside))
    return around


class Run:
    """The tokens of one level of braces. `texts` ends with empty ones, so that looking ahead is safe."""

    __slots__ = ("partner", "texts", "tokens")

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.texts = [token.text for token in tokens] + ["", "", "", ""]
        self.partner: dict[int, int] = {}
        """For each opening bracket, the closing one, or the last token if there is none."""
        opened: list[int] = []
        for index in [index for index, text in enumerate(self.texts) if text in _BRACKETS]:
            if self.texts[index] in "([":
                opened.append(index)
            elif opened:
                self.partner[opened.pop()] = index
        self.partner.update(dict.fromkeys(opened, len(tokens) - 1))

    def whole(self) -> "Span":
        return Span(self, 0, len(self.tokens))

    def within(self, opener: int) -> "Span":
        return Span(self, opener + 1, max(self.partner[opener], opener + 1))

    def after(self, index: int) -> int:
        """The index after a token, or after the brackets that it opens."""
        return self.partner.get(index, index) + 1

    def find(self, text: str, start: int, end: int) -> int:
        """The first such token outside brackets, or `end`."""
        texts, partner = self.texts, self.partner
        while start < end and texts[start] != text:
            start = partner.get(start, start) + 1
        return min(start, end)

    def closing_angle(self, opener: int, end: int) -> int | None:
        texts, depth, index = self.texts, 0, opener
        end = min(end, opener + MAX_TEMPLATE_TOKENS)
        has_defaults = texts[opener - 1] == "template"
        while index < end and ((text := texts[index]) not in _NOT_IN_TEMPLATES or has_defaults):
            if text == "<":
                if texts[index + 1] == "<":
                    index += 1
                else:
                    depth += 1
            elif text == ">":
                depth -= 1
                if not depth:
                    return index
            index = self.partner.get(index, index) + 1
        return None

    def joined(self, index: int) -> bool:
        """Whether the next token follows without a space, as the second half of `++` or `*=` does."""
        return index + 1 < len(self.tokens) and self.tokens[index].end == self.tokens[index + 1].start


class Span(Struct, eq=False, gc=False):
    """A part of a run."""

    run: Run
    start: int
    end: int

    def __bool__(self) -> bool:
        return self.start < self.end

    @property
    def tokens(self) -> Tokens:
        return self.run.tokens[self.start : self.end]

    @property
    def texts(self) -> list[str]:
        return self.run.texts[self.start : self.end]

    def split(self, separator: str = ",") -> "list[Span]":
        """At the separators outside brackets and template arguments."""
        cuts = [index for index in self.outermost() if self.run.texts[index] == separator]
        edges = zip([self.start - 1, *cuts], [*cuts, self.end], strict=True)
        return [Span(self.run, left + 1, right) for left, right in edges] if self else []

    def outermost(self) -> Iterator[int]:
        run, index = self.run, self.start
        while index < self.end:
            yield index
            if run.texts[index] == "<" and (
                run.texts[index - 1].isidentifier() or run.texts[index - 2 : index] in _CAPTURES
            ):
                index = run.closing_angle(index, self.end) or index
            index = run.partner.get(index, index) + 1
