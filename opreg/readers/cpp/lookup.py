"""Finds what a name refers to, by C++'s rules of scope, in a translation unit."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import combinations

from msgspec import Struct
from msgspec.structs import replace

from opreg.model.conditions import Condition, can_hold
from opreg.readers.cpp.arms import Arm, within
from opreg.readers.cpp.branches import MAX_CASES, cases, is_active
from opreg.readers.cpp.outline import Kind, OutlineEntry, ScopeName, member_scope, outline_of
from opreg.readers.cpp.prelude import KNOWN_MACROS
from opreg.readers.cpp.tokens import (
    NotUnderstoodError,
    QualifiedName,
    Token,
    Tokens,
    find,
    looks_like_macro,
    name_at,
    outermost,
    text_at,
)
from opreg.readers.cpp.translation_unit import Inclusion, TranslationUnit
from opreg.schema.cpp_types import CppType

MAX_NAMESAKES = 500
"""A name with more declarations than this is not looked up."""


class Declared(Struct, frozen=True, eq=False):
    """One declaration of a name."""

    kind: Kind
    scope: ScopeName
    """The namespace or class that it is a member of."""
    item: OutlineEntry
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


class LookupContext(Struct, frozen=True):
    """A point in the code, from which names are looked up."""

    symbols: "SymbolTable"
    scope: ScopeName
    given: Condition
    used: tuple[ScopeName, ...] = ()
    """What `using namespace` names within the enclosing function."""
    named: tuple[ScopeName, ...] = ()
    """What `using a::b;` names there."""
    stable: bool = False
    """The code is written for the stable ABI, so a bare `Tensor` is that of `torch::stable`."""
    splits: bool = False
    """Where `#if` makes a difference to a type, UndecidedError is raised, so that each form is read."""

    @property
    def unit(self) -> TranslationUnit:
        return self.symbols.unit

    def find(self, name: QualifiedName, use: Token) -> list[Declared]:
        return self.symbols.find(name, use, self)

    def of(self, declared: Declared) -> "LookupContext":
        """The context in which the names inside a declaration are looked up."""
        return replace(self, scope=declared.scope, given=within(self.given, declared.arm), used=(), named=())

    def choose_among(self, rivals: Sequence[Declared]) -> None:
        """Splits the build, if it may, where different `#if` arms declare one name differently."""
        conditions = [within(self.given, rival.arm) for rival in rivals[:MAX_CASES]]
        if self.splits and not all(can_hold(*pair) for pair in combinations(conditions, 2)):
            for rival in rivals:
                is_active(rival.arm, self.given)

    def expanded(self, tokens: Tokens, part: Callable[[Tokens], Tokens] = list) -> Tokens | None:
        """The tokens with their macros expanded, or a part of that, if `#if` makes no difference to it."""
        try:
            forms = [
                part(form) for _, form in cases(self.given, lambda case: self.unit.expanded(tokens, case))
            ]
        except NotUnderstoodError:
            return None
        if len({tuple(token.text for token in form) for form in forms}) == 1:
            return forms[0]
        if self.splits:
            # This raises UndecidedError for the first arm that matters.
            self.unit.expanded(tokens, self.given)
        return None


class SymbolTable:
    """The declarations of a translation unit, by name. A name's are parsed when it is first looked up."""

    def __init__(self, unit: TranslationUnit) -> None:
        self.unit = unit
        self.alias_types: dict[tuple[Declared, LookupContext], CppType | None] = {}
        self._declared: dict[str, list[Declared]] = {}

    def find(self, name: QualifiedName, use: Token, context: LookupContext) -> list[Declared]:
        """The declarations in the innermost scope that has any, of those that can be active."""
        visible = [
            declared
            for declared in self.declarations(name.last)
            if not _comes_after(declared, use) and can_hold(within(context.given, declared.arm))
        ]
        if not visible:
            return []
        parts = next((each for each in context.named if each[-1:] == name.parts), name.parts)
        qualifiers = self.without_alias(parts[:-1])
        for depth in (0,) if name.absolute else range(len(context.scope), -1, -1):
            scopes = set(self._scopes(context, depth, qualifiers))
            if found := [declared for declared in visible if declared.scope in scopes]:
                return found
        return []

    def may_be_hidden(self, declared: Declared, name: QualifiedName, context: LookupContext) -> bool:
        """Whether a macro that is given the name, in a scope nearer to the use, may declare it anew."""
        nearer = {context.scope[:depth] for depth in range(len(declared.scope) + 1, len(context.scope) + 1)}
        if not nearer or len(name.parts) > 1:
            return False
        main = self.unit.main
        outline = outline_of(main.file)
        items = (item for item in outline.items if item.scope in nearer and name.last in outline.head(item))
        return any(
            macro not in self.unit.library_macros and macro not in KNOWN_MACROS
            for item in items
            for macro in _macros_given(name.last, self.unit.tokens(main, item.start, item.head_end))
        )

    def may_be_inherited(self, declared: Declared, name: QualifiedName, context: LookupContext) -> bool:
        """Whether a base class, which is not searched, comes before this declaration."""
        nearer = context.scope[len(declared.scope) :] if len(name.parts) == 1 else ()
        classes = (each for part in nearer for each in self.declarations(part) if each.kind == "class")
        return any(find(each.head[each.index :], ":") is not None for each in classes)

    def _scopes(self, context: LookupContext, depth: int, qualifiers: ScopeName) -> Iterator[ScopeName]:
        outer = context.scope[:depth]
        yield (*outer, *qualifiers)
        nearby = (used for scope, used in self._used_namespaces if scope == context.scope[: len(scope)])
        for used in (*context.used, *nearby):
            yield (*outer, *used, *qualifiers)

    def without_alias(self, qualifiers: ScopeName) -> ScopeName:
        """`torch::stable` for `ts`, after `namespace ts = torch::stable;`."""
        aliases = self.declarations(qualifiers[0]) if qualifiers else ()
        targets = (name_at(d.head, d.index + 2) for d in aliases if d.kind == "namespace alias")
        meanings = {target.parts for target in targets if target}
        return (*meanings.pop(), *qualifiers[1:]) if len(meanings) == 1 else qualifiers

    @cached_property
    def _used_namespaces(self) -> set[tuple[ScopeName, ScopeName]]:
        outlines = (outline_of(i.file) for i in self._mentioning("using namespace"))
        return {(self.scope(at), self.scope(used)) for o in outlines for at, used in o.used_namespaces}

    def scope(self, written: ScopeName) -> ScopeName:
        """The scope with the macros that name namespaces replaced."""
        parts: list[str] = []
        for part in written:
            macros = {d.macro.spelling for d in self.unit.history.get(part, ()) if d.macro}
            parts += [text for text in macros.pop() if text != "::"] if len(macros) == 1 else [part]
        return tuple(parts)

    def declarations(self, name: str) -> list[Declared]:
        """The declarations of a name, in any scope."""
        if name not in self._declared:
            entries = [
                (kind, item, inclusion)
                for inclusion in self._mentioning(name)
                for kind, item in outline_of(inclusion.file).names.get(name, ())
            ]
            confirmed = (self._confirmed(name, *entry) for entry in entries if len(entries) <= MAX_NAMESAKES)
            self._declared[name] = [declared for declared in confirmed if declared]
        return self._declared[name]

    def _mentioning(self, text: str) -> Iterator[Inclusion]:
        for inclusions in self.unit.inclusions.values():
            if text in inclusions[0].file.code:
                yield from inclusions

    def _confirmed(self, name: str, kind: Kind, item: OutlineEntry, inclusion: Inclusion) -> Declared | None:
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


def _macros_given(name: str, tokens: Tokens) -> Iterator[str]:
    """The macros that are called with `name` directly among their arguments."""
    callees: list[str] = []
    for index, token in enumerate(tokens):
        if token.text == "(":
            callees.append(text_at(tokens, index - 1))
        elif token.text == ")":
            del callees[-1:]
        elif token.text == name and callees and looks_like_macro(callees[-1]):
            yield callees[-1]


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
            return replace(guess, scope=member_scope(guess.scope, qualified.parts[:-1]), index=index)
    return None


def _comes_after(declared: Declared, use: Token) -> bool:
    written = use.written
    return declared.inclusion.file is written.segment.file and declared.token.start > written.start
