"""C++ types in one spelling each, and the schema types that PyTorch infers from them."""

from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace


class Type(Struct, frozen=True):
    name: str
    arguments: "tuple[Type, ...]" = ()
    const: bool = False
    suffix: str = ""
    """`&`, `&&` or `*`."""
    custom: bool = False
    """It is a class of the project."""

    def __str__(self) -> str:
        arguments = f"<{', '.join(map(str, self.arguments))}>" if self.arguments else ""
        return f"{'const ' * self.const}{self.name}{arguments}{self.suffix}"

    @property
    def decayed(self) -> "Type":
        return self if self.suffix == "*" else replace(self, const=False, suffix="")

    def walk(self) -> "Iterator[Type]":
        yield self
        for argument in self.arguments:
            yield from argument.walk()


VOID, TENSOR, INT64, SYMINT = Type("void"), Type("at::Tensor"), Type("int64_t"), Type("c10::SymInt")
KEY_SET = Type("c10::DispatchKeySet")

_SCHEMA_TYPES = {
    "at::Tensor": "Tensor",
    "at::Generator": "Generator?",
    "bool": "bool",
    "c10::Device": "Device",
    "c10::IValue": "Any",
    "c10::Layout": "Layout",
    "c10::MemoryFormat": "MemoryFormat",
    "c10::QScheme": "QScheme",
    "c10::Scalar": "Scalar",
    "c10::ScalarType": "ScalarType",
    "c10::Storage": "Storage",
    "c10::Stream": "Stream",
    "c10::SymBool": "SymBool",
    "c10::SymFloat": "SymFloat",
    "c10::SymInt": "SymInt",
    "double": "float",
    "int64_t": "int",
    "int8_t": "int",
    "std::string": "str",
    "std::string_view": "str",
}
_SCHEMA_TEMPLATES: dict[tuple[str, int], Callable[..., str]] = {
    ("c10::ArrayRef", 1): "{}[]".format,
    ("c10::Dict", 2): "Dict({}, {})".format,
    ("c10::IListRef", 1): "{}[]".format,
    ("c10::List", 1): "{}[]".format,
    ("c10::OptionalArrayRef", 1): "{}[]?".format,
    ("std::array", 1): "{}[]".format,
    ("std::optional", 1): lambda inner: f"{inner.removesuffix('?')}?",
    ("std::vector", 1): "{}[]".format,
}
_OTHER_TEMPLATES = ("c10::complex", "c10::intrusive_ptr", "std::tuple")
_CANONICAL = (*_SCHEMA_TYPES, *(name for name, _ in _SCHEMA_TEMPLATES), *_OTHER_TEMPLATES, KEY_SET.name)

LIBRARY_TYPES = {name.partition("::")[2]: Type(name) for name in _CANONICAL if "::" in name} | {
    "DeviceIndex": Type("int8_t"),
    "Dtype": Type("c10::ScalarType"),
    "HeaderOnlyArrayRef": Type("c10::ArrayRef"),
    "ITensorListRef": Type("c10::IListRef", (TENSOR,)),
    "IntArrayRef": Type("c10::ArrayRef", (INT64,)),
    "IntHeaderOnlyArrayRef": Type("c10::ArrayRef", (INT64,)),
    "OptionalIntArrayRef": Type("c10::OptionalArrayRef", (INT64,)),
    "OptionalSymIntArrayRef": Type("c10::OptionalArrayRef", (SYMINT,)),
    "SymIntArrayRef": Type("c10::ArrayRef", (SYMINT,)),
    "TensorList": Type("c10::ArrayRef", (TENSOR,)),
    "Variable": TENSOR,
    "tensor_list": Type("std::vector", (TENSOR,)),
    "variable_list": Type("std::vector", (TENSOR,)),
}
"""The types of PyTorch and of the standard library, by the last part of their names."""

_OTHER_INTEGERS = frozenset(
    {"char", "int", "int16_t", "int32_t", "short", "size_t", "uint16_t", "uint32_t", "uint64_t", "uint8_t"}
    | {"unsigned"}
)
PRIMITIVES = _OTHER_INTEGERS | {"bool", "double", "float", "int64_t", "int8_t", "void"}

SYMINT_PARAMETERS = frozenset(
    {SYMINT, *(Type(name, (SYMINT,)) for name in ("c10::ArrayRef", "c10::OptionalArrayRef", "std::optional"))}
)
"""Only these, taken by value, make PyTorch treat a kernel as one that takes SymInt."""


def schema_type(cpp: Type, classes: Mapping[str, str], *, stable: bool) -> str | None:
    """`classes` gives the schema type of each registered custom class."""
    if cpp.suffix or cpp.const or cpp.custom:
        return None
    if not cpp.arguments:
        return "int" if stable and _is_other_integer(cpp) else _SCHEMA_TYPES.get(cpp.name)
    if cpp.name == "c10::intrusive_ptr":
        return classes.get(cpp.arguments[0].name) if cpp.arguments[0].custom else None
    if cpp.name == "c10::complex":
        return "complex" if cpp.arguments == (Type("double"),) else None
    elements = cpp.arguments[:1] if cpp.name == "std::array" else cpp.arguments
    inner = [schema_type(argument, classes, stable=stable) or "" for argument in elements]
    if not all(inner):
        return None
    if cpp.name == "std::tuple":
        return f"({', '.join(inner)})"
    template = _SCHEMA_TEMPLATES.get((cpp.name, len(inner)))
    return template(*inner) if template else None


def replacement(cpp: Type, *, stable: bool) -> str | None:
    """What to use in place of a type that a kernel cannot take or return."""
    if cpp.suffix == "*":
        return "std::string_view" if cpp.name == "char" and not stable else None
    if cpp.name == "float" and not cpp.custom:
        return "double"
    if _is_other_integer(cpp) and not stable:
        return "int64_t"
    if cpp.name in ("c10::intrusive_ptr", "c10::complex"):
        return None
    elements = cpp.arguments[:1] if cpp.name == "std::array" else cpp.arguments
    better = [replacement(argument, stable=stable) for argument in elements]
    if not any(better):
        return None
    parts = [
        *(new or str(old) for new, old in zip(better, elements, strict=True)),
        *cpp.arguments[len(elements) :],
    ]
    return f"{cpp.name}<{', '.join(map(str, parts))}>"


def _is_other_integer(cpp: Type) -> bool:
    return cpp.name in _OTHER_INTEGERS and not cpp.custom
