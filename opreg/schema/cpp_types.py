"""C++ types in one spelling each, so that two signatures can be compared."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace


class CppType(Struct, frozen=True):
    name: str
    arguments: "tuple[CppType, ...]" = ()
    const: bool = False
    suffix: str = ""
    """`&`, `&&` or `*`."""
    custom: bool = False
    """It is a class of the project."""

    def __str__(self) -> str:
        arguments = f"<{', '.join(map(str, self.arguments))}>" if self.arguments else ""
        return f"{'const ' * self.const}{self.name}{arguments}{self.suffix}"

    @property
    def decayed(self) -> "CppType":
        return self if self.suffix == "*" else replace(self, const=False, suffix="")

    def walk(self) -> "Iterator[CppType]":
        yield self
        for argument in self.arguments:
            yield from argument.walk()


VOID, TENSOR, INT64, SYMINT = map(CppType, ("void", "at::Tensor", "int64_t", "c10::SymInt"))
KEY_SET = CppType("c10::DispatchKeySet")

_CANONICAL = """
at::Dimname at::Generator at::Tensor c10::ArrayRef c10::Device c10::Dict c10::DispatchKeySet c10::IListRef
c10::IValue c10::Layout c10::List c10::MemoryFormat c10::OptionalArrayRef c10::QScheme c10::Scalar
c10::ScalarType c10::Storage c10::Stream c10::SymBool c10::SymFloat c10::SymInt c10::complex
c10::intrusive_ptr std::array std::optional std::string std::string_view std::tuple std::vector
"""
LIBRARY_TYPES = {name.partition("::")[2]: CppType(name) for name in _CANONICAL.split()} | {
    "DeviceIndex": CppType("int8_t"),
    "DimnameList": CppType("c10::ArrayRef", (CppType("at::Dimname"),)),
    "Dtype": CppType("c10::ScalarType"),
    "HeaderOnlyArrayRef": CppType("c10::ArrayRef"),
    "ITensorList": CppType("c10::IListRef", (TENSOR,)),
    "ITensorListRef": CppType("c10::IListRef", (TENSOR,)),
    "IntArrayRef": CppType("c10::ArrayRef", (INT64,)),
    "IntHeaderOnlyArrayRef": CppType("c10::ArrayRef", (INT64,)),
    "OptionalIntArrayRef": CppType("c10::OptionalArrayRef", (INT64,)),
    "OptionalSymIntArrayRef": CppType("c10::OptionalArrayRef", (SYMINT,)),
    "SymIntArrayRef": CppType("c10::ArrayRef", (SYMINT,)),
    "TensorList": CppType("c10::ArrayRef", (TENSOR,)),
    "Variable": TENSOR,
    "tensor_list": CppType("std::vector", (TENSOR,)),
    "variable_list": CppType("std::vector", (TENSOR,)),
}
"""The types of PyTorch and of the standard library that kernels use, by the last part of their names."""

WITHOUT_SYMINT = {SYMINT: INT64} | {
    CppType(name, (SYMINT,)): CppType(name, (INT64,))
    for name in ("c10::ArrayRef", "c10::OptionalArrayRef", "std::optional")
}
"""The parameter types that make PyTorch treat a kernel as symbolic, each with its concrete counterpart."""

_BUILT_IN = ("bool", "double", "int64_t", "int8_t", "void")
_WORD = re.compile(r"[\w:]+|&&|\S")
_MAX_WORDS = 2000


class CppSignature(Struct, frozen=True):
    """A function's type, without a leading key set."""

    result: CppType
    parameters: tuple[CppType, ...]
    names: tuple[str, ...]
    """Of the parameters; empty for one that has none."""

    @property
    def is_symbolic(self) -> bool:
        return not WITHOUT_SYMINT.keys().isdisjoint(self.parameters)

    def concrete(self) -> "CppSignature":
        """With `int64_t` for SymInt. A kernel may have either form."""
        return replace(self, parameters=tuple(WITHOUT_SYMINT.get(each, each) for each in self.parameters))


def parse_cpp_signature(text: str) -> CppSignature | None:
    """Reads `R(A, B)` or `R name(A a, B b)`. None unless every type is built in or one of LIBRARY_TYPES."""
    words = _WORD.findall(text)[::-1]
    if len(words) > _MAX_WORDS or words.count("<") > _MAX_WORDS // 10:
        return None
    try:
        result, _ = _declarator(words)
        _expect(words, "(")
        declarators = _listed(words, ")")
    except (IndexError, ValueError):
        return None
    declarators = declarators[1:] if declarators and declarators[0][0] in (KEY_SET, VOID) else declarators
    parameters = tuple(each if each.suffix else each.decayed for each, _ in declarators)
    return None if words else CppSignature(result, parameters, tuple(name for _, name in declarators))


def _declarator(words: list[str]) -> tuple[CppType, str]:
    """Takes a type and the name after it from the end of `words`."""
    const = _take(words, "const")
    last = words.pop().rpartition("::")[2]
    if last not in LIBRARY_TYPES and last not in _BUILT_IN and not last.isdigit():
        raise ValueError(last)
    found = LIBRARY_TYPES.get(last) or CppType(last)
    if _take(words, "<"):
        found = replace(found, arguments=tuple(each for each, _ in _listed(words, ">")))
    const |= _take(words, "const")
    suffix = words.pop() if words[-1] in ("&", "&&", "*") else ""
    return replace(found, const=const, suffix=suffix), words.pop() if words[-1].isidentifier() else ""


def _listed(words: list[str], closer: str) -> list[tuple[CppType, str]]:
    found: list[tuple[CppType, str]] = []
    while not _take(words, closer):
        if found:
            _expect(words, ",")
        found.append(_declarator(words))
    return found


def _take(words: list[str], word: str) -> bool:
    return words[-1] == word and bool(words.pop())


def _expect(words: list[str], word: str) -> None:
    if not _take(words, word):
        raise ValueError(word)
