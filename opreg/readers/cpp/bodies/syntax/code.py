"""The code of one translation unit, with its macros expanded and parsed one block at a time."""

import re
from collections.abc import Iterator
from itertools import pairwise

from opreg.model.conditions import can_hold
from opreg.readers.cpp.arms import chain, within
from opreg.readers.cpp.bodies.syntax.arms import is_possible, without_directives
from opreg.readers.cpp.bodies.syntax.brackets import BRACES, Braces, Run, Span, nested
from opreg.readers.cpp.bodies.syntax.declarations import declared_in
from opreg.readers.cpp.bodies.syntax.expressions import expression_in, list_in
from opreg.readers.cpp.bodies.syntax.nodes import Node, Variable
from opreg.readers.cpp.bodies.syntax.statements import Statement, statements_in
from opreg.readers.cpp.macros import Expansion, Macro, definitions_before
from opreg.readers.cpp.scanning import WORD
from opreg.readers.cpp.tokens import NotUnderstoodError, Segment, Token, Tokens
from opreg.readers.cpp.translation_unit import Inclusion, TranslationUnit

_DISPATCH = re.compile(r"(AT|THO)_DISPATCH_\w+")
_CHECK = re.compile(r"CHECK|ASSERT")
_FAILS = frozenset({"TORCH_CHECK", "STD_TORCH_CHECK", "AT_ASSERTM", "throw", "abort", "exit", "assert"})
_CHANGES = frozenset({"=", "+=", "-="})
_MAY_CHANGE = _CHANGES | {"&", "+", "-"}


class Code:
    def __init__(self, unit: TranslationUnit, metadata: frozenset[str]) -> None:
        """`metadata` names the methods, such as `size`, whose call is no use of the object."""
        self._unit, self._metadata = unit, metadata
        self._macro_names = unit.history.keys()
        self._macro_words: dict[str, frozenset[str]] = {}
        self._macros: dict[tuple[str, Segment], Macro | None] = {}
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

    def expanded(self, tokens: Tokens) -> Run:
        """Macros within inner braces are left for later."""
        run = Run(tokens)
        if self._macro_names.isdisjoint(run.texts):
            return run
        result: list[Token] = []
        done = 0
        for index in [index for index, text in enumerate(run.texts) if text in self._macro_names]:
            if index >= done and self._macro(tokens[index]):
                end = index + 1
                while run.texts[end] == "(":
                    end = run.after(end)
                result += tokens[done:index]
                result += self._expansion(tokens[index:end])
                done = end
        return Run(nested([*result, *tokens[done:]])) if done else run

    def inside(self, braces: Braces) -> Run:
        if braces not in self._runs:
            self._runs[braces] = self.expanded(braces.inside)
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
            for name in self._macro_names & words:
                words |= self._words_of_macro(name)
            if BRACES in words:
                words.update(*[self.words(token) for token in braces.inside if isinstance(token, Braces)])
            self._words[braces] = words
        return self._words[braces]

    def among(self, span: Span, names: set[str] | frozenset[str]) -> set[str]:
        """Those of the names that the code may hold once it is expanded."""
        texts = span.texts
        found = set(names.intersection(texts))
        for macro in self._macro_names & texts:
            found |= names & self._words_of_macro(macro)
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
            elif token.text in self._macro_names and token.text not in macros:
                macros.add(token.text)
                for macro in self._definitions(token.text):
                    yield from self._changes(macro.body, macros)

    def _expansion(self, call: Tokens) -> Tokens:
        try:
            return Expansion(self._macro_names, self._macro, self._unit.budget.spend).of(call)
        except NotUnderstoodError:
            return call

    def _definitions(self, name: str) -> list[Macro]:
        return [definition.macro for definition in self._unit.history[name] if definition.macro]

    def _words_of_macro(self, name: str) -> frozenset[str]:
        if name not in self._macro_words:
            words, pending = {name}, [name]
            while pending:
                for macro in self._definitions(pending.pop()):
                    new = {*WORD.findall(macro.code), *("{" * ("{" in macro.code))} - words
                    if macro.takes_arguments:
                        new.difference_update(WORD.findall(macro.code.partition(")")[0]))
                    words |= new
                    pending += self._macro_names & new
            self._macro_words[name] = frozenset(words)
        return self._macro_words[name]

    def _macro(self, token: Token) -> Macro | None:
        key = token.text, token.written.segment
        if key not in self._macros:
            self._macros[key] = None if self._stays_a_call(token.text) else self._macro_at(*key)
        return self._macros[key]

    def _stays_a_call(self, name: str) -> bool:
        """A macro that only checks, or only repeats its lambda for each dtype, is not worth expanding."""
        words = self._words_of_macro(name)
        if _CHECK.search(name):
            return not _FAILS.isdisjoint(words)
        only_forwards = "{" not in words and all(macro.variadic for macro in self._definitions(name))
        return only_forwards and any(map(_DISPATCH.fullmatch, words - {name}))

    def _macro_at(self, name: str, use: Segment) -> Macro | None:
        rivals = []
        for definition in definitions_before(self._unit.history, name, use.clock):
            if definition.arm is None or definition.arm in chain(use.arm):
                rivals.append(definition)
                break
            if is_possible(definition.arm) and can_hold(within((), definition.arm), within((), use.arm)):
                rivals.append(definition)
        if not rivals or rivals[0].macro is None:
            return None
        group = rivals[0].arm and rivals[0].arm.first
        chosen = [each for each in rivals if each.macro and (each.arm and each.arm.first) is group][-1]
        return chosen.macro
