"""Stubs in Python."""

import keyword
import math
from collections.abc import Sequence

from opreg.dispatcher.base import Base, spelled
from opreg.keys import names
from opreg.schema import Argument, Schema
from opreg.schema.defaults import DTYPE_NAMES
from opreg.schema.model import DefaultValue
from opreg.schema.types import Type
from opreg.writers.stubs.stub import Stub, by_namespace, distinct, wrapped

_ANNOTATIONS = {
    **{name: name for name in ("int", "float", "bool", "str", "complex")},
    **{name: f"torch.{name}" for name in ("Tensor", "Generator", "Stream")},
    "SymInt": "int",
    "SymFloat": "float",
    "SymBool": "bool",
    "Scalar": "torch.types.Number",
    "ScalarType": "torch.dtype",
    "Layout": "torch.layout",
    "MemoryFormat": "torch.memory_format",
    "Device": "torch.device",
}
_ENUMERATORS = {
    "ScalarType": [each.split()[0] for each in DTYPE_NAMES],
    "Layout": ["strided", "sparse_coo", "sparse_csr"],
    "MemoryFormat": ["contiguous_format", "preserve_format", "channels_last", "channels_last_3d"],
}
_RESERVED = frozenset(keyword.kwlist)


def python_file(base: Base, stubs: Sequence[Stub], key: str) -> str:
    is_fake = key == names.META
    title = f"{'Fakes' if is_fake else f'{key} kernels'} for PyTorch {spelled(base.release)}."
    if is_fake and not all(stub.operator.definition and stub.operator.definition.builtin for stub in stubs):
        title += " Import this after the operators are defined."
    parts = [f'"""{title}"""\n\nfrom __future__ import annotations\n\nimport torch']
    for stub in stubs:
        decorator = f'@torch.library.register_fake("{stub.operator.name}"{_override(base, stub, key)})\n'
        head = wrapped(f"def {stub.function}", _parameters(stub.schema), f" -> {_result(stub.schema)}:", ",")
        body = f'raise NotImplementedError("{stub.operator.name} is not written yet for {key}")'
        parts.append(f"# {stub.comment}\n{decorator if is_fake else ''}{head}\n    {body}")
    for namespace, group in () if is_fake else by_namespace(stubs).items():
        library = f"{namespace}_library"
        lines = (
            f'{library}.impl("{stub.schema.name.local}", {stub.function}{_override(base, stub, key)})'
            for stub in group
        )
        parts.append(
            "\n".join([f'{library} = torch.library.Library("{namespace}", "IMPL", "{key}")', *lines])
        )
    return "\n\n\n".join(parts) + "\n"


def _override(base: Base, stub: Stub, key: str) -> str:
    function = base.python.functions.get(
        f"torch.library.{'register_fake' if key == names.META else 'Library.impl'}"
    )
    old = stub.operator.active_kernel(key)
    is_needed = old and not old.kernel.implicit and function and "allow_override" in function.keywords
    return ", allow_override=True" if is_needed else ""


def _parameters(schema: Schema) -> list[str]:
    """PyTorch leaves out an argument that equals its default, so the kernel must have the same."""
    spelt = distinct((each.name for each in schema.arguments), _RESERVED)
    named = list(zip(spelt, schema.arguments, strict=True))
    positional = [_parameter(name, each) for name, each in named if not each.keyword_only]
    keywords = [_parameter(name, each) for name, each in named if each.keyword_only and name == each.name]
    # A keyword-only argument may have a name that Python reserves.
    others = ["**keywords"] if len(positional) + len(keywords) < len(named) else []
    star = ["*arguments"] if schema.is_vararg else ["*"] if keywords else []
    return [*positional, *star, *keywords, *others]


def _parameter(name: str, argument: Argument) -> str:
    default = f" = {_literal(argument.default, argument.type)}" if argument.has_default else ""
    return f"{name}: {_annotation(argument.type)}{default}"


def _literal(value: DefaultValue, type: Type) -> str:
    type = type.without_optional
    if isinstance(value, tuple):
        return f"[{', '.join(_literal(each, type.element) for each in value)}]"
    if isinstance(value, int) and 0 <= value < len(_ENUMERATORS.get(type.kind, ())):
        return f"torch.{_ENUMERATORS[type.kind][value]}"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return f"torch.device({value!a})" if type.kind == "Device" and value else ascii(value)


def _result(schema: Schema) -> str:
    results = [_annotation(each.type) for each in schema.returns]
    return f"tuple[{', '.join(results)}]" if results[1:] else next(iter(results), "None")


def _annotation(type: Type) -> str:
    if type.is_optional:
        return f"{_annotation(type.element)} | None"
    return f"list[{_annotation(type.element)}]" if type.is_list else _ANNOTATIONS.get(type.kind, "object")
