"""Reads an argument's default: its value, and the text that PyTorch prints for it."""

import re
from collections.abc import Iterable
from typing import NoReturn

from opreg.diagnostics import did_you_mean
from opreg.schema import literals
from opreg.schema.advice import DEFAULT_ADVICE
from opreg.schema.grammar import has_word
from opreg.schema.model import Constant, DefaultValue
from opreg.schema.tokens import Tokens, shortened
from opreg.schema.types import INT, Type

MAX_REPEATED = 65_536
"""Of the elements that a schema's defaults like `int[3] x=1` stand for, in all."""

_WORDS: dict[str, Constant] = {"True": True, "False": False, "None": None}
_ENUMERATORS = {"float": 6, "complex": 9, "long": 4, "strided": 0, "Mean": 1, "contiguous_format": 0}
# In the order of their numbers; the names of one dtype are joined by a space.
# fmt: off
DTYPE_NAMES = (
    "uint8", "int8", "int16 short", "int32 int", "int64 long", "float16 half", "float32 float",
    "float64 double", "complex32 chalf", "complex64 cfloat", "complex128 cdouble", "bool", "qint8", "quint8",
    "qint32", "bfloat16", "quint4x2", "quint2x4", "bits1x8", "bits2x4", "bits4x2", "bits8", "bits16",
    "float8_e5m2", "float8_e4m3fn", "float8_e5m2fnuz", "float8_e4m3fnuz", "uint16", "uint32", "uint64",
    "uint1 bit", "uint2", "uint3", "uint4", "uint5", "uint6", "uint7", "int1", "int2", "int3", "int4", "int5",
    "int6", "int7", "float8_e8m0fnu", "float4_e2m1fn_x2", "bcomplex32", "float8_e5m3fnu",
)
_DEVICES = (
    "cpu", "cuda", "ipu", "xpu", "mkldnn", "opengl", "opencl", "ideep", "hip", "ve", "fpga", "maia", "xla",
    "lazy", "vulkan", "mps", "meta", "hpu", "mtia", "privateuseone",
)
# fmt: on
_DTYPES = {name: number for number, names in enumerate(DTYPE_NAMES) for name in names.split()}
_TAKE_ANY_CONSTANT = ("Optional", "int", "bool", "float", "complex", "str", "Scalar")
_TAKE_ONLY_NONE = ("Tensor", "Generator", "Quantizer")
_LIST_ELEMENTS = {"int": int, "float": float, "bool": bool, "complex": complex}


class DefaultParser:
    def __init__(self, tokens: Tokens, grammar: frozenset[str]) -> None:
        self._tokens = tokens
        self._grammar = grammar
        self._repeated = 0

    def default(self, of: Type, size: int | None) -> tuple[DefaultValue, str | None]:
        """The text is None if no default follows."""
        tokens = self._tokens
        if tokens.printed and tokens.current.startswith("="):
            text = tokens.current[1:]
            value = self._printed_value(text, of, size)
            tokens.advance()
            return value, text
        if not tokens.take("="):
            return None, None
        value = self._value(of, size)
        text = literals.readable(_printed_text(value, of))
        return literals.readable(value) if isinstance(value, str) else value, text

    def _value(self, of: Type, size: int | None) -> DefaultValue:
        tokens = self._tokens
        kind = of.erased.kind
        if kind in _TAKE_ANY_CONSTANT:
            return self._constant(of)
        if kind == "List":
            return self._list(of.element, size)
        if kind == "Device":
            return self._device()
        if kind not in _TAKE_ONLY_NONE:
            help = "make it optional, with `?` and the default None"
            tokens.fail(f"an argument of type {shortened(str(of))} cannot have a default", help=help)
        tokens.expect("None", f"None, the only default that a {kind} can have")
        return None

    def _list(self, element: Type, size: int | None) -> tuple[Constant, ...]:
        tokens = self._tokens
        start = tokens.index
        if tokens.take("["):
            values = [] if tokens.current == "]" else [self._constant(element)]
            while tokens.take(","):
                values.append(self._constant(element))
            tokens.expect("]", "`,` or `]`")
        elif size is None or tokens.at_name:
            optional = "only an optional list, such as `int[]?`, can default to None"
            tokens.unexpected("a list in square brackets", optional if tokens.current == "None" else None)
        else:
            values = [self._constant(element)] * self._repeats(size, start)
        wanted = _LIST_ELEMENTS.get(element.erased.kind)
        if wanted is None:
            help = "make the list optional, with `?` and the default None"
            tokens.fail(f"a list of {shortened(str(element))} cannot have a default", since=start, help=help)
        if any(type(value) is not wanted for value in values):
            tokens.fail(f"each element of this default must be of type {element}", since=start)
        return tuple(values)

    def _repeats(self, size: int, start: int) -> int:
        self._repeated += size
        if size < 0 or self._repeated > MAX_REPEATED:
            message = f"the schema's defaults repeat to more than the limit of {MAX_REPEATED:,} elements"
            self._tokens.fail(message, since=start)
        return size

    def _constant(self, of: Type) -> Constant:
        tokens = self._tokens
        if tokens.current in _WORDS:
            return _WORDS[tokens.advance()]
        if tokens.current.startswith(("'", '"')):
            return literals.read_string(tokens)
        if tokens.at_name:
            return self._enumerator(of)
        if tokens.current == "[" and of.without_optional.is_list:
            tokens.fail("an optional list cannot default to a list", help="write `=None`, or drop the `?`")
        return self._number(of)

    def _enumerator(self, of: Type) -> int:
        tokens = self._tokens
        word = tokens.current
        takes_dtypes = of.without_optional.kind == "ScalarType" and "dtype-defaults" in self._grammar
        known = _ENUMERATORS | _DTYPES if takes_dtypes else _ENUMERATORS
        if word not in known or not has_word(self._grammar, word):
            self._refuse_word(of, known)
        return known[tokens.advance()]

    def _refuse_word(self, of: Type, known: Iterable[str]) -> NoReturn:
        tokens = self._tokens
        word = tokens.current
        help: str | None
        if word in _DTYPES and of.without_optional.kind == "ScalarType":
            help = f"this version of PyTorch cannot read that dtype's name; its number is {_DTYPES[word]}"
        elif of.without_optional.kind in ("str", "Device") and word not in DEFAULT_ADVICE:
            help = f'put a string in quotes: `"{shortened(word)}"`'
        else:
            help = DEFAULT_ADVICE.get(word) or did_you_mean(word, [*known, *_WORDS])
        tokens.fail(f"`{shortened(word)}` cannot be a default", help=help)

    def _number(self, of: Type) -> Constant:
        tokens = self._tokens
        start = tokens.index
        sign = "-" if tokens.take("-") else ""
        if not literals.at_number(tokens):
            tokens.unexpected("a number" if sign else "a default value", DEFAULT_ADVICE.get(tokens.current))
        text = sign + tokens.advance()
        value: Constant
        if of.kind == "complex" or text.endswith("j"):
            # PyTorch takes the last character for a `j`, whatever it is.
            imaginary = literals.leading_float(text[:-1])
            value = None if imaginary is None else complex(0, imaginary)
        elif of.kind == "float" or "." in text or "e" in text:
            value = literals.leading_float(text)
        else:
            value = literals.leading_integer(text)
        if value is None and of.kind == "complex" and not text.endswith("j"):
            tokens.fail("a complex default must be an imaginary number, such as `1j`", since=start)
        if value is None:
            tokens.fail(f"{shortened(text)} is out of the range of a 64-bit number", since=start)
        return value

    def _device(self) -> str:
        tokens = self._tokens
        start = tokens.index
        if not tokens.current.startswith(("'", '"')):
            tokens.unexpected('a device in quotes, such as `"cpu"`', "only `Device?` can default to None")
        text = literals.read_string(tokens)
        match = re.fullmatch(r"(?a)(\w+)(?::(0|[1-9]\d{0,9}))?", text)
        if match is None or match[1] not in _DEVICES or int(match[2] or 0) >= 2**31:
            tokens.fail(
                f"`{shortened(text)}` is not a device", since=start, help=did_you_mean(text, _DEVICES)
            )
        index = (int(match[2] or -1) + 128) % 256 - 128  # PyTorch keeps 8 bits of it.
        return match[1] if index == -1 else f"{match[1]}:{index}"

    def _printed_value(self, text: str, of: Type, size: int | None) -> DefaultValue:
        if text.startswith('"') and of.without_optional.kind == "str":
            return literals.readable(literals.unescaped(text[1:-1]))
        if not of.is_list:
            return _printed_constant(text)
        if text.startswith("["):
            return tuple(_printed_constant(item.strip()) for item in text[1:-1].split(",") if item)
        # Equal ints are printed once. Without a size, all that is known is that there were two or more.
        return (_printed_constant(text),) * self._repeats(max(size or 0, 2), self._tokens.index)


def _printed_text(value: DefaultValue, of: Type) -> str:
    if isinstance(value, str) and of.without_optional.kind == "str":
        return literals.quoted(value)
    if isinstance(value, tuple) and of.element == INT and len(value) > 1 and len(set(value)) == 1:
        return str(value[0])
    return literals.format_value(value)


def _printed_constant(text: str) -> Constant:
    if text in _WORDS:
        return _WORDS[text]
    for number in (int, float, complex):
        try:
            return number(text)
        except ValueError:
            continue
    return text
