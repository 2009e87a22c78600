"""The creation of libraries: by a block macro, or as an object."""

import re
from typing import cast

from msgspec.structs import replace

from opreg.dispatcher.records import LibraryKind
from opreg.model.conditions import can_hold_as_configured
from opreg.model.declarations import LibraryDecl
from opreg.readers.cpp import values
from opreg.readers.cpp.collector import Collector
from opreg.readers.cpp.frames import Frame, LibraryObject
from opreg.readers.cpp.prelude import BLOCK_MACROS
from opreg.readers.cpp.reach import Reach
from opreg.readers.cpp.syntax import restore_bodies
from opreg.readers.cpp.tokens import (
    Call,
    NotUnderstoodError,
    QualifiedName,
    Token,
    Tokens,
    closing,
    looks_like_macro,
    quoted,
    spell,
    split,
    text_at,
)

LIBRARY_CLASSES = ("Library", "StableLibrary")

_INITIALIZERS = ("TorchLibraryInit", "StableTorchLibraryInit")
_MAKERS = {"MAKE_TORCH_LIBRARY": "DEF", "MAKE_TORCH_LIBRARY_IMPL": "IMPL"}
_BUILD_MACRO = re.compile(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+")
_EXTENSION_NAME = "TORCH_EXTENSION_NAME"
_CONSTRUCTOR_ARGUMENTS = 5


def from_block(call: Call, frame: Frame, collector: Collector) -> tuple[str, LibraryObject]:
    """The variable and the library of `TORCH_LIBRARY(...)` and its like."""
    variable = spell(call.arguments[-1]) if call.arguments else ""
    return variable, _from_macro(call, BLOCK_MACROS[call.name.last], call.arguments[:-1], frame, collector)


def construction(tokens: Tokens) -> Call | None:
    """The call in a statement that constructs a library."""
    for index, token in enumerate(tokens):
        if token.text not in ("(", "{") or not index:
            continue
        before = tokens[index - 1]
        types = {text_at(tokens, index - back) for back in (1, 2)}
        typed = not types.isdisjoint((*LIBRARY_CLASSES, *_INITIALIZERS))
        if typed or before.text in _MAKERS or before.text in ("emplace", "emplace_back"):
            end = closing(tokens, index)
            arguments = split(tokens[index + 1 : end])
            expected = _CONSTRUCTOR_ARGUMENTS + (not types.isdisjoint(_INITIALIZERS))
            complete = len(arguments) == expected and (typed or _kind(arguments[0]))
            if complete or before.text in _MAKERS:
                return Call(
                    QualifiedName((before.text,), False, None, index), arguments, before, tokens[end], end + 1
                )
    return None


def _kind(tokens: Tokens) -> str | None:
    """`DEF` for `torch::Library::DEF`, and so on."""
    match [token.text for token in tokens[-3:]]:
        case ["Library" | "StableLibrary" | "Kind", "::", "DEF" | "FRAGMENT" | "IMPL" as kind]:
            return kind
    return None


def creator_in(tokens: Tokens) -> str | None:
    """The first thing in the tokens that makes a library, if there is any."""
    for index, token in enumerate(tokens):
        is_called = text_at(tokens, index + 1) == "(" and text_at(tokens, index - 1) != "void"
        if token.text == "RegisterOperators" or (is_called and is_library_macro(token.text)):
            return token.text
        if token.text in LIBRARY_CLASSES and (kind := _kind(tokens[index : index + 3])):
            return f"Library::{kind}"
    return None


def is_library_macro(name: str) -> bool:
    """Whether it is named like `TORCH_LIBRARY`. ExecuTorch's fills another registry than the dispatcher."""
    return "TORCH_LIBRARY" in name and looks_like_macro(name) and "EXECUTORCH_LIBRARY" not in name


def filler(call: Call) -> Tokens | None:
    """The function that a `TorchLibraryInit` hands its library to."""
    if len(call.arguments) <= _CONSTRUCTOR_ARGUMENTS:
        return None
    function = restore_bodies(call.arguments[1])
    return function[text_at(function, 0) in ("&", "+") :]


def from_object(call: Call, frame: Frame, collector: Collector) -> LibraryObject:
    if call.name.last in _MAKERS:
        return _from_macro(call, _MAKERS[call.name.last], call.arguments, frame, collector)
    written = values.resolved(call.arguments[0], frame)[0]
    if not (kind := _kind(written)):
        raise NotUnderstoodError(f"the kind of library {quoted(call.arguments[0])} is not a constant")
    namespace = values.text(call.arguments[-4], frame, "the namespace").value
    declaration = _declaration(call, kind, namespace, values.key(call.arguments[-3], frame), None, frame)
    declaration = replace(declaration, stable=any(token.text == "StableLibrary" for token in written))
    collector.declarations.append(declaration)
    return LibraryObject(declaration)


def _from_macro(
    call: Call, kind: str, arguments: list[Tokens], frame: Frame, collector: Collector
) -> LibraryObject:
    if len(arguments) != 1 + (kind == "IMPL") or not all(len(a) == 1 and a[0].is_name for a in arguments):
        raise NotUnderstoodError(f"the arguments of `{call.name.last}` are not plain names")
    name, last = arguments[0][0], arguments[-1][0]
    placeholder = _placeholder(name, call, frame)
    try:
        key = (
            values.key_named(last.text, frame, frame.exact_location(last)) if kind == "IMPL" else values.Key()
        )
    except NotUnderstoodError as error:
        error.reach = Reach(None if placeholder else name.text, supplies=("kernels",))
        raise
    declaration = _declaration(call, kind, name.text, key, placeholder, frame)
    collector.declarations.append(declaration)
    if placeholder and placeholder not in collector.placeholders and can_hold_as_configured(frame.given):
        collector.placeholders.add(placeholder)
        reason = f"the namespace depends on `{placeholder}`, whose value only the build knows"
        unknown = NotUnderstoodError(reason, help=values.setting(placeholder, frame.path, "_C"))
        collector.skip((call.first, call.last), frame, unknown, Reach())
    return LibraryObject(declaration)


def _placeholder(name: Token, call: Call, frame: Frame) -> str | None:
    """The part of a namespace that is a macro of the build."""
    unit = frame.unit
    for part in dict.fromkeys(token.text for token in name.before_pasting()):
        expected = part == _EXTENSION_NAME or (call.first.call and _BUILD_MACRO.fullmatch(part))
        if (expected and part not in unit.defines) or (
            part in unit.history and not name.inert and not name.pasted
        ):
            return part
    return None


def _declaration(
    call: Call, kind: str, namespace: str, key: values.Key, placeholder: str | None, frame: Frame
) -> LibraryDecl:
    return LibraryDecl(
        kind=cast(LibraryKind, kind),
        namespace=namespace,
        origin=frame.origin(call.first, call.first, call.last),
        dialect="c++",
        key=key.name,
        key_at=key.at,
        condition=frame.given,
        placeholder=placeholder,
        caught_at=frame.caught_at,
        stable=call.name.last.startswith("STABLE_"),
    )
