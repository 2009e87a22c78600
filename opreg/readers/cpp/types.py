"""The schema types that PyTorch infers from C++ types."""

from collections.abc import Callable, Mapping

from opreg.schema.cpp_types import CppType

STABLE_TENSOR = CppType("torch::stable::Tensor")

OTHER_INTEGERS = frozenset(
    {"char", "int", "int16_t", "int32_t", "short", "size_t", "uint16_t", "uint32_t", "uint64_t", "uint8_t"}
    | {"unsigned"}
)
PRIMITIVES = OTHER_INTEGERS | {"bool", "double", "float", "int64_t", "int8_t", "void"}

_SCHEMA_TYPES = {
    "at::Dimname": "str",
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
_STABLE_SCHEMA_TYPES = (
    _SCHEMA_TYPES
    | dict.fromkeys(OTHER_INTEGERS, "int")
    | {STABLE_TENSOR.name: "Tensor", "at::Generator": "Generator"}
)
_SCHEMA_TEMPLATES: dict[tuple[str, int], Callable[..., str]] = {
    ("c10::ArrayRef", 1): "{}[]".format,
    ("c10::Dict", 2): "Dict({}, {})".format,
    ("c10::IListRef", 1): "{}[]".format,
    ("c10::List", 1): "{}[]".format,
    ("c10::OptionalArrayRef", 1): "{}[]?".format,
    ("std::array", 1): "{}[]".format,
    ("std::optional", 1): lambda inner: f"{inner.removesuffix('?')}?",
    ("std::unordered_map", 2): "Dict({}, {})".format,
    ("std::vector", 1): "{}[]".format,
}


def elements_of(cpp: CppType) -> tuple[CppType, ...]:
    """Its template arguments that are types."""
    return tuple(argument for argument in cpp.arguments if not argument.name.isdigit())


def schema_type(cpp: CppType, classes: Mapping[str, str], *, stable: bool) -> str | None:
    """`classes` gives the schema type of each registered custom class."""
    if cpp.suffix or cpp.const or cpp.custom:
        return None
    if not cpp.arguments:
        return (_STABLE_SCHEMA_TYPES if stable else _SCHEMA_TYPES).get(cpp.name)
    if cpp.name == "c10::intrusive_ptr":
        return classes.get(cpp.arguments[0].name) if cpp.arguments[0].custom else None
    if cpp.name == "c10::complex":
        return "complex" if cpp.arguments == (CppType("double"),) else None
    inner = [schema_type(element, classes, stable=stable) or "" for element in elements_of(cpp)]
    if not all(inner):
        return None
    if cpp.name == "std::tuple":
        return f"({', '.join(inner)})"
    template = _SCHEMA_TEMPLATES.get((cpp.name, len(inner)))
    return template(*inner) if template else None
