"""Expands the macros in a function's body. Where `#if` gives one several definitions, one is chosen."""

import re

from opreg.model.conditions import can_hold
from opreg.readers.cpp.arms import chain, within
from opreg.readers.cpp.bodies.syntax.arms import is_possible
from opreg.readers.cpp.bodies.syntax.brackets import Run, nested
from opreg.readers.cpp.macros import Expansion, Macro, definitions_before
from opreg.readers.cpp.scanning import WORD
from opreg.readers.cpp.tokens import NotUnderstoodError, Segment, Token, Tokens
from opreg.readers.cpp.translation_unit import TranslationUnit

_DISPATCH = re.compile(r"(AT|THO)_DISPATCH_\w+")
_CHECK = re.compile(r"CHECK|ASSERT")
_FAILS = frozenset({"TORCH_CHECK", "STD_TORCH_CHECK", "AT_ASSERTM", "throw", "abort", "exit", "assert"})


class Macros:
    def __init__(self, unit: TranslationUnit) -> None:
        self._unit = unit
        self.names = unit.history.keys()
        self._words: dict[str, frozenset[str]] = {}
        self._macros: dict[tuple[str, Segment], Macro | None] = {}

    def expanded(self, tokens: Tokens) -> Run:
        """Macros within inner braces are left for later."""
        run = Run(tokens)
        if self.names.isdisjoint(run.texts):
            return run
        result: list[Token] = []
        done = 0
        for index in [index for index, text in enumerate(run.texts) if text in self.names]:
            if index >= done and self._macro(tokens[index]):
                end = index + 1
                while run.texts[end] == "(":
                    end = run.after(end)
                result += tokens[done:index]
                result += self._expansion(tokens[index:end])
                done = end
        return Run(nested([*result, *tokens[done:]])) if done else run

    def _expansion(self, call: Tokens) -> Tokens:
        try:
            return Expansion(self.names, self._macro, self._unit.budget.spend).of(call)
        except NotUnderstoodError:
            return call

    def definitions(self, name: str) -> list[Macro]:
        return [definition.macro for definition in self._unit.history[name] if definition.macro]

    def words(self, name: str) -> frozenset[str]:
        """Every word that its expansion may hold."""
        if name not in self._words:
            words, pending = {name}, [name]
            while pending:
                for macro in self.definitions(pending.pop()):
                    new = {*WORD.findall(macro.code), *("{" * ("{" in macro.code))} - words
                    if macro.takes_arguments:
                        new.difference_update(WORD.findall(macro.code.partition(")")[0]))
                    words |= new
                    pending += self.names & new
            self._words[name] = frozenset(words)
        return self._words[name]

    def _macro(self, token: Token) -> Macro | None:
        key = token.text, token.written.segment
        if key not in self._macros:
            self._macros[key] = None if self._stays_a_call(token.text) else self._macro_at(*key)
        return self._macros[key]

    def _stays_a_call(self, name: str) -> bool:
        """A macro that only checks, or only repeats its lambda for each dtype, is not worth expanding."""
        words = self.words(name)
        if _CHECK.search(name):
            return not _FAILS.isdisjoint(words)
        only_forwards = "{" not in words and all(macro.variadic for macro in self.definitions(name))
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
