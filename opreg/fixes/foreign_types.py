"""Translates the C++ and Python types in a schema, and their words for defaults."""

import re

from opreg.fixes.splices import splices_for
from opreg.lint.context import LintContext
from opreg.loader import PlannedDef
from opreg.model.repairs import Repair, Splice
from opreg.schema import SchemaError, parse_schema

_MOST_CHANGES = 256
_DEEPEST = 8
_SAME = "Tensor Scalar ScalarType Device Layout MemoryFormat Generator SymInt SymBool float bool str"
_PLAIN = {
    **{name: name for name in _SAME.split()},
    **{f"{sign}int{bits}_t": "int" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t"), "int"),
    **dict.fromkeys(("string", "string_view"), "str"),
    **dict.fromkeys(("IntArrayRef", "IntList"), "int[]"),
    **dict.fromkeys(("TensorList", "ITensorListRef"), "Tensor[]"),
    **dict.fromkeys(("dtype", "Dtype"), "ScalarType"),
    "device": "Device",
    "SymIntArrayRef": "SymInt[]",
    "OptionalIntArrayRef": "int[]?",
    "OptionalSymIntArrayRef": "SymInt[]?",
    "void": "()",
}
_SUFFIXES = {
    **dict.fromkeys(("optional", "Optional"), "?"),
    **dict.fromkeys(("vector", "ArrayRef", "List", "list", "Sequence"), "[]"),
    "OptionalArrayRef": "[]?",
}
_WIDER = ("uint64_t", "size_t", "uintptr_t")
"""They have values that a schema's `int`, which is `int64_t`, lacks."""
_ZEROS = {"int": "0", "SymInt": "0", "float": "0.0", "bool": "False"}
_DEFAULTS = {"true": "True", "false": "False", "nullopt": "None", "nullptr": "None"}

_NAME = re.compile(r"\s*(const\s+)?(?:(?:::)?(?:at|c10|std|torch|stable|headeronly)(?:::|\.))*(\w+)")
_KEYWORDS = re.compile(r"(?:\s*\b(?:unsigned|signed|long|short|int|char|double)\b)+")
_MARK = re.compile(r"!|\(\w+!?\)")
_OPENING, _NEXT, _CLOSING = re.compile(r"\s*[<\[]"), re.compile(r"\s*,"), re.compile(r"\s*[>\]]")
_REFERENCE = re.compile(r"(\s+const\b)?(\s*&+)?")
_DEFAULT = re.compile(rf"(?:(?:at|c10|std|torch)::)?({'|'.join(_DEFAULTS)})\b")
_BRACES = re.compile(r"\{([^{}]*)\}")
_END_OF_TYPE = re.compile(r"([\])]?\?|\]|\b\w+)\s*\b\w+\s*=$")

_Change = tuple[int, int, str, bool]
"""A span, its new text, and whether that certainly means the same."""


class _NotATypeError(Exception):
    pass


def translate(context: LintContext, planned: PlannedDef) -> Repair | None:
    """All in the schema at once, and only if it then parses."""
    original = text = planned.declaration.schema
    grammar = frozenset(context.base.rules.grammar)
    splices: list[Splice] = []
    changes, is_safe, done = [], True, 0
    for _ in range(_MOST_CHANGES):
        try:
            parse_schema(text, grammar=grammar)
            break
        except SchemaError as error:
            change = _change_at(text, error.offset)
        if change is None or change[0] < done:
            return None
        start, end, new, is_same = change
        shift = len(text) - len(original)
        if (more := splices_for(planned, start - shift, end - shift, new)) is None:
            return None
        splices += more
        changes.append(f"`{new.strip()}` for `{text[start:end]}`")
        text, done, is_safe = (
            text[:start] + new + text[end:],
            start + len(new),
            is_safe and is_same,
        )
    else:
        return None
    return Repair(f"write {', '.join(dict.fromkeys(changes))}", tuple(splices), is_safe) if splices else None


def _change_at(text: str, fault: int) -> _Change | None:
    before = text[:fault].rstrip()
    if before.endswith("="):
        default = _DEFAULT.match(text, fault)
        return (*default.span(), _DEFAULTS[default[1]], True) if default else _braces_at(text, fault)
    # The parser can get as far as the `&`, and past a mark.
    before = re.sub(r"\(\w+!?\)$", "", before)
    start = max(before.rfind("("), before.rfind(","), before.rfind(">")) + 1
    start += len(text[start:]) - len(text[start:].lstrip())
    try:
        new, end, is_same = _type_at(text, start, 0)
    except _NotATypeError:
        return None
    new += " " * text[end : end + 1].isidentifier()
    return (start, end, new, is_same) if new != text[start:end] else None


def _braces_at(text: str, start: int) -> _Change | None:
    """A default in braces means what C++ would make of it, and that depends on the argument's type."""
    braces = _BRACES.match(text, start)
    type_end = _END_OF_TYPE.search(_MARK.sub("", text[:start]).rstrip())
    if not (braces and type_end):
        return None
    items, ending = braces[1].strip(), type_end[1]
    if ending == "]":
        return *braces.span(), f"[{items}]", True
    new = "None" if ending.endswith("?") else _ZEROS.get(ending)
    # For an optional list or dictionary, an empty one may have been meant.
    return (*braces.span(), new, ending not in ("]?", ")?")) if new and not items else None


def _type_at(text: str, start: int, depth: int) -> tuple[str, int, bool]:
    """The schema's type, where the foreign one ends, and whether the two certainly mean the same."""
    if depth > _DEEPEST or not (name := _NAME.match(text, start)):
        raise _NotATypeError
    word, end = name[2], name.end()
    if keywords := _KEYWORDS.match(text, name.start(2)):
        (new, is_same), end = _number(keywords[0].split()), keywords.end()
    elif word in _PLAIN:
        mark, is_same = _MARK.match(text, end), word not in _WIDER
        new, end = (_PLAIN[word] + mark[0], mark.end()) if mark else (_PLAIN[word], end)
    else:
        elements, end, is_same = _elements_at(text, end, depth + 1)
        if word.lower() == "tuple":
            new = f"({', '.join(elements)})"
        elif word in _SUFFIXES and len(elements) == 1:
            new = elements[0] + _SUFFIXES[word]
        else:
            raise _NotATypeError
    reference = _REFERENCE.match(text, end)
    assert reference
    is_writable = bool(reference[2]) and not (name[1] or reference[1])
    may_be_written = is_writable and "Tensor" in new and "!" not in new
    return new, reference.end(), is_same and not may_be_written


def _number(keywords: list[str]) -> tuple[str, bool]:
    """For C++'s keywords in any order: the schema's type, and whether it has all their values."""
    if keywords == ["char"]:  # It may be a number or a letter.
        raise _NotATypeError
    if "double" in keywords:
        return "float", "long" not in keywords
    return "int", not {"unsigned", "long"}.issubset(keywords)


def _elements_at(text: str, position: int, depth: int) -> tuple[list[str], int, bool]:
    elements, are_same = [], True
    separator = _OPENING.match(text, position)
    while separator:
        element, position, is_same = _type_at(text, separator.end(), depth)
        elements.append(element)
        are_same &= is_same
        separator = _NEXT.match(text, position)
    if not (elements and (closing := _CLOSING.match(text, position))):
        raise _NotATypeError
    return elements, closing.end(), are_same
