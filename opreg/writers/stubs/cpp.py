"""Stubs in C++."""

import re
from collections.abc import Sequence

from opreg.dispatcher.base import Base, spelled
from opreg.schema import Argument
from opreg.schema.cpp_types import parse_cpp_signature
from opreg.writers.stubs.stub import Stub, by_namespace, distinct, wrapped

_PLAIN = {
    "Tensor": "at::Tensor",
    "int": "int64_t",
    "SymInt": "c10::SymInt",
    "float": "double",
    "bool": "bool",
    "str": "std::string",
    "Scalar": "at::Scalar",
    "ScalarType": "at::ScalarType",
    "Layout": "at::Layout",
    "MemoryFormat": "at::MemoryFormat",
    "Device": "at::Device",
    "Generator": "at::Generator",
}
_PARAMETERS = {
    **_PLAIN,
    **{f"{kind}?": f"std::optional<{name}>" for kind, name in _PLAIN.items()},
    "Tensor": "const at::Tensor&",
    "Tensor?": "const std::optional<at::Tensor>&",
    "Tensor[]": "at::TensorList",
    "Tensor?[]": "const c10::List<std::optional<at::Tensor>>&",
    "Scalar": "const at::Scalar&",
    "Scalar?": "const std::optional<at::Scalar>&",
    "int[]": "at::IntArrayRef",
    "int[]?": "at::OptionalIntArrayRef",
    "SymInt[]": "c10::SymIntArrayRef",
    "SymInt[]?": "at::OptionalSymIntArrayRef",
    "float[]": "at::ArrayRef<double>",
}
_RESULTS = {**_PLAIN, "Tensor?": "std::optional<at::Tensor>", "Tensor[]": "std::vector<at::Tensor>"}
_KEYWORDS = """
alignas alignof and asm auto bitand bitor bool break case catch char class compl concept const constexpr
continue decltype default delete do double else enum explicit export extern false float for friend goto if
inline int long mutable namespace new noexcept not nullptr operator or private protected public register
requires return short signed sizeof static struct switch template this throw true try typedef typeid
typename union unsigned using virtual void volatile while xor
"""
_RESERVED = frozenset(_KEYWORDS.split())
_HEADERS = ("ATen/core/Tensor.h", "ATen/core/dispatch/Dispatcher.h", "torch/library.h")
_BOXED = "void", ["const c10::OperatorHandle& op", "torch::jit::Stack* stack"]

_Signature = tuple[str, list[str]]
"""The result's type, and the parameters."""


def cpp_file(base: Base, stubs: Sequence[Stub], key: str) -> str:
    signatures = {stub.function: _signature(base, stub) for stub in stubs}
    parts = [
        f"// {key} kernels for PyTorch {spelled(base.release)}.",
        "\n".join(f"#include <{name}>" for name in _HEADERS),
        "namespace {",
        *(_kernel(stub, signatures[stub.function], key) for stub in stubs),
        "} // namespace",
    ]
    for namespace, group in by_namespace(stubs).items():
        lines = "".join(_registration(stub, is_boxed=not signatures[stub.function]) for stub in group)
        parts.append(f"TORCH_LIBRARY_IMPL({namespace}, {key}, m) {{\n{lines}}}")
    return "\n\n".join(parts) + "\n"


def _kernel(stub: Stub, signature: _Signature | None, key: str) -> str:
    result, parameters = signature or _BOXED
    note = "" if signature else "// Its C++ types are not known, so pop the arguments and push the results.\n"
    head = wrapped(f"{result} {stub.function}", parameters, " {")
    body = f'TORCH_CHECK_NOT_IMPLEMENTED(false, "{stub.operator.name} is not written yet for {key}");'
    return f"// {stub.comment}\n{note}{head}\n  {body}\n}}"


def _registration(stub: Stub, *, is_boxed: bool) -> str:
    boxed = f"torch::CppFunction::makeFromBoxedFunction<&{stub.function}>()"
    return f'  m.impl("{stub.schema.name.local}", {boxed if is_boxed else f"TORCH_FN({stub.function})"});\n'


def _signature(base: Base, stub: Stub) -> _Signature | None:
    """All typed kernels of an operator must have one C++ type. A boxed one is safe where that is unknown."""
    operator, schema = stub.operator, stub.schema
    is_builtin = operator.definition and operator.definition.builtin
    if is_builtin and (declaration := base.cpp.signatures.get(operator.name)):
        return _declared(declaration)
    names = distinct((each.name for each in schema.arguments), _RESERVED)
    if typed := [
        each.kernel for each in operator.kernels() if each.kernel.signature or each.kernel.cpp_signature
    ]:
        known = next(filter(None, (parse_cpp_signature(each.cpp_signature or "") for each in typed)), None)
        if known is None or len(known.parameters) != len(names):
            return None
        return str(known.result), [
            f"{type} {name}" for type, name in zip(known.parameters, names, strict=True)
        ]
    types = [_parameter_type(each) for each in schema.arguments]
    results = [_RESULTS.get(str(each.type), "") for each in schema.returns]
    if schema.is_vararg or schema.is_varret or not all((*types, *results)):
        return None
    result = f"std::tuple<{', '.join(results)}>" if results[1:] else next(iter(results), "void")
    return result, [f"{type} {name}" for type, name in zip(types, names, strict=True)]


def _parameter_type(argument: Argument) -> str:
    type = str(argument.type)
    return "at::Tensor&" if type == "Tensor" and argument.is_written else _PARAMETERS.get(type, "")


def _declared(declaration: str) -> _Signature:
    """Until 2.7 PyTorch wrote its declarations for use inside the namespace `at`."""
    head, _, rest = declaration.replace("::std::", "std::").replace(" &", "&").partition("(")
    parameters = [each.rpartition(" ") for each in rest[:-1].split(", ") if each]
    return _qualified(head.rpartition(" ")[0]), [f"{_qualified(type)} {name}" for type, _, name in parameters]


def _qualified(type: str) -> str:
    return re.sub(r"(?<![\w:])(?=[A-Z])", "at::", type)
