"""Macro definitions over the course of a translation unit, and their expansion."""

from collections.abc import Callable, Container, Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from opreg.model.conditions import Condition, can_hold
from opreg.readers.cpp.arms import Arm, within
from opreg.readers.cpp.branches import is_active
from opreg.readers.cpp.scanning import ScannedFile
from opreg.readers.cpp.strings import stringized
from opreg.readers.cpp.tokens import NotUnderstoodError, Segment, Token, Tokens, text_at, tokenize

MAX_EXPANSION = 100_000
"""Tokens that macros can produce for one statement."""
MAX_MACRO_DEPTH = 100
"""Macro calls within the arguments of macro calls."""
MAX_TOKEN_LENGTH = 1 << 16
"""Characters in a token made by `#` or `##`."""

_OPERATORS = frozenset({"#", "##", "__VA_OPT__"})


class Macro:
    """What follows the name in a `#define`. It is tokenized when it is first used."""

    def __init__(self, file: ScannedFile, start: int, end: int) -> None:
        self._segment = Segment(file, start, end)
        self.code = file.code[start:end]
        self.takes_arguments = self.code.startswith("(")

    @cached_property
    def tokens(self) -> list[Token]:
        return tokenize(self._segment, self._segment.start, self._segment.end)

    @cached_property
    def spelling(self) -> tuple[str, ...]:
        return tuple(token.text for token in self.tokens)

    @cached_property
    def _head(self) -> tuple[str, ...]:
        closed = self.takes_arguments and ")" in self.spelling
        return self.spelling[: self.spelling.index(")") + 1] if closed else ()

    @cached_property
    def body(self) -> list[Token]:
        return self.tokens[len(self._head) :]

    @property
    def variadic(self) -> bool:
        return "..." in self._head

    @cached_property
    def parameters(self) -> list[str]:
        names = [text for text in self._head if text.isidentifier()]
        unnamed_rest = self.variadic and not self._head[self._head.index("...") - 1].isidentifier()
        return [*names, "__VA_ARGS__"] if unnamed_rest else names


class MacroDefinition(Struct, frozen=True):
    """A `#define`, or without a macro an `#undef`."""

    macro: Macro | None
    arm: Arm | None = None
    clock: int = -1
    """How many definitions of the translation unit precede it; -1 if it comes from outside."""


MacroHistory = dict[str, list[MacroDefinition]]
"""Every `#define` and `#undef` of each name, oldest first."""


def definitions_before(history: MacroHistory, name: str, clock: int) -> Iterator[MacroDefinition]:
    """Newest first."""
    return (definition for definition in reversed(history.get(name, ())) if definition.clock < clock)


def macro_at(history: MacroHistory, name: str, clock: int, given: Condition) -> Macro | None:
    """What `name` means at a point of the unit. Raises UndecidedError if that depends on an `#if`."""
    definitions = list(definitions_before(history, name, clock))
    newest = definitions[0].macro if definitions else None
    if (
        newest
        and newest.takes_arguments
        and all(d.macro and d.macro.spelling == newest.spelling for d in definitions[1:])
    ):
        # Where none of its like definitions is active, a call of it does not compile.
        return newest if any(can_hold(within((), definition.arm)) for definition in definitions) else None
    return next((definition.macro for definition in definitions if is_active(definition.arm, given)), None)


class Expansion:
    """Expands the macros in one statement or one `#if`."""

    def __init__(
        self, names: Container[str], lookup: Callable[[Token], Macro | None], spend: Callable[[int], None]
    ) -> None:
        """`lookup` is asked only about `names`."""
        self._names = names
        self._lookup = lookup
        self._spend = spend
        self._active: set[str] = set()
        self._produced = 0

    def of(self, tokens: Tokens, depth: int = 0) -> list[Token]:
        if depth > MAX_MACRO_DEPTH:
            raise NotUnderstoodError(f"macro calls are nested more than {MAX_MACRO_DEPTH} deep")
        result: list[Token] = []
        # A name on this stack marks the end of that macro's expansion.
        pending: list[Token | str] = list(reversed(tokens))
        while pending:
            token = pending.pop()
            if isinstance(token, str):
                self._active.discard(token)
            elif token.text not in self._names:
                result.append(token)
            elif token.text in self._active:
                result.append(replace(token, inert=True))
            elif token.inert or _follows_defined(result) or not self._expand(token, pending, depth):
                result.append(token)
        return result

    def _expand(self, name: Token, pending: list[Token | str], depth: int) -> bool:
        macro = self._lookup(name)
        if macro is None:
            return False
        arguments: dict[str, list[Token]] = {}
        last = name
        if macro.takes_arguments:
            following = next((token.text for token in reversed(pending) if isinstance(token, Token)), "")
            if following != "(":
                return False
            arguments, last = self._take_arguments(name.text, macro, pending)
        call = (name.written, last.call[1] if last.call else last)
        body = _Substitution(arguments, macro, call, lambda tokens: self.of(tokens, depth + 1)).of(macro.body)
        self._count(len(body) + 1)
        self._active.add(name.text)
        pending += (name.text, *reversed(body))
        return True

    def _count(self, tokens: int) -> None:
        self._spend(tokens)
        self._produced += tokens
        if self._produced > MAX_EXPANSION:
            raise _too_long()

    def _take_arguments(
        self, name: str, macro: Macro, pending: list[Token | str]
    ) -> tuple[dict[str, list[Token]], Token]:
        arguments: list[list[Token]] = [[]]
        depth = 0
        while pending:
            token = pending.pop()
            if isinstance(token, str):
                self._active.discard(token)
                continue
            depth += (token.text == "(") - (token.text == ")")
            if depth == 0:
                self._count(sum(map(len, arguments)))
                return _bind(name, macro, [arguments[0][1:], *arguments[1:]]), token
            in_rest = macro.variadic and len(arguments) == len(macro.parameters)
            if token.text == "," and depth == 1 and not in_rest:
                arguments.append([])
            else:
                arguments[-1].append(token)
        raise NotUnderstoodError(f"the call of macro `{name}` is never closed")


def _too_long() -> NotUnderstoodError:
    return NotUnderstoodError(f"a macro expands to more than {MAX_EXPANSION:,} tokens")


def _follows_defined(tokens: list[Token]) -> bool:
    return len(tokens) > 0 and tokens[-1 - (len(tokens) > 1 and tokens[-1].text == "(")].text == "defined"


def _bind(name: str, macro: Macro, arguments: list[list[Token]]) -> dict[str, list[Token]]:
    if macro.variadic and len(arguments) == len(macro.parameters) - 1:
        arguments.append([])
    if len(arguments) != len(macro.parameters) and (macro.parameters or arguments != [[]]):
        raise NotUnderstoodError(f"macro `{name}` is called with the wrong number of arguments")
    return dict(zip(macro.parameters, arguments, strict=False))


class _Substitution:
    """Puts one call's arguments into a macro's body."""

    def __init__(
        self,
        arguments: dict[str, list[Token]],
        macro: Macro,
        call: tuple[Token, Token],
        expand: Callable[[Tokens], list[Token]],
    ) -> None:
        self._arguments = arguments
        self._rest = macro.parameters[-1] if macro.variadic else None
        self._call = call
        self._expand = expand
        self._expanded: dict[str, list[Token]] = {}

    def of(self, body: Tokens) -> list[Token]:
        result: list[Token] = []
        index, has_left = 0, False
        while index < len(body):
            token = body[index]
            if token.text not in self._arguments and token.text not in _OPERATORS:
                result.append(Token(token.text, token.start, token.end, token.segment, self._call))
                index, has_left = index + 1, True
                continue
            pasted = body[index].text == "##" and index + 1 < len(body)
            start = index + pasted
            operand, index = self._operand(body, start)
            if pasted and body[start].text == self._rest and text_at(result, len(result) - 1) == ",":
                # GNU's `, ## __VA_ARGS__` drops the comma before no arguments.
                result[-1:] = [result[-1], *operand] if operand else []
            elif pasted and has_left and operand and result:
                result[-1:] = [self._paste(result[-1], operand[0]), *operand[1:]]
            else:
                result += operand
            has_left = bool(operand) or (pasted and has_left)
            if len(result) > MAX_EXPANSION:
                raise _too_long()
        return result

    def _operand(self, body: Tokens, index: int) -> tuple[list[Token], int]:
        token, following = body[index], text_at(body, index + 1)
        if token.text == "#" and following in self._arguments:
            argument = self._arguments[following]
            return [replace(self._made(token, stringized(argument)), stringized=argument)], index + 2
        if token.text == "__VA_OPT__" and following == "(" and self._rest:
            end = _closing_parenthesis(body, index + 1)
            return self.of(body[index + 2 : end]) if self._argument(self._rest) else [], end + 1
        if token.text not in self._arguments:
            return [self._made(token, token.text)], index + 1
        if "##" in (following, text_at(body, index - 1)):
            return self._arguments[token.text], index + 1
        return self._argument(token.text), index + 1

    def _argument(self, name: str) -> list[Token]:
        if name not in self._expanded:
            self._expanded[name] = self._expand(self._arguments[name])
        return self._expanded[name]

    def _paste(self, left: Token, right: Token) -> Token:
        return replace(self._made(left, left.text + right.text), pasted=(left, right))

    def _made(self, at: Token, text: str) -> Token:
        if len(text) > MAX_TOKEN_LENGTH:
            raise NotUnderstoodError(f"a macro makes a token of more than {MAX_TOKEN_LENGTH:,} characters")
        return Token(text, at.start, at.end, at.segment, self._call)


def _closing_parenthesis(tokens: Tokens, opener: int) -> int:
    depth = 0
    for index in range(opener, len(tokens)):
        depth += (tokens[index].text == "(") - (tokens[index].text == ")")
        if depth == 0:
            return index
    return len(tokens)
