"""Cuts a block into statements. A simple statement stays unparsed, as most never matter."""

from msgspec import Struct

from opreg.readers.cpp.bodies.syntax.brackets import BRACES, Braces, Run, Span, check_nesting
from opreg.readers.cpp.tokens import Token, looks_like_macro

ARM, ARMS_END = "#if", "#endif"
"""Stand before the braces that hold each arm of an `#if`, and after the last."""

_STARTS_STATEMENT = frozenset(
    {"if", "for", "while", "do", "switch", "return", "case", "default", ARM, BRACES}
)
_KEYWORDS = _STARTS_STATEMENT | {"try", "else", "catch"}


class Statement(Struct, eq=False, gc=False):
    written: Span


class Simple(Statement):
    """A declaration, an expression or a jump, without its `;`."""


class Block(Statement):
    braces: Braces


class If(Statement):
    head: Span
    if_true: Statement
    if_false: Statement | None
    is_constexpr: bool


class Loop(Statement):
    head: Span
    body: Statement


class Switch(Statement):
    head: Span
    body: Statement


class Label(Statement):
    value: Span | None
    """None for `default`."""


class Arms(Statement):
    """The arms of an `#if`, each with the token that stands for its directive."""

    arms: list[tuple[Token, Braces]]


def statements_in(run: Run) -> list[Statement]:
    splitter, statements = _Splitter(run), []
    while splitter.index < len(run.tokens):
        statements.append(splitter.statement(0))
    return statements


class _Splitter:
    def __init__(self, run: Run) -> None:
        self._run, self._texts, self._end = run, run.texts, len(run.tokens)
        self.index = 0

    def statement(self, depth: int) -> Statement:
        check_nesting(depth)
        run, texts = self._run, self._texts
        while texts[self.index] == "[" == texts[self.index + 1]:
            self.index = run.after(self.index)
        start = self.index = min(self.index, self._end)
        if texts[start] in _KEYWORDS and (statement := self._compound(start, depth + 1)):
            return statement
        if texts[start + 1] == ":" and texts[start].isidentifier():
            self.index += 2
            return Simple(Span(run, start, start))
        if looks_like_macro(texts[start]):
            # A macro from a header that is out of sight, such as a pragma, may lack a `;`.
            after = run.after(start + 1) if texts[start + 1] == "(" else start + 1
            is_call = after > start + 1
            if texts[after] in _STARTS_STATEMENT or (is_call and texts[after].isidentifier()):
                self.index = after
                return Simple(self._since(start)) if is_call else self.statement(depth + 1)
        end = run.find(";", start, self._end)
        self.index = end + 1
        return Simple(Span(run, start, end))

    def _since(self, start: int) -> Span:
        return Span(self._run, start, min(self.index, self._end))

    def _head(self) -> Span:
        opener = self.index
        if self._texts[opener] != "(":
            return Span(self._run, opener, opener)
        self.index = self._run.after(opener)
        return self._run.within(opener)

    def _compound(self, start: int, depth: int) -> Statement | None:
        text, token = self._texts[start], self._run.tokens[start]
        if text == "return":
            return None
        self.index += 1
        if isinstance(token, Braces):
            return Block(self._since(start), token)
        if text == "if":
            return self._if(start, depth)
        if text in ("for", "while", "switch", "catch"):
            head, body = self._head(), self.statement(depth)
            if text == "catch":
                return If(
                    self._since(start), Span(self._run, start, start + 1), body, None, is_constexpr=False
                )
            return (Switch if text == "switch" else Loop)(self._since(start), head, body)
        if text == "do":
            body = self.statement(depth)
            self.index += self._texts[self.index] == "while"
            head = self._head()
            self.index += self._texts[self.index] == ";"
            is_once = head.texts in (["0"], ["false"]) and not _may_break(body)
            return body if is_once else Loop(self._since(start), Span(self._run, start, start), body)
        if text in ("case", "default"):
            colon = self._run.find(":", start, self._end)
            self.index = colon + 1
            return Label(self._since(start), Span(self._run, start + 1, colon) if text == "case" else None)
        return self._arms(start) if text == ARM else self.statement(depth)

    def _if(self, start: int, depth: int) -> If:
        is_constexpr = self._texts[self.index] == "constexpr"
        self.index += is_constexpr
        head, if_true, if_false = self._head(), self.statement(depth), None
        if self._texts[self.index] == "else":
            self.index += 1
            if_false = self.statement(depth)
        return If(self._since(start), head, if_true, if_false, is_constexpr)

    def _arms(self, start: int) -> Arms:
        tokens, arms, index = self._run.tokens, [], start
        while self._texts[index] == ARM and self._texts[index + 1] == BRACES:
            if isinstance(braces := tokens[index + 1], Braces):
                arms.append((tokens[index], braces))
            index += 2
        self.index = max(index + (self._texts[index] == ARMS_END), start + 1)
        return Arms(self._since(start), arms)


def _may_break(body: Statement) -> bool:
    pending = list(body.written.tokens)
    while pending:
        token = pending.pop()
        if token.text in ("break", "continue"):
            return True
        if isinstance(token, Braces):
            pending += token.inside
    return False
