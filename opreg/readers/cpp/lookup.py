"""Finds what a name refers to, by C++'s rules of scope, in a translation unit."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec import Struct

from opreg.model.conditions import Condition, can_hold
from opreg.readers.cpp.branches import Arm, cases, within
from opreg.readers.cpp.outline import Item, Kind, Outline, Scope
from opreg.readers.cpp.prelude import KNOWN_MACROS
from opreg.readers.cpp.source import WORD, Source
from opreg.readers.cpp.tokens import (
    Name,
    NotUnderstoodError,
    Token,
    Tokens,
    find,
    name_at,
    outermost,
    text_at,
)
from opreg.readers.cpp.unit import Inclusion, Unit

MAX_NAMESAKES = 500
"""A name with more declarations than this is not looked up."""

_MACRO_CALL = re.compile(r"\b([A-Z_][A-Z0-9_]{2,}+)\s*+\(([^()]*+)\)")


class Declared(Struct, frozen=True, eq=False):
    """One declaration of a name."""

    kind: Kind
    scope: Scope
    """The namespace or class that it is a member of."""
    item: Item
    inclusion: Inclusion
    head: Tokens
    index: int
    """Where in `head` the name starts, with its qualifiers."""

    @property
    def token(self) -> Token:
        return self.head[self.index]

    @property
    def arm(self) -> Arm | None:
        return self.token.segment.arm


class Place(Struct, frozen=True):
    """A point in the code, from which names are looked up."""

    names: "Names"
    scope: Scope
    given: Condition
    used: tuple[Scope, ...] = ()
    """What `using namespace` names within the enclosing function."""

    def find(self, name: Name, use: Token) -> list[Declared]:
        return self.names.find(name, use, self)

    def of(self, declared: Declared) -> "Place":
        return Place(self.names, declared.scope, within(self.given, declared.arm))

    def expanded(self, tokens: Tokens, part: Callable[[Tokens], Tokens] = list) -> Tokens | None:
        """The tokens with their macros expanded, or a part of that, if `#if` makes no difference to it."""
        try:
            forms = [
                part(form)
                for _, form in cases(self.given, lambda case: self.names.unit.expanded(tokens, case))
            ]
        except NotUnderstoodError:
            return None
        return forms[0] if len({tuple(token.text for token in form) for form in forms}) == 1 else None


def outline_of(unit: Unit, source: Source) -> Outline:
    return unit.provider.shared(("c++ outline", source.path), lambda: Outline(source))


class Names:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._declared: dict[str, list[Declared]] = {}

    def find(self, name: Name, use: Token, place: Place) -> list[Declared]:
        """The declarations in the innermost scope that has any, of those that can be active."""
        visible = [
            declared
            for declared in self.declarations(name.last)
            if not _comes_after(declared, use) and can_hold(within(place.given, declared.arm))
        ]
        if not visible:
            return []
        qualifiers = self.without_alias(name.parts[:-1])
        for depth in (0,) if name.absolute else range(len(place.scope), -1, -1):
            scopes = set(self._scopes(place, depth, qualifiers))
            if found := [declared for declared in visible if declared.scope in scopes]:
                return found
        return []

    def may_be_hidden(self, declared: Declared, name: Name, place: Place) -> bool:
        """Whether a macro that is given the name, in a scope nearer to the use, may declare it anew."""
        nearer = {place.scope[:depth] for depth in range(len(declared.scope) + 1, len(place.scope) + 1)}
        if not nearer or len(name.parts) > 1:
            return False
        outline = outline_of(self.unit, self.unit.main.source)
        heads = (outline.head(item) for item in outline.items if item.scope in nearer)
        calls = (call for head in heads if name.last in head for call in _MACRO_CALL.findall(head))
        return any(
            macro not in self.unit.leading_macros
            and macro not in KNOWN_MACROS
            and name.last in WORD.findall(text)
            for macro, text in calls
        )

    def may_be_inherited(self, declared: Declared, name: Name, place: Place) -> bool:
        """Whether a base class, which is not searched, comes before this declaration."""
        nearer = place.scope[len(declared.scope) :] if len(name.parts) == 1 else ()
        classes = (each for part in nearer for each in self.declarations(part) if each.kind == "class")
        return any(find(each.head[each.index :], ":") is not None for each in classes)

    def _scopes(self, place: Place, depth: int, qualifiers: Scope) -> Iterator[Scope]:
        outer = place.scope[:depth]
        yield (*outer, *qualifiers)
        nearby = (used for scope, used in self._used_namespaces if scope == place.scope[: len(scope)])
        for used in (*place.used, *nearby):
            yield (*outer, *used, *qualifiers)

    def without_alias(self, qualifiers: Scope) -> Scope:
        """`torch::stable` for `ts`, after `namespace ts = torch::stable;`."""
        aliases = self.declarations(qualifiers[0]) if qualifiers else ()
        targets = (name_at(d.head, d.index + 2) for d in aliases if d.kind == "namespace alias")
        meanings = {target.parts for target in targets if target}
        return (*meanings.pop(), *qualifiers[1:]) if len(meanings) == 1 else qualifiers

    @cached_property
    def _used_namespaces(self) -> set[tuple[Scope, Scope]]:
        outlines = (outline_of(self.unit, i.source) for i in self._mentioning("using namespace"))
        return {(self.scope(at), self.scope(used)) for o in outlines for at, used in o.used_namespaces}

    def scope(self, written: Scope) -> Scope:
        """The scope with the macros that name namespaces replaced."""
        parts: list[str] = []
        for part in written:
            macros = {d.macro.spelling for d in self.unit.history.get(part, ()) if d.macro}
            parts += [text for text in macros.pop() if text != "::"] if len(macros) == 1 else [part]
        return tuple(parts)

    def declarations(self, name: str) -> list[Declared]:
        """In any scope."""
        if name not in self._declared:
            entries = [
                (kind, item, inclusion)
                for inclusion in self._mentioning(name)
                for kind, item in outline_of(self.unit, inclusion.source).names.get(name, ())
            ]
            confirmed = (self._confirmed(name, *entry) for entry in entries if len(entries) <= MAX_NAMESAKES)
            self._declared[name] = [declared for declared in confirmed if declared]
        return self._declared[name]

    def _mentioning(self, text: str) -> Iterator[Inclusion]:
        for inclusions in self.unit.inclusions.values():
            if text in inclusions[0].source.code:
                yield from inclusions

    def _confirmed(self, name: str, kind: Kind, item: Item, inclusion: Inclusion) -> Declared | None:
        head = self.unit.tokens(inclusion, item.start, item.end if kind == "variable" else item.head_end)
        self.unit.budget.spend(len(head) // 4)
        scope = self.scope(item.scope)
        try:
            if kind == "function":
                return _function(name, Declared(kind, scope, item, inclusion, head, 0))
            index = find(head, name) if kind == "variable" else _last_index(head, name, kind)
        except NotUnderstoodError:
            return None
        return None if index is None else Declared(kind, scope, item, inclusion, head, index)


def _last_index(head: Tokens, name: str, kind: Kind) -> int | None:
    indexes = [index for index, token in enumerate(head) if token.text == name]
    assigned = [index for index in indexes if text_at(head, index + 1) == "=" and kind != "using"]
    return max(assigned or indexes, default=None)


def _function(name: str, guess: Declared) -> Declared | None:
    head = guess.head
    for index in outermost(head):
        if head[index].text in ("=", "friend"):
            break
        starts_name = text_at(head, index - 1) not in ("::", "<", ",")
        qualified = name_at(head, index) if starts_name else None
        if index and qualified and qualified.last == name and text_at(head, qualified.end) == "(":
            qualifiers = qualified.parts[:-1]
            # `namespace a { void a::f() {} }` names the scope that it already stands in.
            repeats = qualifiers and qualifiers[0] in guess.scope
            outer = guess.scope[: guess.scope.index(qualifiers[0])] if repeats else guess.scope
            return Declared("function", (*outer, *qualifiers), guess.item, guess.inclusion, head, index)
    return None


def _comes_after(declared: Declared, use: Token) -> bool:
    written = use.written
    return declared.inclusion.source is written.segment.source and declared.token.start > written.start
