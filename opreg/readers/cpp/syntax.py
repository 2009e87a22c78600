"""The shapes of statements: where one ends, and its parts."""

from collections import Counter
from collections.abc import Container, Iterator

from msgspec import Struct

from opreg.model.conditions import Condition
from opreg.readers.cpp.arms import Arm, chain
from opreg.readers.cpp.branches import is_active
from opreg.readers.cpp.tokens import (
    CLOSERS,
    OPENERS,
    Token,
    Tokens,
    closing,
    find,
    looks_like_macro,
    name_at,
    split,
    text_at,
)

_HEADED = ("catch", "for", "if", "switch", "while")
_NOT_TYPES = ("return", "delete", "throw", "else", "goto", "new")


def statements(tokens: Tokens, macros: Container[str]) -> Iterator[Tokens]:
    start = 0
    while start < len(tokens):
        end = statement_end(tokens, start, macros)
        if tokens[start].text != ";":
            yield tokens[start:end]
        start = end


def statement_end(tokens: Tokens, start: int, macros: Container[str]) -> int:
    first = text_at(tokens, start)
    if first == "{":
        return closing(tokens, start) + 1
    if first == "do":
        return _simple_end(tokens, statement_end(tokens, start + 1, macros))
    if first == "try":
        end = statement_end(tokens, start + 1, macros)
        while text_at(tokens, end) == "catch":
            end = statement_end(tokens, end, macros)
        return end
    if first in _HEADED and (opener := header_start(tokens, start)):
        end = statement_end(tokens, closing(tokens, opener) + 1, macros)
        return (
            statement_end(tokens, end + 1, macros)
            if first == "if" and text_at(tokens, end) == "else"
            else end
        )
    return _macro_call_end(tokens, start, macros) or _simple_end(tokens, start)


def header_start(tokens: Tokens, keyword: int) -> int | None:
    """The index of the `(` after `if`, `if constexpr`, `for` and their like."""
    opener = keyword + 1 + (text_at(tokens, keyword + 1) == "constexpr")
    return opener if text_at(tokens, opener) == "(" else None


def _macro_call_end(tokens: Tokens, start: int, macros: Container[str]) -> int | None:
    """A macro call needs no semicolon to be a statement."""
    name, called = text_at(tokens, start), text_at(tokens, start + 1) == "("
    if name not in macros and not (called and looks_like_macro(name)):
        return None
    end = closing(tokens, start + 1) + 1 if called else start + 1
    if not text_at(tokens, end).isidentifier() or _heads_shared_body(tokens, start, end):
        return None
    return end


def _heads_shared_body(tokens: Tokens, start: int, end: int) -> bool:
    """Whether each arm of an `#if` holds only a macro call, and braces follow the `#endif`."""
    arm = tokens[start].segment.arm
    while arm and text_at(tokens, end + 1) == "(":
        following = tokens[end].segment.arm
        if following is None or arm not in following.earlier:
            return False
        arm, end = following, closing(tokens, end + 1) + 1
    return arm is not None and text_at(tokens, end) == "{" and tokens[end].segment.arm is arm.parent


def _simple_end(tokens: Tokens, index: int) -> int:
    while index < len(tokens):
        text = tokens[index].text
        index = (closing(tokens, index) if text in OPENERS else index) + 1
        if text == ";" or (text == "{" and text_at(tokens, index) not in (";", ",", ".", "(")):
            break
    return min(index, len(tokens))


def bodies(tokens: Tokens) -> Iterator[tuple[int, int]]:
    """The braces around the outermost runs of statements, such as the bodies of functions and lambdas."""
    index = 0
    while index < len(tokens):
        if tokens[index].text == "{":
            end = closing(tokens, index)
            if text_at(tokens, index - 1) in (")", "]") or any(t.text == ";" for t in tokens[index:end]):
                yield index, end
            index = end
        index += 1


def collapse_bodies(tokens: Tokens) -> list[Token]:
    """With one token for each body, whose statements have macros and `#if`s of their own."""
    result: list[Token] = []
    position = 0
    for start, end in bodies(tokens):
        brace = tokens[start]
        result += tokens[position : start + 1]
        result.append(
            Token("...", brace.start, brace.end, brace.segment, brace.call, collapsed=tokens[start + 1 : end])
        )
        position = end
    return [*result, *tokens[position:]]


def restore_bodies(tokens: Tokens) -> list[Token]:
    return [
        inner for token in tokens for inner in (token.collapsed if token.collapsed is not None else (token,))
    ]


def balanced(tokens: Tokens, given: Condition) -> Tokens:
    """Without the inactive ones of the `#if` arms that leave brackets open, as each arm may open its own.

    Raises UndecidedError if `given` does not settle such an arm.
    """
    open_brackets: Counter[Arm | None] = Counter()
    for token in tokens:
        if token.text in OPENERS or token.text in CLOSERS:
            open_brackets[token.segment.arm] += 1 if token.text in OPENERS else -1
    uneven = [arm for arm, count in open_brackets.items() if arm and count]
    with_siblings = {arm.first for arm in uneven} & {arm.first for arm in uneven if arm.earlier}
    dead = {
        arm
        for arm in uneven
        if (arm.first in with_siblings or arm.formula is False) and not is_active(arm, given)
    }
    return [token for token in tokens if dead.isdisjoint(chain(token.segment.arm))] if dead else tokens


class FunctionCode(Struct, frozen=True):
    """The code of a lambda or function."""

    tail: Tokens
    """From its parameter list up to its body; empty if it has none."""
    body: Tokens


class Handler(Struct, frozen=True):
    """`catch (parameter) body`."""

    keyword: Token
    parameter: Tokens
    body: Tokens


def handlers(tokens: Tokens, start: int) -> list[Handler]:
    found = []
    while opener := header_start(tokens, start):
        closer, end = closing(tokens, opener), statement_end(tokens, start, ())
        found.append(Handler(tokens[start], tokens[opener + 1 : closer], tokens[closer + 1 : end]))
        start = end
    return found


def function_definitions(tokens: Tokens) -> dict[str, FunctionCode]:
    """The parameters and bodies of the functions that some declarations define, also inside namespaces."""
    found: dict[str, FunctionCode] = {}
    for statement in statements(tokens, ()):
        opener, brace = find(statement, "("), find(statement, "{")
        if brace is None or statement[-1].text != "}":
            continue
        if statement[0].text == "namespace":
            found |= function_definitions(statement[brace + 1 : -1])
        elif opener and 1 < opener < brace:
            found[statement[opener - 1].text] = FunctionCode(
                statement[opener:brace], statement[brace + 1 : -1]
            )
    return found


def lambda_of(tokens: Tokens) -> FunctionCode | None:
    if text_at(tokens, 0) != "[":
        return None
    rest = tokens[closing(tokens, 0) + 1 :]
    brace = find(rest, "{")
    if brace is None or closing(rest, brace) != len(rest) - 1:
        return None
    return FunctionCode(rest[:brace] if rest[0].text == "(" else (), rest[brace + 1 : -1])


def parameters(tail: Tokens) -> list[Tokens]:
    return split(tail[1 : closing(tail, 0)]) if text_at(tail, 0) == "(" else []


def parameter_names(tail: Tokens) -> list[str]:
    """The name of each parameter in `(...)`; for an unnamed one, something that is no name in use."""
    declarators = (parameter[: find(parameter, "=")] for parameter in parameters(tail))
    return [declarator[-1].text if len(declarator) > 1 else "" for declarator in declarators]


class Declarator(Struct, frozen=True):
    """`type name = value`, `type name(value)` or `type name{value}`."""

    name: str
    value: Tokens
    constant: bool


def declarator_of(tokens: Tokens) -> Declarator | None:
    end = find(tokens, "=", "(", "{")
    head = tokens[:end]
    if text_at(head, len(head) - 1) == "]":
        head = head[: find(head, "[")]
    if len(head) < 2 or not head[-1].is_name or head[0].text in _NOT_TYPES or find(head, ".", "->", "<<"):
        return None
    if not (head[-2].is_name or head[-2].text in ("&", "&&", "*", ">")) or not name_at(head):
        return None
    value = () if end is None else tokens[end + (tokens[end].text == "=") :]
    return Declarator(head[-1].text, value, find(head, "const", "constexpr") is not None)
