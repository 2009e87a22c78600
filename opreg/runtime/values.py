"""Python values as the types of a schema, accepting what PyTorch accepts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from opreg.runtime.tensor import Tensor
from opreg.runtime.tensor_data import Array
from opreg.schema import Type

_INT64 = range(-(2**63), 2**63)
_DTYPE_NAMES = "uint8 int8 int16 int32 int64 float16 float32 float64 - complex64 complex128 bool"
_DTYPES = {number: np.dtype(name) for number, name in enumerate(_DTYPE_NAMES.split()) if name != "-"}
"""By their numbers in PyTorch, which is how a schema's defaults name them."""
_NUMBERS = (int, float, np.number, np.bool_, Tensor)

Wrap = Callable[[Array], Tensor]


class MismatchError(Exception):
    """The value is not of the type. Whoever knows the value's name words the error."""


def converted(value: Any, type: Type, size: int | None = None, wrap: Wrap | None = None) -> Any:
    """`size` is the N of `int[N]`. With `wrap`, arrays count as tensors."""
    match type.kind:
        case "Tensor":
            return _tensor(value, wrap)
        case "Optional":
            return None if value is None else converted(value, type.element, size, wrap)
        case "List":
            return _list(value, type.element, size, wrap)
        case "Tuple":
            _require(isinstance(value, list | tuple) and len(value) == len(type.elements))
            return tuple(converted(*pair, None, wrap) for pair in zip(value, type.elements, strict=True))
        case "Dict":
            _require(isinstance(value, Mapping))
            key_type, value_type = type.elements
            return {converted(k, key_type): converted(v, value_type, None, wrap) for k, v in value.items()}
        case "Union":
            return _union(value, type, wrap)
    plain = _PLAIN.get(type.kind)
    try:
        return plain(value) if plain else value
    except (TypeError, ValueError, OverflowError):
        raise MismatchError from None


def described(value: Any) -> str:
    if isinstance(value, Tensor | np.ndarray):
        return "a tensor" if isinstance(value, Tensor) else "a NumPy array"
    text = repr(value)
    return text if len(text) <= 40 else f"a {type(value).__name__}"


def _require(condition: bool) -> None:
    if not condition:
        raise MismatchError


def _tensor(value: Any, wrap: Wrap | None) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if wrap and isinstance(value, np.ndarray | np.generic):
        return wrap(np.asarray(value))
    raise MismatchError


def _list(value: Any, element: Type, size: int | None, wrap: Wrap | None) -> list[Any]:
    repeats = {"int": int, "float": float}.get(element.kind)
    if size and repeats and isinstance(value, repeats):
        return [converted(value, element)] * size
    is_vector = isinstance(value, np.ndarray) and value.ndim > 0 and element.kind != "Tensor"
    _require(is_vector or (isinstance(value, Sequence) and not isinstance(value, str | bytes)))
    _require(element.kind != "SymInt" or not any(isinstance(each, Tensor) and each.ndim for each in value))
    return [converted(each, element, None, wrap) for each in value]


def _union(value: Any, type: Type, wrap: Wrap | None) -> Any:
    """A union converts nothing: the value must be of one member as it is."""
    for member in type.elements:
        with suppress(MismatchError):
            result = converted(value, member, None, wrap)
            if value.__class__ is result.__class__ or isinstance(value, tuple | np.ndarray):
                return result
    raise MismatchError


def _integer(value: Any) -> int:
    _require(isinstance(value, _NUMBERS) and not isinstance(value, float) and int(value) in _INT64)
    return int(value)


def _float(value: Any) -> float:
    _require(isinstance(value, _NUMBERS))
    return float(value)


def _complex(value: Any) -> complex:
    _require(isinstance(value, (*_NUMBERS, complex)))
    return complex(value.item() if isinstance(value, Tensor) else value)


def _boolean(value: Any) -> bool:
    _require(value is None or isinstance(value, (*_NUMBERS, complex)))
    return bool(value)


def _scalar(value: Any) -> Any:
    _require(value in _INT64 if isinstance(value, int) else isinstance(value, float | complex))
    return value.item() if isinstance(value, np.generic) else value


def _text(value: Any) -> str:
    _require(isinstance(value, str | bytes))
    return value.decode() if isinstance(value, bytes) else str(value)


def _dtype(value: Any) -> Any:
    """A number stays one where NumPy has no such dtype."""
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value)
    return _DTYPES.get(_integer(value), value)


def _none(value: Any) -> None:
    _require(value is None)


_PLAIN: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("int", "SymInt", "Layout", "MemoryFormat", "QScheme"), _integer),
    **dict.fromkeys(("bool", "SymBool"), _boolean),
    **dict.fromkeys(("str", "Device"), _text),
    "float": _float,
    "complex": _complex,
    "Scalar": _scalar,
    "ScalarType": _dtype,
    "NoneType": _none,
}
