"""Which names a macro may make with `##`, so that code can use them although it never spells them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from weakref import WeakKeyDictionary

from opreg.readers.cpp.prelude import prelude
from opreg.readers.cpp.scanning import ScannedFile

_PASTE = "##"
_PIECE = re.compile(r"\w+|##")
_COMMA_PASTE = re.compile(r",[\s\\]*+##")
"""GNU's way to drop a comma, which makes no name."""
_BRACKET_OR_END = re.compile(r"[();]")

_MACROS: WeakKeyDictionary[ScannedFile, list[list[str]]] = WeakKeyDictionary()
_GIVEN: WeakKeyDictionary[ScannedFile, dict[str, set[str]]] = WeakKeyDictionary()


def pieces_in(holding: Callable[[Collection[str]], Iterable[ScannedFile]]) -> set[str]:
    """The words that may get to a `##`, and some more. `holding` gives the files with any of some words."""
    bodies: dict[str, set[str]] = defaultdict(set)
    for file in (prelude(), *holding(["define"])):
        for name, *words in _macros_in(file):
            bodies[name].update(words)
    pasting, new = set[str](), {_PASTE}
    while new := {name for name, words in bodies.items() if not new.isdisjoint(words)} - pasting:
        pasting |= new
    pieces = set[str]()
    new = pasting.union(*(_given_to(name, file) for file in holding(pasting) for name in pasting))
    while new:
        pieces |= new
        new = set[str]().union(*(bodies.get(each, ()) for each in new)) - pieces
    return pieces


def may_be_made_of(name: str, pieces: Collection[str]) -> bool:
    """Of two or more."""
    cuts = [0]
    for end in range(1, len(name)):
        if any(name[start:end] in pieces for start in cuts):
            cuts.append(end)
    return any(name[start:] in pieces for start in cuts[1:])


def _macros_in(file: ScannedFile) -> list[list[str]]:
    """The words of each, its name first."""
    if file not in _MACROS:
        texts = (
            _COMMA_PASTE.sub(",", file.operand(each)) for each in file.directives if each.name == "define"
        )
        _MACROS[file] = list(filter(None, map(_PIECE.findall, texts)))
    return _MACROS[file]


def _given_to(macro: str, file: ScannedFile) -> set[str]:
    if macro not in (known := _GIVEN.setdefault(file, {})):
        known[macro] = set[str]().union(*_words_near(re.compile(rf"{macro}\b"), file.code))
    return known[macro]


def _words_near(mention: re.Pattern[str], code: str) -> Iterator[list[str]]:
    """Those of each call. For a macro that is itself an argument, those of the statement."""
    end = 0
    while match := mention.search(code, end):
        is_call = code.startswith("(", match.end())
        start = match.end() if is_call else max(code.rfind(";", end, match.start()), end)
        depth, end = 0, len(code)
        for mark in _BRACKET_OR_END.finditer(code, match.end()):
            depth += (mark[0] == "(") - (mark[0] == ")")
            if depth <= 0 and (is_call or mark[0] == ";"):
                end = mark.end()
                break
        yield _PIECE.findall(code, start, end)
