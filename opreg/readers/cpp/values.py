"""Evaluates the constant arguments of a registration: texts, dispatch keys, tags and lists."""

import re

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.keys import names
from opreg.readers.cpp import templates
from opreg.readers.cpp.frames import MAX_NESTING, BoundExpression, Frame
from opreg.readers.cpp.reach import UNKNOWN_TEXT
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
_LONGEST_ACRONYM = 4


class Text(Struct, frozen=True):
    """A constant string, and where its parts are written."""

    value: str
    pieces: Pieces = ()
    is_complete: bool = True
    """If not, UNKNOWN_TEXT stands in the value for what is missing."""


_UNKNOWN = Text(UNKNOWN_TEXT, is_complete=False)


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


def _variable(tokens: Tokens, frame: Frame) -> BoundExpression | None:
    name = name_at(tokens)
    if name is None or name.end != len(tokens) or name.parts[0] in TORCH_NAMESPACES:
        return None
    if len(tokens) == 1 and name.last in frame.variables:
        value = frame.value(name.last)
        return value if isinstance(value, BoundExpression) and not value.changed else None
    found = frame.context.find(name, tokens[0])
    frame.context.choose_among([declared for declared in found if declared.kind == "variable"])
    if len(found) != 1 or found[0].kind != "variable":
        return None
    head, index = found[0].head, found[0].index
    start = find(head[index:], "=", "{")
    if start is None or find(head[:index], "const", "constexpr") is None:
        return None
    there = frame.context.of(found[0])
    initializer = there.expanded(head[index + start + (head[index + start].text == "=") : find(head, ";")])
    outside = replace(frame, context=there, variables=type(frame.variables)())
    return BoundExpression(initializer, outside) if initializer else None


def text(tokens: Tokens, frame: Frame, what: str) -> Text:
    """A constant string. `what` names it in the message if it is none."""
    found = _text(tokens, frame, 0)
    if not found.is_complete:
        raise NotUnderstoodError(f"{what} {quoted(tokens)} is not a constant text")
    if templates.without_fields(found.value, UNKNOWN_TEXT) != found.value:
        raise NotUnderstoodError(f"{what} has a field that a template fills in")
    return found


def known_text(tokens: Tokens, frame: Frame) -> str:
    """A string with UNKNOWN_TEXT for each part that is not a constant."""
    try:
        return templates.without_fields(_text(tokens, frame, 0).value, UNKNOWN_TEXT)
    except NotUnderstoodError:
        return UNKNOWN_TEXT


def _text(tokens: Tokens, frame: Frame, depth: int) -> Text:
    tokens, frame = resolved(tokens, frame)
    if not tokens or depth > MAX_NESTING:
        return _UNKNOWN
    if all(token.is_string for token in tokens):
        literal = Text(value_of(tokens), pieces_of(tokens))
        frame.unit.budget.spend(len(literal.pieces))
        return literal
    if find(tokens, "?") is not None:
        return _UNKNOWN
    terms = split(tokens, "+")
    if len(terms) == 1 and len(tokens) > 1 and all(token.is_string or token.is_name for token in tokens):
        # A name among adjacent literals is a macro that is not defined here.
        return _concatenated([Text(value_of([token])) if token.is_string else _UNKNOWN for token in tokens])
    if len(terms) > 1:
        return _concatenated([_text(term, frame, depth + 1) for term in terms])
    if spell(tokens[-4:]) in (".c_str()", ".data()"):
        return _text(tokens[:-4], frame, depth + 1)
    if tokens[0].text == "{" and tokens[-1].text == "}":
        return _text(tokens[1:-1], frame, depth + 1)
    call = call_at(tokens)
    if call and call.end == len(tokens) and call.arguments:
        if call.name.last == "to_string" and (value := number(call.arguments[0], frame)) is not None:
            return Text(str(value))
        if call.name.last == "str" and call.name.parts[0] in TORCH_NAMESPACES:
            return _concatenated([_printed(argument, frame, depth + 1) for argument in call.arguments])
    return _UNKNOWN


def _printed(tokens: Tokens, frame: Frame, depth: int) -> Text:
    value = number(tokens, frame)
    return _text(tokens, frame, depth) if value is None else Text(str(value))


def _concatenated(texts: list[Text]) -> Text:
    value, pieces = "", list[Piece]()
    for part in texts:
        if len(value) + len(part.value) > MAX_TEXT:
            return _UNKNOWN
        pieces += (replace(piece, offset=piece.offset + len(value)) for piece in part.pieces)
        value += part.value
    return Text(value, tuple(pieces), all(part.is_complete for part in texts))


def number(tokens: Tokens, frame: Frame) -> int | None:
    """The value of a small decimal literal, or of a variable that holds one."""
    written = spell(resolved(tokens, frame)[0])
    return int(written) if re.fullmatch("0|[1-9][0-9]{0,17}", written) else None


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


def elements(tokens: Tokens, frame: Frame) -> list[BoundExpression] | None:
    """The members of `{a, b}` or `std::vector<T>{a, b}`."""
    tokens, frame = resolved(tokens, frame)
    name = name_at(tokens)
    if name and name.last in ("array", "initializer_list", "vector"):
        tokens, frame = resolved(tokens[name.end :], frame)
    if text_at(tokens, 0) != "{" or closing(tokens, 0) != len(tokens) - 1:
        return None
    return [BoundExpression(member, frame) for member in split(tokens[1:-1]) if member]


def is_tag_list(tokens: Tokens, frame: Frame) -> bool:
    """Whether the second argument of a def is its tags, and not its kernel."""
    if elements(tokens, frame) is not None:
        return True
    if len(tokens) == 1 and isinstance(variable := frame.value(tokens[0].text), BoundExpression):
        return variable.holds_tags
    call = call_at(tokens)
    name = call.name if call else name_at(tokens)
    found = frame.context.find(name, tokens[0]) if name else []
    heads = (d.head[: d.index] for d in found if d.kind == ("function" if call else "variable"))
    return any(token.text == "Tag" for head in heads for token in head)


def tags(tokens: Tokens, frame: Frame) -> tuple[str, ...]:
    members = elements(tokens, frame)
    listed = (resolved(member.tokens, member.frame)[0] for member in members or ())
    # A macro of the project is left only where the build overrides it, and no build is known to do so.
    written = [name_at(tag) for tag in listed if not (len(tag) == 1 and tag[0].text in frame.unit.history)]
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
