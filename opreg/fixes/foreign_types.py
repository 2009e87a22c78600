"""Translates the C++ and Python types in a schema, and their words for defaults."""

import re

from opreg.fixes.splices import splices_for
from opreg.lint.context import LintContext
from opreg.loader import PlannedDef
from opreg.model.repairs import Repair, Splice
from opreg.schema import SchemaError, parse_schema

_MOST_CHANGES = 256
_DEEPEST = 8
_SAME = "Tensor Scalar ScalarType Device Layout MemoryFormat Generator SymInt SymBool int float bool str"
_PLAIN = {
    **{name: name for name in _SAME.split()},
    **dict.fromkeys(("int64_t", "int32_t", "size_t", "long"), "int"),
    **dict.fromkeys(("string", "string_view"), "str"),
    **dict.fromkeys(("IntArrayRef", "IntList"), "int[]"),
    **dict.fromkeys(("TensorList", "ITensorListRef"), "Tensor[]"),
    **dict.fromkeys(("dtype", "Dtype"), "ScalarType"),
    "double": "float",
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
_DEFAULTS = {"true": "True", "false": "False", "nullopt": "None", "nullptr": "None"}

_NAME = re.compile(r"\s*(const\s+)?(?:(?:::)?(?:at|c10|std|torch|stable|headeronly)(?:::|\.))*(\w+)")
_MARK = re.compile(r"!|\(\w+!?\)")
_OPENING, _NEXT, _CLOSING = re.compile(r"\s*[<\[]"), re.compile(r"\s*,"), re.compile(r"\s*[>\]]")
_REFERENCE = re.compile(r"(\s+const\b)?(\s*&+)?")
_DEFAULT = re.compile(rf"(?:(?:at|c10|std|torch)::)?({'|'.join(_DEFAULTS)})\b")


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
        start, end, new, may_be_written = change
        shift = len(text) - len(original)
        if (more := splices_for(planned, start - shift, end - shift, new)) is None:
            return None
        splices += more
        changes.append(f"`{new.strip()}` for `{text[start:end]}`")
        text, done, is_safe = (
            text[:start] + new + text[end:],
            start + len(new),
            is_safe and not may_be_written,
        )
    else:
        return None
    return Repair(f"write {', '.join(dict.fromkeys(changes))}", tuple(splices), is_safe) if splices else None


def _change_at(text: str, fault: int) -> tuple[int, int, str, bool] | None:
    """A span, its new text, and whether it was a tensor that C++ would let the kernel write to."""
    before = text[:fault].rstrip()
    if before.endswith("="):
        default = _DEFAULT.match(text, fault)
        return (*default.span(), _DEFAULTS[default[1]], False) if default else None
    # The parser can get as far as the `&`, and past a mark.
    before = re.sub(r"\(\w+!?\)$", "", before)
    start = max(before.rfind("("), before.rfind(","), before.rfind(">")) + 1
    start += len(text[start:]) - len(text[start:].lstrip())
    try:
        new, end, may_be_written = _type_at(text, start, 0)
    except _NotATypeError:
        return None
    new += " " * text[end : end + 1].isidentifier()
    return (start, end, new, may_be_written) if new != text[start:end] else None


def _type_at(text: str, start: int, depth: int) -> tuple[str, int, bool]:
    if depth > _DEEPEST or not (name := _NAME.match(text, start)):
        raise _NotATypeError
    word, end = name[2], name.end()
    if word in _PLAIN:
        mark = _MARK.match(text, end)
        new, end = (_PLAIN[word] + mark[0], mark.end()) if mark else (_PLAIN[word], end)
    else:
        elements, end = _elements_at(text, end, depth + 1)
        if word.lower() == "tuple":
            new = f"({', '.join(elements)})"
        elif word in _SUFFIXES and len(elements) == 1:
            new = elements[0] + _SUFFIXES[word]
        else:
            raise _NotATypeError
    reference = _REFERENCE.match(text, end)
    assert reference
    is_writable = bool(reference[2]) and not (name[1] or reference[1])
    return new, reference.end(), is_writable and "Tensor" in new and "!" not in new


def _elements_at(text: str, position: int, depth: int) -> tuple[list[str], int]:
    elements = []
    separator = _OPENING.match(text, position)
    while separator:
        element, position, _ = _type_at(text, separator.end(), depth)
        elements.append(element)
        separator = _NEXT.match(text, position)
    if not (elements and (closing := _CLOSING.match(text, position))):
        raise _NotATypeError
    return elements, closing.end()
