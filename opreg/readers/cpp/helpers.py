"""Functions that a library is handed to: finding their bodies, and passing their arguments."""

from itertools import combinations, pairwise

from msgspec import Struct
from msgspec.structs import replace

from opreg.model.conditions import can_hold
from opreg.readers.cpp import includes
from opreg.readers.cpp.arms import within
from opreg.readers.cpp.frames import BoundExpression, Frame, LibraryObject
from opreg.readers.cpp.libraries import LIBRARY_CLASSES
from opreg.readers.cpp.lookup import Declared, LookupContext, SymbolTable
from opreg.readers.cpp.outline import outline_of
from opreg.readers.cpp.syntax import parameter_names, parameters
from opreg.readers.cpp.tokens import (
    NotUnderstoodError,
    QualifiedName,
    Token,
    Tokens,
    closing_angle,
    find,
    name_at,
    spell,
    split,
    text_at,
)


class Use(Struct, frozen=True):
    """A call of a function by its name."""

    name: QualifiedName
    token: Token
    arguments: int


class Helper(Struct, frozen=True):
    """The definition of a function that takes a library."""

    context: LookupContext
    tail: Tokens
    """From its parameter list up to its body."""
    body: Tokens
    template: Tokens
    """What stands before its name, `template <...>` included."""


def definitions(use: Use, context: LookupContext) -> list[Helper]:
    """The one definition that a call runs, or one for each arm of an `#if`."""
    declared = [d for d in context.find(use.name, use.token) if _accepts(d, use)]
    scopes = {d.scope for d in declared}
    found = _defined_in(context.symbols, use, scopes, context)
    if not found and declared:
        for path in context.unit.provider.containing(use.name.last, "c++"):
            found += _defined_elsewhere(path, use, scopes, context)
    if not found:
        raise NotUnderstoodError(
            f"the library is handed to `{use.name.last}`, whose definition was not found"
        )
    if any(can_hold(a.context.given, b.context.given) for a, b in combinations(found, 2)):
        raise NotUnderstoodError(f"the library is handed to `{use.name.last}`, which has several definitions")
    return found


def _defined_elsewhere(
    path: str, use: Use, scopes: set[tuple[str, ...]], context: LookupContext
) -> list[Helper]:
    unit = context.unit
    file = None if path in unit.inclusions else includes.load_if_readable(unit.provider, path)
    entries = outline_of(file).names.get(use.name.last, ()) if file else ()
    if file is None or not any(item.has_braces for _, item in entries):
        return []
    helpers = _defined_in(SymbolTable(unit.other(file)), use, scopes, context)
    return [helper for helper in helpers if find(helper.template, "static") is None]


def _defined_in(
    symbols: SymbolTable, use: Use, scopes: set[tuple[str, ...]], context: LookupContext
) -> list[Helper]:
    helpers = []
    for declared in symbols.declarations(use.name.last):
        item, given = declared.item, within(context.given, declared.arm)
        if declared.scope in scopes and item.has_braces and _accepts(declared, use) and can_hold(given):
            body = symbols.unit.tokens(declared.inclusion, item.head_end, item.end)
            there = replace(context, symbols=symbols, scope=declared.scope, given=given, used=(), named=())
            helpers.append(Helper(there, _tail(declared), body, declared.head[: declared.index]))
    return helpers


def _tail(declared: Declared) -> Tokens:
    name = name_at(declared.head, declared.index)
    return declared.head[name.end :] if name else ()


def _accepts(declared: Declared, use: Use) -> bool:
    if declared.kind != "function":
        return False
    written = parameters(_tail(declared))
    generic = text_at(declared.head, 0) == "template"
    takes_library = any(
        token.text in (*LIBRARY_CLASSES, "auto") for parameter in written for token in parameter
    )
    return (takes_library or generic) and len(written) >= use.arguments


def library_parameter(tail: Tokens) -> str | None:
    """The name of the first parameter that is a reference or pointer to a library."""
    for name, parameter in zip(parameter_names(tail), parameters(tail), strict=True):
        texts = [token.text for token in parameter]
        if "const" not in texts and any(a in LIBRARY_CLASSES and b in ("&", "*") for a, b in pairwise(texts)):
            return name
    return None


def bind_parameters(tail: Tokens, arguments: list[LibraryObject | BoundExpression], frame: Frame) -> None:
    supplied = iter(arguments)
    for name, parameter in zip(parameter_names(tail), parameters(tail), strict=True):
        equals = find(parameter, "=")
        frame.bind(name, next(supplied, BoundExpression(parameter[equals + 1 :], frame) if equals else None))


def bind_template(head: Tokens, name: QualifiedName, caller: Frame, frame: Frame) -> None:
    end = closing_angle(head, 1) if text_at(head, 0) == "template" else None
    supplied = iter(name.arguments or ())
    for parameter in split(head[2:end]) if end else ():
        argument = next(supplied, None)
        frame.bind(
            spell(parameter[: find(parameter, "=")][-1:]),
            BoundExpression(argument, caller) if argument else None,
        )
