"""The C++ types with which a kernel does not compile, or does not load, and what to use in their place."""

from typing import Literal

from msgspec.structs import replace

from opreg.readers.cpp.types import OTHER_INTEGERS, STABLE_TENSOR, elements_of
from opreg.schema.cpp_types import INT64, LIBRARY_TYPES, SYMINT, TENSOR, CppType

Interface = Literal["library", "legacy", "stable"]
"""`torch::Library`, `RegisterOperators` or `TORCH_BOX`."""

_BOOL, _DOUBLE, _STRING = map(CppType, ("bool", "double", "std::string"))
_SCALAR, _IVALUE = CppType("c10::Scalar"), CppType("c10::IValue")
_COMPLEX = CppType("c10::complex", (_DOUBLE,))
_BOOLS = CppType("std::vector", (_BOOL,))
_NOTHING = CppType("")
"""In place of a type that has no near equivalent."""

_PLAIN_SUBSTITUTES = {
    "float": _DOUBLE,
    "c10::BFloat16": _DOUBLE,
    "c10::Half": _DOUBLE,
    "std::complex": _COMPLEX,
    "at::DimVector": LIBRARY_TYPES["IntArrayRef"],
    "at::OptionalTensorRef": CppType("std::optional", (TENSOR,)),
    "at::TensorBase": TENSOR,
    "c10::MaybeOwned": TENSOR,
    "c10::DeviceType": CppType("c10::Device"),
    "caffe2::TypeMeta": CppType("c10::ScalarType"),
    **dict.fromkeys(("c10::DispatchKey", "c10::TensorOptions", "std::any", "std::variant"), _NOTHING),
}
_TEMPLATE_SUBSTITUTES = {
    **dict.fromkeys(("c10::SmallVector", "std::deque", "std::initializer_list", "std::list"), "std::vector"),
    **dict.fromkeys(("std::set", "std::span", "std::unordered_set"), "std::vector"),
    **dict.fromkeys(("std::map", "std::unordered_map"), "c10::Dict"),
    **dict.fromkeys(("std::shared_ptr", "std::unique_ptr"), "c10::intrusive_ptr"),
    "std::pair": "std::tuple",
}
UNSUPPORTED_NAMES = frozenset({*_PLAIN_SUBSTITUTES, *_TEMPLATE_SUBSTITUTES} - {"float"})
"""Types of PyTorch and of the standard library that people try, and that no kernel can take."""

_DICT_KEYS = (INT64, _DOUBLE, _BOOL, _STRING, TENSOR, _COMPLEX)
_LISTS = ("c10::ArrayRef", "c10::IListRef", "c10::List", "std::array", "std::vector")
_NOT_STABLE = (
    "c10::Dict",
    "c10::IValue",
    "c10::List",
    "std::map",
    "std::pair",
    "std::tuple",
    "std::unordered_map",
)


def advice(cpp: CppType, interface: Interface, *, is_result: bool) -> str | None:
    """What to do about a parameter or a returned value of this type. None if PyTorch takes it, or may."""
    if interface == "stable":
        better = _boxable(cpp, is_result=is_result)
    else:
        better = _Substitution(is_result=is_result, is_legacy=interface == "legacy").outermost(cpp)
    if better == cpp:
        return None
    if any(part.name == _NOTHING.name for part in better.walk()):
        is_class = any(part.custom for part in cpp.walk())
        return (
            "use a type that a schema can name" + ", or a `c10::intrusive_ptr` to a custom class" * is_class
        )
    return f"use `{better}`"


def by_value_symint(cpp: CppType) -> CppType | None:
    """For a SymInt, a list of them, or an optional of either: the one form that PyTorch takes."""
    plain = cpp.decayed
    is_optional = plain.name == "std::optional" and bool(plain.arguments)
    inner = plain.arguments[0] if is_optional else plain
    if inner == SYMINT:
        return plain
    if inner.name in (*_LISTS, "c10::OptionalArrayRef") and elements_of(inner) == (SYMINT,):
        is_optional |= inner.name == "c10::OptionalArrayRef"
        return CppType("c10::OptionalArrayRef" if is_optional else "c10::ArrayRef", (SYMINT,))
    return None


class _Substitution:
    """Finds the nearest type that PyTorch can box and unbox. That of a supported type is the type itself."""

    def __init__(self, *, is_result: bool, is_legacy: bool) -> None:
        self._is_result = is_result
        self._is_legacy = is_legacy

    def outermost(self, cpp: CppType) -> CppType:
        plain = cpp.decayed
        better = self._of(plain, can_borrow=True)
        if better != plain:
            return better
        # An argument is unboxed into a temporary. Only a tensor is handed over as it lies on the stack.
        is_mutable = cpp.suffix == "&" and not cpp.const and plain != TENSOR
        return replace(cpp, const=True) if is_mutable and not self._is_result else cpp

    def _of(self, cpp: CppType, *, can_borrow: bool = False) -> CppType:
        """`can_borrow`: an `ArrayRef` parameter has something to point to here."""
        if cpp.suffix == "*":
            return CppType("std::string_view") if cpp.name == "char" else self._pointee(cpp)
        name = cpp.name
        if cpp.custom:
            # The project's own `Tensor` may be one that only other builds use.
            return cpp if name.rpartition("::")[2] in LIBRARY_TYPES else _NOTHING
        if name in OTHER_INTEGERS:
            return INT64
        if name in _PLAIN_SUBSTITUTES or cpp == STABLE_TENSOR:
            return _PLAIN_SUBSTITUTES.get(name, TENSOR)
        if name == "c10::complex":
            return _COMPLEX
        if name == "c10::intrusive_ptr" or not cpp.arguments:
            return cpp.decayed
        if name in _TEMPLATE_SUBSTITUTES and not (self._is_legacy and name == "std::unordered_map"):
            return self._of(CppType(_TEMPLATE_SUBSTITUTES[name], elements_of(cpp)))
        # The elements of a List or Dict stay boxed until the kernel asks for them.
        inner = name in ("c10::Dict", "c10::List") or (
            can_borrow and name == "std::optional" and cpp.arguments[0].name == "c10::ArrayRef"
        )
        arguments = tuple(self._of(argument, can_borrow=inner) for argument in cpp.arguments)
        if name in ("c10::ArrayRef", "std::vector") and not self._is_result and cpp.arguments == (_BOOLS,):
            # PyTorch does not look into a vector that it has filled.
            arguments = cpp.arguments
        return self._container(CppType(name, arguments), can_borrow=can_borrow)

    def _pointee(self, pointer: CppType) -> CppType:
        pointee = replace(pointer, suffix="", const=False)
        return TENSOR if pointee == TENSOR else _NOTHING

    def _container(self, cpp: CppType, *, can_borrow: bool) -> CppType:
        name, first, last = cpp.name, cpp.arguments[0], cpp.arguments[-1]
        as_list, as_vector = CppType("c10::List", (first,)), CppType("std::vector", (first,))
        if name == "c10::OptionalArrayRef" and (
            first not in (INT64, SYMINT) or not (can_borrow or self._is_result)
        ):
            return CppType("std::optional", (self._container(as_vector, can_borrow=False),))
        if name == "c10::Dict":
            is_valid = first in _DICT_KEYS and not (self._is_result and last == _SCALAR)
            return cpp if is_valid else _NOTHING
        if name not in _LISTS:
            return cpp
        if self._is_result:
            if first == _SCALAR and name != "c10::ArrayRef":
                return replace(as_vector, arguments=(_DOUBLE,))
            if first == _IVALUE:
                return as_list
            if first == SYMINT and name in ("c10::List", "std::array"):
                return as_vector
        elif first == _SCALAR and name in ("c10::List", "std::array"):
            return as_vector
        borrows = name == "c10::ArrayRef" and not self._is_result
        if first == _BOOL and (name == "std::vector" or borrows):
            return as_list
        if (borrows and not can_borrow) or (
            name == "c10::IListRef" and not (first == TENSOR and (can_borrow or self._is_result))
        ):
            return self._container(as_vector, can_borrow=False)
        return cpp


def _boxable(cpp: CppType, *, is_result: bool) -> CppType:
    """The nearest type that `TORCH_BOX` takes."""
    plain = cpp.decayed
    viewed = plain.arguments[0] if plain.name == "std::optional" and plain.arguments else plain
    is_view = viewed.name == "c10::ArrayRef" or plain.name == "std::string_view"
    better = _stable_value(plain, is_result=is_result, can_borrow=viewed.name == "c10::ArrayRef")
    # A view is made for the call. Any other argument is kept in a variable.
    binds = cpp.const or cpp.suffix != "&" if is_view else cpp.suffix != "&&"
    return cpp if better == plain and (cpp.suffix in ("", "*") if is_result else binds) else better


def _stable_value(cpp: CppType, *, is_result: bool, can_borrow: bool = False) -> CppType:
    """It copies the bits of any small plain value, so it takes more than `torch::Library` does."""
    if cpp.custom or cpp.suffix:
        return cpp
    if cpp == TENSOR:
        return STABLE_TENSOR
    if cpp.name == "float" or cpp == _SCALAR:
        return _DOUBLE
    if cpp.name in _NOT_STABLE:
        return _NOTHING
    if is_result and cpp.name == "std::string_view":
        return _STRING
    if cpp.name not in ("c10::ArrayRef", "std::optional", "std::vector"):
        return cpp
    if is_result and cpp == _BOOLS:
        return CppType("std::vector", (INT64,))
    inner = can_borrow and cpp.name == "std::optional"
    arguments = tuple(_stable_value(each, is_result=is_result, can_borrow=inner) for each in cpp.arguments)
    must_own = cpp.name == "c10::ArrayRef" and not (is_result or can_borrow)
    return CppType("std::vector" if must_own else cpp.name, arguments)
