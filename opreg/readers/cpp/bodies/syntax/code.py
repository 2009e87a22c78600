"""The code of one translation unit, with its macros expanded and parsed one block at a time."""

from collections.abc import Iterator
from itertools import pairwise

from opreg.readers.cpp.bodies.syntax.arms import without_directives
from opreg.readers.cpp.bodies.syntax.brackets import BRACES, Braces, Run, Span, nested
from opreg.readers.cpp.bodies.syntax.declarations import declared_in
from opreg.readers.cpp.bodies.syntax.expressions import expression_in, list_in
from opreg.readers.cpp.bodies.syntax.macros import Macros
from opreg.readers.cpp.bodies.syntax.nodes import Node, Variable
from opreg.readers.cpp.bodies.syntax.statements import Statement, statements_in
from opreg.readers.cpp.tokens import Token, Tokens
from opreg.readers.cpp.translation_unit import Inclusion, TranslationUnit

_CHANGES = frozenset({"=", "+=", "-="})
_MAY_CHANGE = _CHANGES | {"&", "+", "-"}


class Code:
    def __init__(self, unit: TranslationUnit, metadata: frozenset[str]) -> None:
        """`metadata` names the methods, such as `size`, whose call is no use of the object."""
        self._unit, self._metadata = unit, metadata
        self.macros = Macros(unit)
        self._runs: dict[Braces, Run] = {}
        self._statements: dict[Braces, list[Statement]] = {}
        self._words: dict[Braces, set[str]] = {}
        self._changed: dict[Braces, set[str]] = {}
        self._expressions: dict[Span, Node] = {}
        self._lists: dict[Span | Braces, list[Node]] = {}
        self._declared: dict[Span, list[Variable] | None] = {}
        self._parts: dict[tuple[Span, str], list[Span]] = {}

    def tokens(self, inclusion: Inclusion, start: int, end: int) -> list[Token]:
        return nested(without_directives(self._unit.tokens(inclusion, start, end)))

    def inside(self, braces: Braces) -> Run:
        if braces not in self._runs:
            self._runs[braces] = self.macros.expanded(braces.inside)
        return self._runs[braces]

    def statements(self, braces: Braces) -> list[Statement]:
        if braces not in self._statements:
            self._statements[braces] = statements_in(self.inside(braces))
        return self._statements[braces]

    def expression(self, span: Span) -> Node:
        if span not in self._expressions:
            self._expressions[span] = expression_in(span)
        return self._expressions[span]

    def items(self, written: Span | Braces) -> list[Node]:
        if written not in self._lists:
            span = self.inside(written).whole() if isinstance(written, Braces) else written
            self._lists[written] = list_in(span)
        return self._lists[written]

    def declared(self, span: Span) -> list[Variable] | None:
        if span not in self._declared:
            self._declared[span] = declared_in(span)
        return self._declared[span]

    def parts(self, span: Span, separator: str) -> list[Span]:
        if (span, separator) not in self._parts:
            self._parts[span, separator] = span.split(separator)
        return self._parts[span, separator]

    def after_first(self, span: Span) -> Span:
        """Spans are compared by identity, so each part is made once, and is then parsed once."""
        if (span, "") not in self._parts:
            self._parts[span, ""] = [Span(span.run, span.start + 1, span.end)]
        return self._parts[span, ""][0]

    def first_argument(self, call: Span) -> Span:
        if (call, "(") not in self._parts:
            self._parts[call, "("] = call.run.within(call.start + 1).split()[:1] or [Span(call.run, 0, 0)]
        return self._parts[call, "("][0]

    def words(self, braces: Braces) -> set[str]:
        """Every word that the code may hold once it is expanded."""
        if braces not in self._words:
            words = {token.text for token in braces.inside}
            for name in self.macros.names & words:
                words |= self.macros.words(name)
            if BRACES in words:
                words.update(*[self.words(token) for token in braces.inside if isinstance(token, Braces)])
            self._words[braces] = words
        return self._words[braces]

    def among(self, span: Span, names: set[str] | frozenset[str]) -> set[str]:
        """Those of the names that the code may hold once it is expanded."""
        texts = span.texts
        found = set(names.intersection(texts))
        for macro in self.macros.names & texts:
            found |= names & self.macros.words(macro)
        for token in span.tokens if BRACES in texts else ():
            if isinstance(token, Braces):
                found |= names & self.words(token)
        return found

    def uses(self, span: Span, names: set[str]) -> bool:
        """Whether it holds a lambda, or one of the names other than before `.size()` or the like."""
        texts = span.texts
        if BRACES in texts:
            return "[" in texts or bool(self.among(span, names))
        if names.isdisjoint(texts):
            return False
        run = span.run.texts
        return self._metadata.isdisjoint(texts) or any(
            text in names and not (run[index + 2] in self._metadata and run[index + 1] in (".", "->"))
            for index, text in enumerate(texts, span.start)
        )

    def called(self, span: Span) -> list[str]:
        """The names before its `(` and `<`, which tell apart the copies that a macro makes of it."""
        texts = span.texts
        return [word for word, following in pairwise(texts) if following in "(<" and word.isidentifier()]

    def changed(self, braces: Braces) -> set[str]:
        """The names that may be assigned, stepped or pointed to, apart from their declarations."""
        if braces not in self._changed:
            self._changed[braces] = set(self._changes(braces.inside, set()))
        return self._changed[braces]

    def _changes(self, tokens: Tokens, macros: set[str]) -> Iterator[str]:
        texts = ["", "", *[token.text for token in tokens], "", ""]
        for index in [index for index, text in enumerate(texts) if text in _MAY_CHANGE]:
            text, before = texts[index], texts[index - 1]
            if text in _CHANGES and before.isidentifier():
                kind = texts[index - 2]
                if text != "=" or kind == "else" or not (kind.isidentifier() or kind == ">"):
                    yield before
            elif text == "=" or text == before:
                yield from (texts[index - 2], texts[index + 1] if text == before else "")
            elif text == "&" and before in ("(", ",", "=", ")"):
                yield texts[index + 1]
        for token in tokens:
            if isinstance(token, Braces):
                yield from self._changes(token.inside, macros)
            elif token.text in self.macros.names and token.text not in macros:
                macros.add(token.text)
                for macro in self.macros.definitions(token.text):
                    yield from self._changes(macro.body, macros)
