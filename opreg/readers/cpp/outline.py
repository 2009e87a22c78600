"""The declarations of a file and the scopes they stand in, found without tokenizing it."""

import re
from functools import cached_property
from typing import Literal
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from opreg.readers.cpp.scanning import (
    ALTERNATIVE_DIRECTIVES,
    OPENING_DIRECTIVES,
    WORD,
    Directive,
    ScannedFile,
)
from opreg.readers.cpp.tokens import OverLimitError

MAX_SCOPE_DEPTH = 64
MAX_ITEMS = 100_000

ScopeName = tuple[str, ...]
Kind = Literal["function", "variable", "alias", "class", "using", "namespace alias"]

# In the text that is scanned, one of these stands for each conditional directive.
_IF, _IF_NEVER, _ELSE, _ENDIF = "\1\2\3\4"
# Each finds the next character that matters, and passes over the pairs of brackets that hold none.
_IN_SCOPE = re.compile("(?:[^{}();\1-\4]++|[(][^{}()\1-\4]*+[)])*+(.)")
_IN_BODY = re.compile("(?:[^{}\1-\4]++|[{](?:[^{}\1-\4]++|[{][^{}\1-\4]*+[}])*+[}])*+(.)")
_CODE = re.compile(r"[^\s\1-\4]")
_CONTROLS = dict.fromkeys(range(1, 5), " ")

_ATTRIBUTE = re.compile(
    r"\[\[[^][]*\]\]|\b(?:alignas|__attribute__|__declspec|__align__)\s*\([^;{}]{0,99}?\)+"
)
_OPENING_WORD = re.compile("namespace|extern|export|class|struct|union")
_NAMESPACE = re.compile(r"\b(inline\s++)?namespace\b([\w\s:]{0,999}+)$")
_TRANSPARENT_BLOCK = re.compile(r'\b(?:extern\s*+" *+"|export)\s*+$')
_CLASS = re.compile(
    r"\b(?:class|struct|union)\s[\w\s:]{0,200}?\b(?!final\b)(\w++)\s*+(?:<[^;{}]{0,999}>\s*+)?"
    r"(?:final\s*+)?(?::(?!:)[^;{}]{0,999}+)?$"
)
_TEMPLATE_HEAD = re.compile(r"\btemplate\s*<(?:[^<>]|<(?:[^<>]|<[^<>]*+>)*+>)*+>")
_DECLARES: dict[Kind, re.Pattern[str]] = {
    "alias": re.compile(
        r"\busing\s++(\w++)\s*+=|\A(?>.*?\btypedef\b)(?:[^()]*?\(\s*\*\s*(\w++)|.*\b(\w++)\s*;)", re.S
    ),
    "using": re.compile(r"\busing\s++(?!namespace\b)[\w\s:]*::\s*+(\w++)\s*;"),
    "namespace alias": re.compile(r"\bnamespace\s++(\w++)\s*+="),
    "class": re.compile(r"\b(?:class|struct|enum)\s++(?:class\s++)?(\w++)\s*+(?::[\w\s:]*+)?(?:;|$)"),
}
_DECLARING_WORD = re.compile("using|typedef|namespace|class|struct|enum")
_VARIABLE = re.compile(r"[^()=]*?\b(\w++)\s*+(?:\[\w*+\]\s*+)?(?:=|$)")
_MAX_HEAD = 20_000
_CALLED = re.compile(r"\b(\w++)\s*+(?:<[^()]{0,200}>\s*+)?\(")
_USING_NAMESPACE = re.compile(r"\busing\s++namespace\s([\w\s:]++);")


class OutlineEntry(Struct, frozen=True):
    """A declaration or definition that stands directly in a namespace or class."""

    scope: ScopeName
    start: int
    head_end: int
    """Where its braces open, or its end if it has none."""
    end: int
    generic: tuple[str, ...] = ()
    """The words in the `template <...>` of the classes around it."""

    @property
    def has_braces(self) -> bool:
        return self.head_end < self.end


class _OpenScope(Struct, frozen=True):
    scope: ScopeName = ()
    generic: tuple[str, ...] = ()


class _State(Struct):
    frames: tuple[_OpenScope, ...] = (_OpenScope(),)
    start: int = 0
    head_end: int = 0
    braces: int = 0
    parentheses: int = 0


class FileOutline:
    """Tells which stretches of a file are worth tokenizing, by following its brackets."""

    def __init__(self, file: ScannedFile) -> None:
        self.code = _without_directives(file)
        self.items: list[OutlineEntry] = []
        self._classes: list[tuple[str, OutlineEntry]] = []
        self._state = _State()
        self._open_ifs: list[tuple[_State, int, bool]] = []
        position = 0
        while match := (_IN_BODY if self._state.braces else _IN_SCOPE).match(self.code, position):
            position = match.end()
            if match[1] in "{}();":
                self._punctuation(match[1], position)
            else:
                self._directive(match[1], position)
        self._finish(len(self.code))

    def head(self, item: OutlineEntry) -> str:
        return self.code[item.start : min(item.head_end, item.start + _MAX_HEAD)].translate(_CONTROLS)

    @cached_property
    def names(self) -> dict[str, list[tuple[Kind, OutlineEntry]]]:
        """Where each name may be declared. A function's entry is a guess that its reader must confirm."""
        names: dict[str, list[tuple[Kind, OutlineEntry]]] = {}
        for name, item in self._classes:
            names.setdefault(name, []).append(("class", item))
        for item in self.items:
            for kind, name in _declared(self.head(item)):
                names.setdefault(name, []).append((kind, item))
        return names

    @cached_property
    def used_namespaces(self) -> list[tuple[ScopeName, ScopeName]]:
        """For each `using namespace`, where it stands and what it names."""
        matches = (
            (item, _USING_NAMESPACE.search(self.code, item.start, item.head_end)) for item in self.items
        )
        return [(item.scope, tuple(WORD.findall(match[1]))) for item, match in matches if match]

    def _punctuation(self, character: str, end: int) -> None:
        state = self._state
        if character in "()":
            state.parentheses = max(state.parentheses + (1 if character == "(" else -1), 0)
        elif character == "{":
            outermost = not state.braces and not state.parentheses
            if not (outermost and not state.head_end and self._open_scope(end)):
                state.head_end = state.head_end or (end - 1 if outermost else 0)
                state.braces += 1
        elif state.braces:
            state.braces -= 1
            if not (state.braces or state.parentheses or self._goes_on(end)):
                self._finish(end)
        elif character == "}":
            self._finish(end - 1)
            state.start, state.frames = end, state.frames[:-1] or state.frames
        elif not state.parentheses:
            self._finish(end)

    def _goes_on(self, position: int) -> bool:
        """Whether braces end only a part of a declaration, as those of `x = [] { ... }();` do."""
        following = _CODE.search(self.code, position)
        return following is not None and following[0] in ";,.({"

    def _open_scope(self, end: int) -> bool:
        state = self._state
        head = self.code[state.start : end - 1].translate(_CONTROLS)
        outer = state.frames[-1]
        if len(state.frames) > MAX_SCOPE_DEPTH or not _OPENING_WORD.search(head):
            return False
        if match := _NAMESPACE.search(head) or _TRANSPARENT_BLOCK.search(head):
            named = match.re is _NAMESPACE and not match[1]
            parts = [part.split() for part in match[2].split("::")] if named else []
            names = [words[-1] for words in parts if words and words[0] != "inline"]
            self._finish(state.start + match.start())
            frame = _OpenScope((*outer.scope, *names), outer.generic)
        elif len(head) < _MAX_HEAD and (name := _class_name(head)):
            item = OutlineEntry(outer.scope, state.start, end - 1, end - 1)
            self._classes.append((name, item))
            self._finish(end - 1)
            generic = WORD.findall(" ".join(_TEMPLATE_HEAD.findall(head)))
            frame = _OpenScope((*outer.scope, name), (*outer.generic, *generic))
        else:
            return False
        state.start, state.frames = end, (*state.frames, frame)
        return True

    def _finish(self, end: int) -> None:
        state = self._state
        first = _CODE.search(self.code, state.start, end)
        if first and first[0] != ";":
            if len(self.items) >= MAX_ITEMS:
                raise OverLimitError(f"it or a header has more than {MAX_ITEMS:,} declarations")
            frame = state.frames[-1]
            self.items.append(
                OutlineEntry(frame.scope, first.start(), state.head_end or end, end, frame.generic)
            )
        state.start, state.head_end, state.parentheses = end, 0, 0

    def _directive(self, marker: str, end: int) -> None:
        if marker in (_IF, _IF_NEVER):
            self._open_ifs.append((replace(self._state), len(self.items), marker == _IF_NEVER))
        elif self._open_ifs:
            before, count, never = self._open_ifs.pop()
            if marker == _ELSE or never:
                self._rewind(before, count, end, never=never)
            if marker == _ELSE:
                self._open_ifs.append((before, count, False))

    def _rewind(self, before: _State, count: int, end: int, *, never: bool) -> None:
        """Each arm starts from the brackets that were open at the `#if`, as arms may each open one."""
        state = self._state
        if before.braces or before.parentheses:
            del self.items[count:]
            self._state = replace(before)
        elif never:
            if len(self.items) == count:
                self._finish(end)
            self._state = _State(before.frames, end)
        else:
            self._state = _State(before.frames, state.start)


_OUTLINES: WeakKeyDictionary[ScannedFile, FileOutline] = WeakKeyDictionary()


def outline_of(file: ScannedFile) -> FileOutline:
    if file not in _OUTLINES:
        _OUTLINES[file] = FileOutline(file)
    return _OUTLINES[file]


def member_scope(scope: ScopeName, qualifiers: ScopeName) -> ScopeName:
    """Of a function that stands in `scope`. The `a` of `namespace a { void a::f() {} }` counts once."""
    repeats = qualifiers and qualifiers[0] in scope
    return (*(scope[: scope.index(qualifiers[0])] if repeats else scope), *qualifiers)


def _without_directives(file: ScannedFile) -> str:
    code = file.code.translate(_CONTROLS) if re.search("[\1-\4]", file.code) else file.code
    parts: list[str] = []
    position = 0
    for directive in file.directives:
        parts += (
            code[position : directive.start],
            _marker(file, directive).ljust(directive.end - directive.start),
        )
        position = directive.end
    return "".join((*parts, code[position:]))


def _marker(file: ScannedFile, directive: Directive) -> str:
    if directive.name in OPENING_DIRECTIVES:
        return _IF_NEVER if file.operand(directive).strip() in ("0", "false") else _IF
    if directive.name in ALTERNATIVE_DIRECTIVES:
        return _ELSE
    return _ENDIF if directive.name == "endif" else ""


def _class_name(head: str) -> str | None:
    match = _CLASS.search(_TEMPLATE_HEAD.sub(" ", _ATTRIBUTE.sub(" ", head)))
    return match[1] if match and not re.search(r"\benum\b", head) else None


def _declared(head: str) -> list[tuple[Kind, str]]:
    for kind, pattern in _DECLARES.items() if _DECLARING_WORD.search(head) else ():
        if match := pattern.search(head):
            return [(kind, match[match.lastindex or 0])]
    if not head.startswith("template") and (match := _VARIABLE.match(head)):
        return [("variable", match[1])]
    return [("function", name) for name in dict.fromkeys(_CALLED.findall(head))]
