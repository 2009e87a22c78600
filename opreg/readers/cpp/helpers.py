"""Finds the body of a function that a library is handed to."""

from itertools import combinations

from msgspec import Struct
from msgspec.structs import replace

from opreg.conditions import can_hold
from opreg.readers.cpp import includes
from opreg.readers.cpp.branches import within
from opreg.readers.cpp.libraries import LIBRARY_CLASSES
from opreg.readers.cpp.lookup import Declared, Names, Place, outline_of
from opreg.readers.cpp.syntax import parameters
from opreg.readers.cpp.tokens import Call, NotUnderstoodError, Tokens, find, name_at, text_at


class Helper(Struct, frozen=True):
    place: Place
    tail: Tokens
    """From its parameter list up to its body."""
    body: Tokens
    template: Tokens
    """What stands before its name, `template <...>` included."""


def definitions(call: Call, place: Place) -> list[Helper]:
    """The one definition that a call runs, or one for each arm of an `#if`."""
    declared = [d for d in place.find(call.name, call.first) if _accepts(d, call)]
    scopes = {d.scope for d in declared}
    found = _defined_in(place.names, call, scopes, place)
    if not found and declared:
        for path in place.names.unit.provider.containing(call.name.last, "c++"):
            found += _defined_elsewhere(path, call, scopes, place)
    if not found:
        raise NotUnderstoodError(
            f"the library is handed to `{call.name.last}`, whose definition was not found"
        )
    if any(can_hold(a.place.given, b.place.given) for a, b in combinations(found, 2)):
        raise NotUnderstoodError(
            f"the library is handed to `{call.name.last}`, which has several definitions"
        )
    return found


def _defined_elsewhere(path: str, call: Call, scopes: set[tuple[str, ...]], place: Place) -> list[Helper]:
    unit = place.names.unit
    source = None if path in unit.inclusions else includes.load_if_readable(unit.provider, path)
    entries = outline_of(unit, source).names.get(call.name.last, ()) if source else ()
    if source is None or all(item.head_end == item.end for _, item in entries):
        return []
    helpers = _defined_in(Names(unit.other(source)), call, scopes, place)
    return [helper for helper in helpers if find(helper.template, "static") is None]


def _defined_in(names: Names, call: Call, scopes: set[tuple[str, ...]], place: Place) -> list[Helper]:
    helpers = []
    for declared in names.declarations(call.name.last):
        item, given = declared.item, within(place.given, declared.arm)
        if (
            declared.scope in scopes
            and item.head_end < item.end
            and _accepts(declared, call)
            and can_hold(given)
        ):
            body = names.unit.tokens(declared.inclusion, item.head_end, item.end)
            there = replace(place, names=names, scope=declared.scope, given=given, used=())
            helpers.append(Helper(there, _tail(declared), body, declared.head[: declared.index]))
    return helpers


def _tail(declared: Declared) -> Tokens:
    name = name_at(declared.head, declared.index)
    return declared.head[name.end :] if name else ()


def _accepts(declared: Declared, call: Call) -> bool:
    if declared.kind != "function":
        return False
    written = parameters(_tail(declared))
    generic = text_at(declared.head, 0) == "template"
    takes_library = any(
        token.text in (*LIBRARY_CLASSES, "auto") for parameter in written for token in parameter
    )
    return (takes_library or generic) and len(written) >= len(call.arguments)
