"""What torchgen demands of a schema beyond what the dispatcher's parser does."""

import re
from collections.abc import Iterator

from opreg.readers.codegen.variants import is_inplace, tensor_options
from opreg.schema import Argument, Schema

_TYPES = (
    *("Tensor", "int", "SymInt", "float", "bool", "SymBool", "str", "Scalar", "ScalarType", "Layout"),
    *("MemoryFormat", "Device", "DeviceIndex", "Stream", "Storage", "Generator", "QScheme", "Dimname"),
    "ConstQuantizerPtr",
)
_ALIAS = r"\((?:[a-z]!?|[a-z]\|[a-z])(?: -> (?:\*|[a-z](?:\|[a-z])*))?\)"
_PLAIN_TYPE = rf"(?:{'|'.join(_TYPES)}|__torch__\.torch\.classes\.[\w.]+)(?:\?|\[(?:[1-9]\d*)?\])*"
_TYPE = rf"(?:Tensor{_ALIAS}(?:\?|\[\])?|{_PLAIN_TYPE})"
_ARGUMENT = re.compile(rf"\*|{_TYPE} \w+(?:=[^=]+)?")
_RETURN = re.compile(rf"{_TYPE}(?: \w+)?")
_PARTS = re.compile(r"[\w:.]+\((.*)\) -> (.*)")
_SPELLING_HELP = (
    "it takes only its own spelling: one space after each comma and none inside a list, lettered aliases "
    "such as `Tensor(a!)`, and no tuples or dictionaries"
)


def schema_faults(text: str, schema: Schema) -> Iterator[tuple[str, str | None]]:
    """Each reason, with its help."""
    if (part := _misspelt_part(text)) is not None:
        yield f"it cannot read `{part}`", _SPELLING_HELP
    name = schema.name.name
    if name.endswith("_out"):
        yield "a name may not end in `_out`", f"make it an overload: `{name.removesuffix('_out')}.out`"
    written = [each for each in schema.arguments if each.is_written]
    outs = [each for each in written if each.is_out]
    if outs and list(schema.arguments[-len(outs) :]) != outs:
        yield "an argument follows an `out` argument", "put the mutable keyword-only arguments last"
    names = [each.name for each in schema.arguments if not each.keyword_only]
    if "self" in names and any(each.is_written for each in schema.arguments[: names.index("self")]):
        yield "a mutable argument stands before `self`", None
    this = next((each for each in written if each.name == "self" and not each.keyword_only), None)
    mutates = is_inplace(name) or any(each is not this for each in written)
    if mutates and (tensor_options(schema) or "functional" in schema.name.overload):
        yield "only an operator that mutates nothing may take tensor options, or be called functional", None
    if fault := _returns_fault(schema, this, outs):
        yield fault


def _misspelt_part(text: str) -> str | None:
    parts = _PARTS.fullmatch(text)
    if not parts:
        return text
    arguments, result = parts[1].split(", ") if parts[1] else [], parts[2]
    returns = [] if result == "()" else [result]
    if result.startswith("(") and ", " in result:
        returns = result[1:-1].split(", ")
    wrong = [each for each in arguments if not _ARGUMENT.fullmatch(each)]
    wrong += [each for each in returns if not _RETURN.fullmatch(each)]
    return wrong[0] if wrong else "*" if arguments[-1:] == ["*"] else None


def _returns_fault(schema: Schema, this: Argument | None, outs: list[Argument]) -> tuple[str, str] | None:
    returned = [each.alias for each in schema.returns]
    if is_inplace(schema.name.name):
        help = "write `(Tensor(a!) self, ...) -> Tensor(a!)`, or drop the last underscore of the name"
        if this is None or outs:
            return "an in-place operator must have a mutable `self` and no `out`", help
        if returned != ([this.alias] if str(this.type) == "Tensor" else []):
            return "an in-place operator must return `self` if that is a Tensor, and else nothing", help
    elif outs:
        are_tensors = all(str(each.type) == "Tensor" for each in outs)
        expected = [each.alias for each in outs if are_tensors and not each.name.startswith("_scratch_")]
        if returned != expected:
            help = "write `(..., *, Tensor(a!) out) -> Tensor(a!)`"
            return "`out` arguments must be returned in order, or not at all if one is no plain Tensor", help
    elif any(each.is_written for each in schema.returns) and not (this and set(returned) == {this.alias}):
        return "a mutable result must be `self` or an `out`, with no other result", "return `()` instead"
    return None
