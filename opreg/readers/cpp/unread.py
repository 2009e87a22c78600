"""Tells whether code that no idiom matches may register, so that it is reported and never missed."""

import re

from opreg.model.declarations import Supply
from opreg.readers.cpp import libraries, syntax
from opreg.readers.cpp.frames import BoundExpression, Frame, LibraryObject, Value
from opreg.readers.cpp.reach import EVERYTHING, Reach
from opreg.readers.cpp.tokens import (
    NotUnderstoodError,
    Tokens,
    call_at,
    looks_like_macro,
    quoted,
    spell,
    text_at,
)

# The words in the name of an undefined macro tell what it is for.
_HARMLESS_WORDS = frozenset(
    {"ASSERT", "CHECK", "DCHECK", "DIAGNOSTIC", "LOG", "PRAGMA", "UNUSED", "VLOG", "WARN", "WARNING"}
)
_REGISTERING_WORDS = frozenset({"DEF", "DEFINE", "DISPATCH", "IMPL", "KERNEL", "OP", "REGISTER"})
_WORD = re.compile(r"[A-Z]?[a-z]+")
_PYTHON_BINDINGS = ("PYBIND", "NB_MODULE", "PYTHON_MODULE")
_LIBRARY_WORDS = frozenset({*libraries.LIBRARY_CLASSES, "class_"})
_DIRECT_CALLS: dict[str, tuple[Supply, ...]] = {
    "registerDef": ("defs", "tags"),
    "registerImpl": ("kernels",),
    "registerFallback": ("kernels",),
    "aoti_torch_library_init_def": EVERYTHING,
    "aoti_torch_library_init_fragment": EVERYTHING,
    "aoti_torch_library_init_impl": ("kernels",),
}
"""The dispatcher's own methods and the stable ABI's C functions, and what each can add."""


def refuse_if_registering(outline: Tokens, frame: Frame) -> None:
    """`outline` is a statement with its bodies collapsed. Those are read on their own."""
    texts = [token.text for token in outline]
    has_body = not frame.in_function and any(token.collapsed is not None for token in outline)
    # In the head of a function, the name of a library may as well be that of a parameter.
    used = [
        token for i, token in enumerate(outline) if not has_body or text_at(outline, i + 1) in (".", "->")
    ]
    if _uses_library(used, frame, 0):
        raise NotUnderstoodError(f"{quoted(outline)} uses a library in a way that is not understood")
    if texts[:1] == ["extern"] and "(" not in texts and not _LIBRARY_WORDS.isdisjoint(texts):
        raise NotUnderstoodError("other files can register through this library")
    if alias := _alias_of_library_class(texts):
        raise NotUnderstoodError(f"libraries of the type `{alias}` are not followed")
    unexpanded = (text for text in texts if text in frame.unit.library_macros)
    if creator := libraries.creator_in(outline) or next(unexpanded, None):
        raise NotUnderstoodError(f"this use of `{creator}` is not understood")
    _refuse_dispatcher_calls(outline)
    first = text_at(outline, 0)
    if looks_like_macro(first) and text_at(outline, 1) in ("(", "") and not _is_harmless(first):
        is_block = has_body and not any(word in first for word in _PYTHON_BINDINGS)
        if frame.library or (is_block and _looks_like_registering(syntax.restore_bodies(outline))):
            raise NotUnderstoodError(
                f"macro `{first}` may register operators, and its definition was not found"
            )
    elif frame.library and _is_like_a_registering_macro(outline, frame):
        raise NotUnderstoodError(f"`{first}` may be a macro that registers, and its definition was not found")


def _is_like_a_registering_macro(outline: Tokens, frame: Frame) -> bool:
    """A call of a plain name that nothing declares. Unlike a function, a macro needs no library passed."""
    call = call_at(outline)
    if call is None or call.name.end != 1 or call.end != len(outline) or _is_harmless(call.name.last.upper()):
        return False
    words = {word.upper() for word in _WORD.findall(call.name.last)}
    has_schema = any(token.is_string and "->" in token.text and "(" in token.text for token in outline)
    is_suspect = has_schema or (call.arguments and not _REGISTERING_WORDS.isdisjoint(words))
    return (
        bool(is_suspect)
        and call.name.last not in frame.variables
        and not frame.context.find(call.name, outline[0])
    )


def _is_harmless(macro: str) -> bool:
    words = macro.split("_")
    return not _HARMLESS_WORDS.isdisjoint(words) and _REGISTERING_WORDS.isdisjoint(words)


def _alias_of_library_class(texts: list[str]) -> str | None:
    match texts:
        case ["using", alias, "=", *_, "torch", "::", "Library"] | [
            "typedef",
            *_,
            "torch",
            "::",
            "Library",
            alias,
        ]:
            return None if alias == "Library" else alias
    return None


def _refuse_dispatcher_calls(tokens: Tokens) -> None:
    for index, token in enumerate(tokens):
        if token.text in _DIRECT_CALLS and text_at(tokens, index + 1) == "(":
            is_method = text_at(tokens, index - 1) in (".", "->")
            if is_method or token.text.startswith("aoti_"):
                reason = f"`{token.text}` registers without a `torch::Library`"
                raise NotUnderstoodError(reason, reach=Reach(supplies=_DIRECT_CALLS[token.text]))


def _looks_like_registering(tokens: Tokens) -> bool:
    """Whether it has `.impl("...")`, or a `.def("...")` that is given a schema, unlike pybind11's."""
    for index, token in enumerate(tokens):
        if token.is_string and index >= 3:
            method = spell(tokens[index - 3 : index])
            if method == ".impl(" or (method == ".def(" and "(" in token.text):
                return True
    return False


def matters(tokens: Tokens, frame: Frame) -> bool:
    """Whether the code names a library, or anything that can make or reach one."""
    unit = frame.unit
    hidden = (t.text in unit.library_macros or (frame.library and t.text in unit.history) for t in tokens)
    return creates(tokens) or _uses_library(tokens, frame, 0) or any(hidden)


def creates(tokens: Tokens) -> bool:
    return any(
        libraries.is_library_macro(token.text)
        or token.text == "RegisterOperators"
        or token.text in _DIRECT_CALLS
        or (token.text in _LIBRARY_WORDS and text_at(tokens, index + 1) != "&")
        for index, token in enumerate(tokens)
    )


def _uses_library(tokens: Tokens, frame: Frame, depth: int) -> bool:
    names = {t.text for index, t in enumerate(tokens) if text_at(tokens, index - 1) not in (".", "->", "::")}
    return any(holds_library(value, depth) for name in names for value in frame.values(name))


def holds_library(value: Value, depth: int) -> bool:
    """Whether it is a library, or a lambda that can reach one."""
    if not isinstance(value, BoundExpression) or depth > 2:
        return isinstance(value, LibraryObject)
    closure = syntax.lambda_of(value.tokens)
    body = closure and (value.frame.context.expanded(closure.body) or closure.body)
    return bool(body and _uses_library(body, value.frame, depth + 1))
