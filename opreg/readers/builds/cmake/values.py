"""CMake's values for all builds at once: lists whose items are each there under some condition.

A variable with one value in each of several builds is a list of items that exclude each other. Text that is
not known stands in an item as a symbol, which has a name so that two tests of it agree.
"""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from opreg.model.conditions import Formula, all_of, negation
from opreg.readers.builds.options import either

SYMBOL = re.compile("\1([^\1\2]*)\2")
PATH_OR_FLAG = re.compile(r"/|\.[a-z]|^-[DUI]|=")
"""Finds the items that may end up on a compiler's command line, and so are worth following closely."""
TRUE_WORDS = frozenset({"1", "ON", "YES", "TRUE", "Y"})
_SEPARATOR = re.compile(r"\\;|[\[\];]")
_MOST_ALIGNED = 300


class ListItem(NamedTuple):
    text: str
    when: Formula = True


Value = tuple[ListItem, ...]
"""With no items, the variable is unset. The empty string is one empty item."""


class Word(NamedTuple):
    """One argument of a command, after its variables are replaced."""

    value: Value
    is_quoted: bool = False
    is_literal: bool = False
    """It was written just so, with no variable."""

    @property
    def text(self) -> str:
        """The word's text if that is the same in all builds, else empty."""
        return concrete(self.value) or ""


def symbol(name: str) -> str:
    return f"\1{spelled(name)}\2"


def symbol_name(text: str) -> str | None:
    """The symbol's name, if the text is one symbol and nothing else."""
    match = SYMBOL.fullmatch(text)
    return match[1] if match else None


def is_known(text: str) -> bool:
    return "\1" not in text and "\2" not in text


def spelled(text: str) -> str:
    return text.replace("\1", "${").replace("\2", "}")


def subject_of(text: str) -> str:
    """How an atom about the text names it: `NAME` for a symbol alone, else as in `${NAME}/x`."""
    return symbol_name(text) or spelled(text)


def value_of(text: str, when: Formula = True) -> Value:
    """A semicolon separates items, unless it is escaped or stands between square brackets."""
    if ";" not in text:
        return (ListItem(text, when),)
    items, start, depth = [], 0, 0
    for match in _SEPARATOR.finditer(text):
        depth += (match[0] == "[") - (match[0] == "]")
        if match[0] == ";" and depth == 0:
            items.append(ListItem(text[start : match.start()], when))
            start = match.end()
    return (*items, ListItem(text[start:], when))


def concrete(value: Value) -> str | None:
    """Its text, which may hold symbols, if no item depends on a condition."""
    if len(value) == 1:
        return value[0].text if value[0].when is True else None
    return ";".join(item.text for item in value) if all(item.when is True for item in value) else None


def items_of(words: Iterable[Word]) -> Value:
    return tuple(item for word in words for item in word.value)


def only_when(value: Iterable[ListItem], formula: Formula) -> Value:
    if formula is True:
        return tuple(value)
    items = (ListItem(text, all_of((formula, when))) for text, when in value)
    return tuple(item for item in items if item.when is not False)


def merged(test: Formula, then: Value, otherwise: Value) -> Value:
    """The value after an `if`. An item that both arms have does not come to depend on the test."""
    if then == otherwise:
        return then
    shorter = min(len(then), len(otherwise))
    start = next((index for index in range(shorter) if then[index] != otherwise[index]), shorter)
    end = next((n for n in range(shorter - start) if then[-1 - n] != otherwise[-1 - n]), shorter - start)
    ours, theirs = then[start : len(then) - end], otherwise[start : len(otherwise) - end]
    return (*then[:start], *_interleaved(test, ours, theirs), *then[len(then) - end :])


def _interleaved(test: Formula, ours: Value, theirs: Value) -> list[ListItem]:
    blocks = [(len(ours), len(theirs), 0)]
    if ours and theirs and max(len(ours), len(theirs)) <= _MOST_ALIGNED:
        matcher = SequenceMatcher(None, [each.text for each in ours], [each.text for each in theirs], False)
        blocks = [tuple(block) for block in matcher.get_matching_blocks()]  # type: ignore[misc]
    items: list[ListItem] = []
    our_end = their_end = 0
    for our_start, their_start, size in blocks:
        items += only_when(ours[our_end:our_start], test)
        items += only_when(theirs[their_end:their_start], negation(test))
        our_end, their_end = our_start + size, their_start + size
        for one, other in zip(ours[our_start:our_end], theirs[their_start:their_end], strict=True):
            when = either(all_of((test, one.when)), all_of((negation(test), other.when)))
            items.append(one if one == other else ListItem(one.text, when))
    return items
