"""Type annotations, spelled as the probe's tables spell them, and as the schema types that they give."""

import ast
from typing import NamedTuple

from opreg.index.python.imports import ImportedName
from opreg.index.python.nodes import dotted_names_in
from opreg.model.needs import FactTable
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.signatures import postpones_annotations
from opreg.readers.python.core.values import Class, Either, Generic, Scope, Unknown, Value


class AnnotationType(NamedTuple):
    row: str
    """Its row in the probe's tables, such as `Optional[List[int]]`."""
    text: str
    """What it is in a schema, in the releases that take it."""


UNSUPPORTED = AnnotationType("", "")
"""A type that no release takes. None stands for one that is not understood."""

_NONE, _NUMBER, _ENUM = (
    AnnotationType("None", "()"),
    AnnotationType("Number", "Scalar"),
    AnnotationType("Enum", "enum.Enum"),
)
_NUMBERS = {AnnotationType("int", "SymInt"), AnnotationType("float", "float"), AnnotationType("bool", "bool")}
_C10D = "torch.distributed.distributed_c10d"
_PLAIN = {
    **{f"builtins.{each.row}": each for each in (*_NUMBERS, AnnotationType("str", "str"))},
    **dict.fromkeys(("torch.Tensor", "torch._tensor.Tensor"), AnnotationType("Tensor", "Tensor")),
    **dict.fromkeys(("torch.dtype", "torch.types._dtype"), AnnotationType("dtype", "ScalarType")),
    **dict.fromkeys(
        ("torch.Generator", "torch._C.Generator"), AnnotationType("Generator", "torch._C.Generator")
    ),
    **dict.fromkeys(
        ("torch.distributed.ProcessGroup", f"{_C10D}.ProcessGroup"),
        AnnotationType("ProcessGroup", f"{_C10D}.ProcessGroup"),
    ),
    "torch.types.Number": _NUMBER,
    "torch.device": AnnotationType("device", "Device"),
    f"{_C10D}.GroupName": AnnotationType("GroupName", "str"),
}
_STANDARD = ("builtins.", "typing.", "collections.")
_TENSOR_KINDS = ("Float", "Double", "Half", "BFloat16", "Long", "Int", "Short", "Char", "Byte", "Bool")
_NEVER_TYPES = {
    *("torch.Size", "torch.layout", "torch.memory_format", "torch.SymInt", "torch.SymFloat"),
    *(f"torch.{kind}Tensor" for kind in _TENSOR_KINDS),
}
_LISTS = ("List", "list", "Sequence", "abc.Sequence")
_TUPLES = ("Tuple", "tuple")
_NEVER_GENERICS = (
    *_TUPLES,
    *("dict", "Dict", "set", "Set", "Callable", "Literal", "Iterable"),
    # PyTorch looks an annotation up as it is, and never for the type inside these.
    *("Annotated", "NewType"),
)
_KEEP_STRINGS = ("list", "abc.Sequence", "tuple")
"""The other generics wrap a string argument in a `ForwardRef`, which PyTorch never resolves."""
_MAX_NESTING = 8

IN_EVERY_RELEASE = {
    *((table, row) for table in ("parameters", "returns") for row in ("Tensor", "int", "float", "bool")),
    ("parameters", "Optional[Tensor]"),
}
"""The commonest types. To record a need for each use of them would double the size of a reading."""


class Annotation:
    """One annotation of a function that is defined in `scope`."""

    def __init__(self, interpreter: Interpreter, node: ast.expr, scope: Scope) -> None:
        self._interpreter = interpreter
        self._node = node
        self._scope = scope
        self._is_string = False
        self.rows: list[tuple[FactTable, str]] = []
        """What a release must have to take the type."""
        self.string_rows: list[tuple[FactTable, str]] = []
        """What it must have to resolve the strings that the type is written with."""

    def as_parameter(self) -> AnnotationType | None:
        return self._needed("parameters", self._type(self._value("string-annotation")))

    def as_result(self) -> AnnotationType | None:
        value = self._value("string-return")
        if not (isinstance(value, Generic) and value.origin in _TUPLES):
            return self._needed("returns", self._type(value))
        types = [self._needed("returns", self._type(each, (value.origin,))) for each in value.args]
        if None in types:
            return None
        if UNSUPPORTED in types or _NONE in types:
            return UNSUPPORTED
        text = ", ".join(each.text for each in types if each)
        return AnnotationType("tuple", f"(({text}))" if len(types) == 1 else f"({text})")

    def _needed(self, table: FactTable, found: AnnotationType | None) -> AnnotationType | None:
        if found is _NONE and table == "parameters":
            return UNSUPPORTED
        if found and found.row and found is not _NONE and (table, found.row) not in IN_EVERY_RELEASE:
            self.rows.append((table, found.row))
        return found

    def _value(self, program: str) -> Value:
        """`program` is the probe's test of whether a release resolves the annotation as a string."""
        self._is_string = postpones_annotations(self._scope.module, self._interpreter.provider)
        value = self._evaluated(self._node)
        if self._is_string:
            self._note_names(self._node)
        elif isinstance(value, str):
            self._is_string, value = True, self._parsed(value)
        if self._is_string:
            self.string_rows.insert(0, ("programs", program))
        return value

    def _evaluated(self, node: ast.expr) -> Value:
        return self._interpreter.force(self._interpreter.evaluate_elsewhere(node, self._scope))

    def _parsed(self, text: str) -> Value:
        try:
            node = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError, MemoryError):
            return Unknown()
        self._note_names(node)
        return self._evaluated(node)

    def _note_names(self, node: ast.expr) -> None:
        for first, *_ in dotted_names_in(node):
            value = self._interpreter.lookup(first, self._scope)
            if not (isinstance(value, ImportedName) and value.dotted == f"builtins.{first}"):
                self.string_rows.append(("string_names", first))

    def _type(self, value: Value, around: tuple[str, ...] = ()) -> AnnotationType | None:
        """`around` holds the generics that it stands in, the innermost last."""
        self._interpreter.step()
        match self._interpreter.force(value) if len(around) < _MAX_NESTING else Unknown():
            case None:
                return _NONE
            case str(text):
                if self._is_string or "Union" in around or around[-1] not in _KEEP_STRINGS:
                    return UNSUPPORTED
                self.string_rows.append(("programs", "string-inside-list"))
                return self._type(self._parsed(text), (*around, "str"))
            case ImportedName(dotted=dotted) if dotted in _PLAIN:
                return _PLAIN[dotted]
            case ImportedName(dotted=dotted):
                return UNSUPPORTED if dotted.startswith(_STANDARD) or dotted in _NEVER_TYPES else None
            case Class(bases=[ImportedName(dotted="enum.Enum")]):
                return _ENUM
            case Either() as options:
                return self._alias(options, around)
            case Generic(origin="Optional", args=[inner]):
                return self._union([inner, None], around)
            case Generic(origin="Union", args=members):
                return self._union(list(members), around)
            case Generic(origin=origin, args=[inner]) if origin in _LISTS:
                item = self._type(inner, (*around, origin))
                if item in (_NONE, UNSUPPORTED):
                    return UNSUPPORTED
                return item and AnnotationType(f"{origin}[{item.row}]", f"{item.text}[]")
            case Generic(origin=origin) if origin in _NEVER_GENERICS:
                return UNSUPPORTED
            case value if value is Ellipsis:
                return UNSUPPORTED
        return None

    def _alias(self, options: Either, around: tuple[str, ...]) -> AnnotationType | None:
        """An alias that depends on PyTorch's version is taken to fit it, so it gets the oldest spelling."""
        types = (self._type(each, (*around, "alias")) for _, each in self._interpreter.alternatives(options))
        found = next((each for each in types if each and each.row), None)
        return found and found._replace(row=found.row.replace("list[", "List[").replace("abc.", ""))

    def _union(self, members: list[Value], around: tuple[str, ...]) -> AnnotationType | None:
        types: set[AnnotationType] = set()
        while members:
            self._interpreter.step()
            member = self._interpreter.force(members.pop())
            if isinstance(member, Generic) and member.origin in ("Union", "Optional"):
                members += [*member.args, *[None] * (member.origin == "Optional")]
            elif (found := self._type(member, (*around, "Union"))) is None:
                return None
            else:
                types.add(found)
        is_optional, types = _NONE in types, types - {_NONE}
        if _NUMBER in types or types >= _NUMBERS:
            types = types - _NUMBERS | {_NUMBER}
        if len(types) != 1 or UNSUPPORTED in types:
            return UNSUPPORTED
        (only,) = types
        return AnnotationType(f"Optional[{only.row}]", f"{only.text}?") if is_optional else only
