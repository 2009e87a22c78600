"""The arguments of `if`, as a formula."""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from opreg.model.conditions import Formula, all_of, any_of, negation
from opreg.readers.builds.cmake.patterns import search
from opreg.readers.builds.cmake.state import State
from opreg.readers.builds.cmake.values import (
    TRUE_WORDS,
    ListItem,
    Value,
    Word,
    concrete,
    is_known,
    spelled,
    subject_of,
    symbol_name,
)

_FALSE = frozenset({"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"})
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)")
_ORDER: dict[str, Callable[[Any, Any], bool]] = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_OPPOSITES = {"LESS": "GREATER_EQUAL", "LESS_EQUAL": "GREATER"}
_UNARY = frozenset(
    {"DEFINED", "EXISTS", "IS_DIRECTORY", "IS_ABSOLUTE", "IS_SYMLINK", "TARGET", "COMMAND", "POLICY", "TEST"}
)
_BINARY = frozenset(
    {kind + name for kind in ("", "STR", "VERSION_") for name in _ORDER}
    | {"MATCHES", "IN_LIST", "PATH_EQUAL", "IS_NEWER_THAN"}
)


class Tester:
    """`declared(kind, name)` says when the project has a TARGET or COMMAND of that name."""

    def __init__(self, state: State, declared: Callable[[str, str], Formula]) -> None:
        self._state = state
        self._declared = declared
        self._words: list[Word] = []

    def test(self, words: list[Word]) -> Formula:
        self._words = words[::-1]
        formula = self._chain() if words else False
        # What is left over came from a list, or is a form that opreg does not know.
        return self._state.unknown_atom("a condition") if self._words else formula

    def truth(self, value: Value) -> Formula:
        """When a variable with this value is true."""
        text = concrete(value)
        items = value if text is None else (ListItem(text),)
        return any_of(all_of((when, self._is_set(text))) for text, when in items)

    def _chain(self) -> Formula:
        """AND and OR bind alike, from left to right."""
        formula = self._negated()
        while (keyword := self._keyword()) in ("AND", "OR"):
            self._words.pop()
            formula = (all_of if keyword == "AND" else any_of)((formula, self._negated()))
        return formula

    def _negated(self) -> Formula:
        keyword = self._keyword()
        if not self._words:
            return self._state.unknown_atom("a condition")
        word = self._words.pop()
        if keyword == "NOT":
            # With `${EMPTY}` after it, NOT is the name of a variable.
            return negation(self._negated()) if self._words else False
        if keyword == "(":
            formula = self._chain()
            if self._keyword() == ")":
                self._words.pop()
            return formula
        if keyword in _UNARY and self._words:
            return self._for_each([self._words.pop().value], partial(self._unary, keyword))
        if (keyword := self._keyword()) in _BINARY and len(self._words) > 1:
            self._words.pop()
            return self._binary(word, keyword, self._words.pop())
        return self._for_each([word.value], partial(self._alone, word.is_quoted))

    def _keyword(self) -> str:
        return self._words[-1].text if self._words and not self._words[-1].is_quoted else ""

    def _for_each(self, values: list[Value], test: Callable[..., Formula]) -> Formula:
        outcomes = [(when, test(*texts)) for texts, when in self._state.combinations(values)]
        if len({outcome for _, outcome in outcomes}) == 1:
            return outcomes[0][1]
        return any_of(all_of(each) for each in outcomes)

    def _alone(self, is_quoted: bool, text: str) -> Formula:
        if not is_known(text) or text.upper() in TRUE_WORDS or not self._is_set(text):
            return self._is_set(text)
        if _NUMBER.fullmatch(text):
            return float(text) != 0
        return False if is_quoted else self.truth(self._state.get(text))

    def _is_set(self, text: str) -> Formula:
        if not is_known(text):
            return self._state.options.atom(subject_of(text))
        return not (text.upper() in _FALSE or text.endswith("-NOTFOUND"))

    def _unary(self, keyword: str, text: str) -> Formula:
        state = self._state
        unknown = state.options.atom(f"{keyword} {spelled(text)}")
        if keyword == "DEFINED" and is_known(text):
            is_open = text not in state.defaults
            return any_of(
                all_of((when, unknown if is_open and symbol_name(item) == text else True))
                for item, when in state.get(text)
            )
        text = state.with_defaults(text)
        if not is_known(text):
            return unknown
        if keyword in ("TARGET", "COMMAND"):
            # A package can bring either, but hardly one that the project makes itself.
            return self._declared(keyword, text) or unknown
        if keyword == "IS_ABSOLUTE":
            return text.startswith(("/", "~"))
        if keyword in ("EXISTS", "IS_DIRECTORY") and state.files.is_inside(path := state.absolute(text)):
            # What is missing may be generated, or lie in a submodule.
            found = state.files.type_of(path)
            return (keyword == "EXISTS" or found == "folder") if found else unknown
        return unknown

    def _binary(self, left: Word, keyword: str, right: Word) -> Formula:
        # A bare word that the project has not set is a variable on the left, and text on the right.
        subject = self._operand(left, is_variable=left.is_literal and keyword != "IN_LIST")
        if keyword == "IN_LIST":
            members = self._state.get(right.text)
            return any_of(
                all_of((when, self._for_each([subject], partial(self._is_member, text))))
                for text, when in members
            )
        if keyword == "MATCHES":
            return self._matches(subject, right.value)
        return self._for_each(
            [subject, self._operand(right, is_variable=False)], partial(self._compare, keyword)
        )

    def _operand(self, word: Word, *, is_variable: bool) -> Value:
        name = "" if word.is_quoted else word.text
        value = self._state.find(name) if name else None
        if value is None and is_variable and name.isidentifier():
            return self._state.get(name)
        return value or word.value

    def _is_member(self, member: str, text: str) -> Formula:
        if is_known(member):
            return self._compare("STREQUAL", text, member)
        return self._state.options.atom(f"{spelled(text)} IN_LIST {spelled(member)}")

    def _matches(self, subject: Value, pattern: Value) -> Formula:
        state, groups = self._state, list[tuple[re.Match[str] | None, Formula]]()
        for (text, regex), when in state.combinations([subject, pattern]):
            try:
                groups.append((match := search(regex, text), when if match else False))
            except ValueError:
                name = f"{subject_of(text)} MATCHES {spelled(regex)}"
                groups.append((None, all_of((when, state.options.atom(name)))))
        if (formula := any_of(when for _, when in groups)) is not False:
            match = groups[0][0] if len(groups) == 1 else None
            for number in range(match.re.groups + 1 if match else 4):
                name = f"CMAKE_MATCH_{number}"
                state.set(name, (ListItem(match[number] or ""),) if match else state.unknown(name))
        return formula

    def _compare(self, keyword: str, left: str, right: str) -> Formula:
        kind = next(each for each in ("STR", "VERSION_", "") if keyword.startswith(each))
        name = keyword.removeprefix(kind)
        if is_known(left) and is_known(right) and name in _ORDER:
            if kind == "VERSION_":
                return _ORDER[name](_version(left), _version(right))
            if kind == "STR":
                return _ORDER[name](left, right)
            are_numbers = _NUMBER.fullmatch(left) and _NUMBER.fullmatch(right)
            return bool(are_numbers) and _ORDER[name](float(left), float(right))
        if name == "EQUAL" and is_known(left):
            left, right = right, left
        options, subject = self._state.options, subject_of(left)
        if name == "EQUAL" and kind != "VERSION_" and is_known(right):
            return options.equals(subject, right)
        if name in _OPPOSITES:
            return negation(options.atom(f"{subject} {kind}{_OPPOSITES[name]} {spelled(right)}"))
        return options.atom(f"{subject} {keyword} {spelled(right)}")


def _version(text: str) -> list[int]:
    match = re.match(r"\d{1,18}(\.\d{1,18})*", text)
    parts = [int(part) for part in match[0].split(".")] if match else []
    while parts and parts[-1] == 0:
        parts.pop()
    return parts
