"""Numbers and strings, read and printed with the habits of PyTorch's C++."""

import re
import sys

from opreg.schema.model import DefaultValue
from opreg.schema.tokens import Tokens, shortened

_INT64 = range(-(2**63), 2**63)
_ESCAPED = {"\\": "\\", "'": "'", '"': '"', "a": "\a", "b": "\b", "f": "\f", "n": "\n", "t": "\t", "v": "\v"}
_ESCAPES = {ord(character): f"\\{letter}" for letter, character in _ESCAPED.items()} | {ord("\r"): r"\r"}
_STRING = r"""(?s)("{3}|'{3}|"(?!"")|'(?!''))((?:\\.|(?!\1)[^\\])*+)\1"""


def at_number(tokens: Tokens) -> bool:
    first = tokens.current.removeprefix(".")[:1]
    return first.isdigit() and first.isascii()


def leading_integer(text: str) -> int | None:
    """As C reads it: the digits at the start, whatever follows. None without any, or past 64 bits."""
    match = re.match(r"(-?)(?=\d)0*+(\d{0,19})(?!\d)", text)
    value = int(f"{match[1]}0{match[2]}") if match else None
    return value if value is not None and value in _INT64 else None


def leading_float(text: str) -> float | None:
    """As C reads it. None without digits, or if it is too large or too small for a normal double."""
    hexadecimal = re.match(r"(?i)-?0x(\.?[\da-f][\da-f.]*)(?:p[-+]?\d+)?", text)
    match = hexadecimal or re.match(r"(?i)-?(\.?\d[\d.]*)(?:e[-+]?\d+)?", text)
    if match is None:
        return None
    try:
        value = float.fromhex(match[0]) if hexadecimal else float(match[0])
    except (OverflowError, ValueError):
        return None
    is_zero = not match[1].strip("0.")
    return value if is_zero or sys.float_info.min <= abs(value) <= sys.float_info.max else None


def list_size(tokens: Tokens) -> int:
    sign = "-" if tokens.printed and tokens.take("-") else ""
    if not at_number(tokens):
        tokens.unexpected("a size or `]`", "a list is written `int[]`, or `int[2]` with a size")
    size = leading_integer(sign + tokens.current)
    if size is None:
        tokens.fail("a list's size must be a whole number that fits in 64 bits")
    tokens.advance()
    return (size + 2**31) % 2**32 - 2**31  # PyTorch keeps 32 bits of it.


def read_string(tokens: Tokens) -> str:
    match = re.fullmatch(_STRING, tokens.current)
    if match is None or ("\n" in re.sub(r"(?s)\\.", "", match[2]) and len(match[1]) == 1):
        tokens.fail("this string is not closed")
    for escape in re.findall(r"(?s)\\([0-3][0-7]{2}|.)", match[2]):
        if len(escape) == 1 and escape not in _ESCAPED and escape != "\n":
            help = r"""the escapes are \a \b \f \n \t \v \\ \' \" and three octal digits, such as \015"""
            tokens.fail(f"a string cannot hold the escape \\{shortened(escape)}", help=help)
    tokens.advance()
    return unescaped(match[2])


def unescaped(body: str) -> str:
    """Octal escapes stand for the bytes of UTF-8. A stray byte stays, as a surrogate: see `readable`."""
    octets = body.encode(errors="replace").decode("latin-1")
    plain = re.sub(r"(?s)\\([0-3][0-7]{2}|[./0][)-0]{2}|.)", lambda match: _escaped_octet(match[1]), octets)
    return plain.encode("latin-1").decode(errors="surrogateescape")


def readable(text: str) -> str:
    """With stray bytes replaced, so that it can be written out."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _escaped_octet(escape: str) -> str:
    if len(escape) == 1:
        return "\r" if escape == "r" else _ESCAPED.get(escape, escape)
    if escape.isdigit():
        return chr(int(escape, 8))
    return chr(256 - int("".join(str(ord("0") - ord(digit)) for digit in escape), 8))  # See _printed_octet.


def quoted(text: str) -> str:
    octets = text.encode(errors="surrogateescape")
    return f'"{"".join(map(_printed_octet, octets))}"'


def _printed_octet(octet: int) -> str:
    if octet in _ESCAPES:
        return _ESCAPES[octet]
    if octet < 128:
        return chr(octet) if chr(octet).isprintable() else f"\\{octet:03o}"
    # PyTorch takes the octal digits of a signed char, so they count down from `0`.
    return "\\" + "".join(chr(ord("0") - int(digit)) for digit in f"{256 - octet:03o}")


def format_value(value: DefaultValue) -> str:
    """A string comes out bare, as PyTorch prints it for any type but str."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(format_value, value))}]"
    if isinstance(value, complex):
        return f"{format_value(value.real)}{'-' if value.imag < 0 else '+'}{format_value(abs(value.imag))}j"
    if isinstance(value, float):
        return f"{int(value)}." if value.is_integer() and int(value) in _INT64 else f"{value:.17g}"
    return str(value)
