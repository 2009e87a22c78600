"""Evaluates the constant arguments of a registration: texts, dispatch keys, tags and lists."""

import re

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.keys import names
from opreg.readers.cpp.frames import MAX_NESTING, Bound, Frame
from opreg.readers.cpp.strings import pieces_of, value_of
from opreg.readers.cpp.tokens import (
    TORCH_NAMESPACES,
    NotUnderstoodError,
    Tokens,
    call_at,
    closing,
    find,
    looks_like_macro,
    name_at,
    quoted,
    spell,
    split,
    text_at,
)
from opreg.source.literals import Piece, Pieces

MAX_TEXT = 1 << 20

_UNCHANGED_BY = frozenset(
    {"TORCH_SELECTIVE_CLASS", "TORCH_SELECTIVE_NAME", "TORCH_SELECTIVE_SCHEMA", "forward", "make_optional"}
    | {"move", "ref", "string", "string_view"}
)
_KEY_ALIASES = {
    names.AUTOCAST_PREFIX: names.AUTOCAST_PREFIX + names.CUDA,
    "CPUTensorId": names.CPU,
    "CUDATensorId": names.CUDA,
    "CatchAll": None,
    "DefaultBackend": names.COMPOSITE_EXPLICIT,
    names.UNDEFINED: None,
} | {f"PrivateUse{n}_PreAutograd": f"{names.AUTOGRAD}PrivateUse{n}" for n in "123"}
_KEY_CONSTANT = re.compile(r"k(Autograd|CPU|CUDA|HIP|HPU|IPU|Lazy|MAIA|MPS|MTIA|Meta|PrivateUse1|XLA|XPU)")
_TEMPLATE_FIELD = re.compile(r"\{\{|\{%|\$\{|@\w+@")
_LONGEST_ACRONYM = 4


class Text(Struct, frozen=True):
    """A constant string, and where its parts are written."""

    value: str
    pieces: Pieces = ()

    def location_in(self, path: str) -> Location | None:
        """Where it stands, if one line of that file holds it letter for letter, outside any macro."""
        if len(self.pieces) != 1:
            return None
        piece = self.pieces[0]
        is_whole = (piece.offset, piece.end) == (0, len(self.value))
        return piece.location if is_whole and piece.location.path == path and not piece.in_macro else None


class Key(Struct, frozen=True):
    """A dispatch key, or none, and where it is written."""

    name: str | None = None
    at: Location | None = None


def resolved(tokens: Tokens, frame: Frame) -> tuple[Tokens, Frame]:
    """The expression behind parentheses, variables and calls that change nothing."""
    for _ in range(MAX_NESTING):
        frame.unit.budget.spend(4)
        if not tokens or tokens[0].is_string:
            return tokens, frame
        call = call_at(tokens)
        if tokens[0].text == "(" and closing(tokens, 0) == len(tokens) - 1:
            tokens = tokens[1:-1]
        elif (
            call and call.end == len(tokens) and call.name.last in _UNCHANGED_BY and len(call.arguments) == 1
        ):
            tokens = call.arguments[0]
        elif bound := _variable(tokens, frame):
            tokens, frame = bound.tokens, bound.frame
        else:
            return tokens, frame
    raise NotUnderstoodError(f"a value is nested more than {MAX_NESTING} deep")


def _variable(tokens: Tokens, frame: Frame) -> Bound | None:
    name = name_at(tokens)
    if name is None or name.end != len(tokens) or name.parts[0] in TORCH_NAMESPACES:
        return None
    if len(tokens) == 1 and name.last in frame.variables:
        value = frame.value(name.last)
        return value if isinstance(value, Bound) and not value.changed else None
    found = frame.context.find(name, tokens[0])
    if len(found) != 1 or found[0].kind != "variable":
        return None
    head, index = found[0].head, found[0].index
    start = find(head[index:], "=", "{")
    if start is None or find(head[:index], "const", "constexpr") is None:
        return None
    there = frame.context.of(found[0])
    initializer = there.expanded(head[index + start + (head[index + start].text == "=") : find(head, ";")])
    outside = replace(frame, context=there, variables=type(frame.variables)())
    return Bound(initializer, outside) if initializer else None


def text(tokens: Tokens, frame: Frame, what: str) -> Text:
    found = _text(tokens, frame, 0)
    if found is None:
        raise NotUnderstoodError(f"{what} {quoted(tokens)} is not a constant text")
    if _TEMPLATE_FIELD.search(found.value):
        raise NotUnderstoodError(f"{what} has a field that a template fills in")
    return found


def _text(tokens: Tokens, frame: Frame, depth: int) -> Text | None:
    tokens, frame = resolved(tokens, frame)
    if not tokens or depth > MAX_NESTING:
        return None
    if all(token.is_string for token in tokens):
        literal = Text(value_of(tokens), pieces_of(tokens))
        frame.unit.budget.spend(len(literal.pieces))
        return literal
    terms = split(tokens, "+")
    if len(terms) > 1:
        return _concatenated([_text(term, frame, depth + 1) for term in terms])
    if spell(tokens[-4:]) in (".c_str()", ".data()"):
        return _text(tokens[:-4], frame, depth + 1)
    if tokens[0].text == "{" and tokens[-1].text == "}":
        return _text(tokens[1:-1], frame, depth + 1)
    if (
        (call := call_at(tokens))
        and call.name.last == "to_string"
        and call.end == len(tokens)
        and call.arguments
    ):
        number = spell(resolved(call.arguments[0], frame)[0])
        return Text(number) if re.fullmatch("0|[1-9][0-9]*", number) else None
    return None


def _concatenated(texts: list[Text | None]) -> Text | None:
    value, pieces = "", list[Piece]()
    for part in texts:
        if part is None or len(value) + len(part.value) > MAX_TEXT:
            return None
        pieces += (replace(piece, offset=piece.offset + len(value)) for piece in part.pieces)
        value += part.value
    return Text(value, tuple(pieces))


def key_named(name: str, frame: Frame, at: Location | None) -> Key:
    """The key that `DispatchKey::name` is."""
    if looks_like_macro(name) and (len(name) > _LONGEST_ACRONYM or "_" in name) and "TESTING" not in name:
        reason = f"the dispatch key `{name}` is a macro whose value only the build knows"
        raise NotUnderstoodError(reason, help=setting(name, frame.path, names.CUDA))
    return Key(_KEY_ALIASES.get(name, name), at)


def key(tokens: Tokens, frame: Frame) -> Key:
    inner, there = resolved(tokens, frame)
    if text_at(inner, 0) == "{" and len(inner) > 2:
        inner, there = resolved(inner[1:-1], there)
    if spell(inner) in ("{}", "nullptr"):
        return Key()
    if len(inner) == 1 and inner[0].is_string:
        return Key(value_of(inner), there.exact_location(inner[0]))
    name = name_at(inner)
    if name and name.end == len(inner):
        at = there.exact_location(inner[-1])
        if name.parts[-2:-1] in (("DispatchKey",), ("DeviceType",)):
            return key_named(name.last, frame, at)
        if name.last == "nullopt":
            return Key()
        if constant := _KEY_CONSTANT.fullmatch(name.last):
            return Key(constant[1], at)
    raise NotUnderstoodError(f"the dispatch key {quoted(tokens)} is not a constant")


def elements(tokens: Tokens, frame: Frame) -> list[Bound] | None:
    """The members of `{a, b}` or `std::vector<T>{a, b}`."""
    tokens, frame = resolved(tokens, frame)
    name = name_at(tokens)
    if name and name.last in ("array", "initializer_list", "vector"):
        tokens, frame = resolved(tokens[name.end :], frame)
    if text_at(tokens, 0) != "{" or closing(tokens, 0) != len(tokens) - 1:
        return None
    return [Bound(member, frame) for member in split(tokens[1:-1]) if member]


def tags(tokens: Tokens, frame: Frame) -> tuple[str, ...]:
    members = elements(tokens, frame)
    written = [name_at(resolved(member.tokens, member.frame)[0]) for member in members or ()]
    found = tuple(name.last for name in written if name and name.parts[-2:-1] == ("Tag",))
    if members is None or len(found) < len(written):
        raise NotUnderstoodError(f"the tags {quoted(tokens)} are not constants")
    return found


def alias_analysis(tokens: Tokens, frame: Frame) -> str:
    name = name_at(resolved(tokens, frame)[0])
    if name is None or name.parts[-2:-1] != ("AliasAnalysisKind",):
        raise NotUnderstoodError(f"the alias analysis {quoted(tokens)} is not a constant")
    return name.last


def setting(macro: str, path: str, value: str) -> str:
    """How to tell opreg what the build defines."""
    return (
        "give its value in pyproject.toml:\n[tool.opreg.targets.NAME]\n"
        f'files = ["{path}"]\ndefines = {{ {macro} = "{value}" }}'
    )
