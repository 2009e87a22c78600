"""The arguments of `opreg call`: JSON or `NAME=JSON` in, the schema's values out."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from opreg.diagnostics import InputError, counted, did_you_mean
from opreg.query.call_context import CallContext
from opreg.runtime.errors import CallError
from opreg.runtime.graph import is_differentiable
from opreg.runtime.runtime import Runtime
from opreg.runtime.signature import Signature, Values
from opreg.runtime.tensor import Tensor
from opreg.schema import Schema, Type, with_bare_marks

_TORCH_DTYPES = {
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
"""PyTorch's other names for dtypes. NumPy reads some of them as wider ones."""


def read_arguments(
    runtime: Runtime, schema: Schema, texts: Sequence[str], call_context: CallContext, requires_grad: bool
) -> Values:
    """Bound to the schema. The tensors take the kinds in its order, and the last kind serves the rest."""
    given, extra = _by_name(schema, texts)
    reader = _Reader(runtime, call_context, requires_grad)
    arguments = {}
    for argument in schema.arguments:
        if argument.name in given:
            with _about(f"the argument {argument.name}"):
                arguments[argument.name] = reader.value(given[argument.name], argument.type)
    values = Signature(schema).bind((), arguments)
    if len(call_context.tensors) > max(reader.count, 1):
        kinds, tensors = counted(len(call_context.tensors), "kind"), counted(reader.count, "tensor")
        raise InputError(f"`--tensor` gives {kinds}, and the arguments hold {tensors}")
    return (*values, *extra)


def _by_name(schema: Schema, texts: Sequence[str]) -> tuple[dict[str, Any], list[Any]]:
    """The schema's own arguments, and those that its `...` takes."""
    names = [each.name for each in schema.arguments]
    positional = iter([each.name for each in schema.arguments if not each.keyword_only])
    given, extra = {}, []
    for text in texts:
        named = re.fullmatch(r"\s*(\w+)\s*=(.*)", text, re.DOTALL)
        name = named[1] if named else next(positional, None)
        value = _parsed(named[2] if named else text)
        help = f"its schema is {with_bare_marks(str(schema))}"
        if name is None and schema.is_vararg:
            extra.append(value)
            continue
        if name is None:
            raise InputError(f"{schema.name} has no positional argument left for {text}", help=help)
        if name not in names:
            raise InputError(
                f"{schema.name} has no argument named {name}", help=did_you_mean(name, names) or help
            )
        if name in given:
            raise InputError(f"the argument {name} is given twice", help=help)
        given[name] = value
    return given, extra


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if re.match(r"--?[a-zA-Z]", text):
            raise InputError(f"there is no option {text}", help="see `opreg call --help`") from None
        help = """write a tensor as '[1, 2]', text as '"sum"', and true, false or null in lower case"""
        raise InputError(f"{text[:60]!r} is not JSON: {error}", help=help) from None


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except CallError as error:
        raise InputError(f"{subject}: {error.message}", help=error.help) from None


class _Reader:
    def __init__(self, runtime: Runtime, call_context: CallContext, requires_grad: bool) -> None:
        self.count = 0
        self._runtime = runtime
        self._kinds = call_context.tensors
        self._is_faked = "fake" in call_context.contexts
        self._requires_grad = requires_grad

    def value(self, data: Any, type: Type) -> Any:
        """What does not fit the type is left for binding to refuse."""
        type = type.without_optional
        if type.kind == "Tensor" and data is not None:
            return self._tensor(data)
        if type.kind == "ScalarType" and isinstance(data, str):
            return _dtype(data)
        if type.is_list and isinstance(data, list):
            return [self.value(each, type.element) for each in data]
        if type.kind == "Tuple" and isinstance(data, list) and len(data) == len(type.elements):
            return tuple(map(self.value, data, type.elements))
        if type.kind == "Dict" and isinstance(data, dict):
            return {name: self.value(each, type.elements[1]) for name, each in data.items()}
        return data

    def _tensor(self, data: Any) -> Tensor:
        kind = self._kinds[min(self.count, len(self._kinds) - 1)]
        self.count += 1
        dtype = None
        if isinstance(data, dict):
            if sorted(data) != ["data", "dtype"]:
                raise CallError('a tensor is a number, nested lists, or {"data": ..., "dtype": ...}')
            data, dtype = data["data"], _dtype(data["dtype"])
        prefix = "fake-" if self._is_faked and kind.layout not in ("nested", "jagged") else ""
        tensor = self._runtime.tensor(data, prefix + kind.name, dtype=dtype)
        if self._requires_grad:
            if dtype is None and tensor.dtype.kind == "i":
                tensor = self._runtime.tensor(data, prefix + kind.name, dtype=float)
            tensor._requires_grad = is_differentiable(tensor)
        return tensor


def _dtype(name: Any) -> np.dtype[Any]:
    bare = str(name).removeprefix("torch.")
    try:
        return np.dtype(_TORCH_DTYPES.get(bare, bare))
    except (TypeError, ValueError, SyntaxError):
        raise CallError(f"NumPy has no dtype named {name}", help="use one such as float32 or int64") from None
