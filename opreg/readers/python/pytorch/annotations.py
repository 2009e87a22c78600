"""Type annotations as the schema types that `torch.library.infer_schema` gives them."""

import ast

from opreg.index.python.imports import ImportedName
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import Either, Generic, Scope, Unknown, Value

_SIMPLE = {
    "torch.Tensor": "Tensor",
    "torch._tensor.Tensor": "Tensor",
    "builtins.int": "SymInt",
    "builtins.float": "float",
    "builtins.bool": "bool",
    "builtins.str": "str",
    "torch.types.Number": "Scalar",
    "torch.dtype": "ScalarType",
    "torch.types._dtype": "ScalarType",
    "torch.device": "Device",
    "torch.distributed.distributed_c10d.GroupName": "str",
}
_NUMBER = {"SymInt", "float", "bool"}
_PARAMETERS = {
    *(base + suffix for base in ("Tensor", *_NUMBER) for suffix in ("", "?", "[]", "[]?")),
    *(base + suffix for base in ("str", "Scalar", "ScalarType", "Device") for suffix in ("", "?")),
    *("Tensor?[]", "Tensor?[]?", "Scalar[]"),
}
_RETURNS = {"Tensor", "Tensor[]", "Scalar", *_NUMBER}
_STANDARD = ("builtins.", "typing.", "collections.")
_NEVER_TYPES = {"torch.Size", "torch.layout", "torch.memory_format", "torch.Generator", "torch.SymInt"}
_MAX_NESTING = 8

UNSUPPORTED = "unsupported"
"""Stands for, or in, a type that PyTorch certainly refuses. None stands for one that is not understood."""


class Annotations:
    def __init__(self, interpreter: Interpreter, scope: Scope) -> None:
        self._interpreter = interpreter
        self._scope = scope

    def parameter(self, node: ast.expr) -> str | None:
        text = self._type(self._interpreter.evaluate_elsewhere(node, self._scope), 0)
        text = text and text.replace("Sequence", "")
        return text if text is None or text in _PARAMETERS else UNSUPPORTED

    def returns(self, node: ast.expr) -> str | None:
        value = self._resolved(self._interpreter.evaluate_elsewhere(node, self._scope))
        if value is None:
            return "()"
        if not (isinstance(value, Generic) and value.origin in ("tuple", "Tuple")):
            text = self._type(value, 0)
            return text if text is None or text in _RETURNS else UNSUPPORTED
        types = [self._type(argument, 1) for argument in value.args]
        if None in types:
            return None
        if not _RETURNS.issuperset(types):
            return UNSUPPORTED
        text = ", ".join(map(str, types))
        return f"(({text}))" if len(types) == 1 else f"({text})"

    def _resolved(self, value: Value) -> Value:
        if isinstance(value := self._interpreter.force(value), str):
            try:
                value = self._interpreter.evaluate_elsewhere(
                    ast.parse(value.strip(), mode="eval").body, self._scope
                )
            except (SyntaxError, ValueError, MemoryError):
                return Unknown()
        return self._interpreter.force(value)

    def _type(self, value: Value, depth: int) -> str | None:
        self._interpreter.step()
        match self._resolved(value) if depth < _MAX_NESTING else Unknown():
            case None:
                return "None"
            case ImportedName(dotted=dotted) if dotted in _SIMPLE:
                return _SIMPLE[dotted]
            case ImportedName(dotted=dotted):
                return UNSUPPORTED if dotted.startswith(_STANDARD) or dotted in _NEVER_TYPES else None
            case Either() as options:
                # An alias that depends on the PyTorch version: the first choice that is a plain type.
                types = (
                    self._type(option, depth + 1) for _, option in self._interpreter.alternatives(options)
                )
                return next((text for text in types if text and UNSUPPORTED not in text), None)
            case Generic(origin="Optional", args=[inner]):
                return self._union([inner, None], depth)
            case Generic(origin="Union", args=members):
                return self._union(list(members), depth)
            case Generic(origin="list" | "List" | "Sequence" as origin, args=[inner]):
                text = self._type(inner, depth + 1)
                return text and f"{text}{'Sequence' * (origin == 'Sequence')}[]"
            case Generic(origin="tuple" | "Tuple" | "dict" | "Dict" | "set" | "Set" | "Callable" | "Literal"):
                return UNSUPPORTED
            case value if value is Ellipsis:
                return UNSUPPORTED
        return None

    def _union(self, members: list[Value], depth: int) -> str | None:
        types: set[str] = set()
        while members:
            self._interpreter.step()
            if isinstance(member := self._resolved(members.pop()), Generic) and member.origin == "Union":
                members += member.args
            elif (text := self._type(member, depth + 1)) is None:
                return None
            else:
                types |= {text.removesuffix("?"), "None"} if text.endswith("?") else {text}
        optional, types = "None" in types, types - {"None"}
        if "Scalar" in types or types >= _NUMBER:
            types = types - _NUMBER | {"Scalar"}
        return types.pop() + "?" * optional if len(types) == 1 else UNSUPPORTED
