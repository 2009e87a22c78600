"""Seeded random schemas: most well formed, many odd, some damaged."""

import random
import re

# fmt: off
COMMON_TYPES = ["Tensor", "Tensor", "Tensor", "int", "int", "SymInt", "float", "bool", "str", "Scalar"]
RARE_TYPES = [
    "complex", "SymBool", "ScalarType", "ScalarType", "Layout", "MemoryFormat", "Device", "Device", "Stream",
    "Storage", "Generator", "QScheme", "Quantizer", "Capsule", "Any", "AnyClassType", "AnyEnumType",
    "NoneType", "None", "None", "DeviceIndex", "ConstQuantizerPtr", "PyObject", "Dimname", "enum.Enum",
    "torch._C.Generator", "__torch__.torch.classes.quantized.LinearPackedParamsBase",
]
BAD_TYPES = [
    "t", "t1", "double", "int64_t", "SymFloat", "Event", "List", "Tuple", "a.b", "a.B", "Tensor.x", "int.x",
    "__torch__.torch.classes.no.Such", "__torch__.Foo", "AnyListType", "_t", "Number",
]
ALIASES = [
    "(a)", "(a!)", "(b!)", "!", "(*)", "(a -> *)", "(a|b)", "(a! -> a|b)", "(b|a -> a|b)", "(a|*)", "(*|)",
]
INTEGERS = ["0", "1", "1", "-1", "2", "007", "9223372036854775807", "-9223372036854775808", "0x1F", "1E3"]
FLOATS = [
    "1.", "0.5", ".5", "-0.0", "1e-5", "1e10", "1e19", "0.1", "2.5E3", "1e308", "0x1.8p1", "0x1e", "1e+16",
    "9223372036854775808.", "-9223372036854775808.", "123456789.125", "0e999",
]
STRINGS = [
    '"a"', "'mean'", '""', r'"a\n\t\\"', r"'\''", "'\"'", r'"\101\000\177"', '"""a"b"""', "'''a\nb'''",
    '"é€"', r'"\377"', '"a#b"', '"a\\\nb"', '"x y"', r'"\015"',
]
DEVICES = [
    '"cpu"', "'cuda:0'", '"meta"', '"cuda:01"', '"cuda:127"', '"cuda:255"', '"cuda:200"', '"CPU"', '"xla:"',
    '"xla"',
]
WORDS = [
    "Mean", "long", "float", "complex", "strided", "contiguous_format", "float16", "double", "uint4", "bit",
    "bcomplex32", "float8_e5m3fnu", "float8_e8m0fnu",
]
ODD_DEFAULTS = [
    "None", "True", "2j", "-1.5j", "1.5", "12", "true", "inf", "+1", "channels_last", "9223372036854775808",
    "1e999", "1e-320", "1e-999", r'"\r"', r'"\x41"', r'"\400"', r'"\1"', "[]", "[[1]]", "[1,]", "- 1", "--1",
    "-0j",
]
FRAGMENTS = [
    *"()[],?!*=.:|-#'\"\\ \n\t&<1ex_é", "\r\n", "\\\n", "->", "...", "::", "[]", "[2]", "# type:", "# c\n",
    "\n  ", "None", "in", "is not", "Tensor", "default", "__", "\v", "\xa0", "\x1c",
]
NAMES = ["x", "y", "self", "dim", "out", "_k", "a1", "from", "lambda", "int", "input", "isnot"]
# fmt: on


def _type(rng, depth=0):
    roll = rng.random()
    if roll < 0.14 and depth < 3:
        kind = rng.choice(["", "", "Dict", "Union", "Union", "Union", "Future", "RRef", "Await"])
        counts = {"": [0, 1, 2, 2, 3], "Dict": [2], "Union": [1, 2, 2, 2, 3, 3, 4, 5]}.get(kind, [1])
        text = f"{kind}({', '.join(_type(rng, depth + 1) for _ in range(rng.choice(counts)))})"
    else:
        text = rng.choice(COMMON_TYPES if roll < 0.75 else RARE_TYPES if roll < 0.98 else BAD_TYPES)
    text += _alias(rng)
    while rng.random() < 0.3:
        text += rng.choice(["?", "[]" + _alias(rng)])
    return text


def _alias(rng):
    return rng.choice(ALIASES) if rng.random() < 0.15 else ""


def _argument_type(rng):
    text = _type(rng)
    if rng.random() < 0.12:
        text += (
            f"[{rng.choice(['0', '1', '2', '2', '3', '2.5', '0x2'])}]{_alias(rng)}{rng.choice(['', '', '?'])}"
        )
    return text


def _default(rng, type_text):
    fitting = {
        "float": FLOATS + INTEGERS,
        "Scalar": FLOATS + INTEGERS,
        "complex": ["1j", "-2.5j", "1.5", "1e3j"],
        "bool": ["True", "False"],
        "str": STRINGS,
        "Device": DEVICES,
        "ScalarType": WORDS,
        "Tensor": ["None"],
    }.get(re.match(r"\w*", type_text)[0], INTEGERS)
    pool = fitting if rng.random() < 0.8 else rng.choice([ODD_DEFAULTS, STRINGS, WORDS, FLOATS])
    if type_text.endswith("?") and rng.random() < 0.5:
        return "None"
    if "[" in type_text and rng.random() < 0.7:
        return f"[{','.join(rng.choices(pool[: rng.choice([1, 3, 99])], k=rng.randrange(4)))}]"
    return rng.choice(pool)


def _argument(rng, default_chance):
    type_text = _argument_type(rng)
    default = f"={_default(rng, type_text)}" if rng.random() < default_chance else ""
    return f"{type_text} {rng.choice(NAMES)}{default}"


def _returns(rng):
    count = rng.choice([0, 1, 1, 1, 2])
    items = [_argument_type(rng) + rng.choice(["", "", " r"]) for _ in range(count)]
    items += ["..."] * (rng.random() < 0.05)
    return items[0] if len(items) == 1 and rng.random() < 0.7 else f"({', '.join(items)})"


def _arguments(rng):
    count = rng.randrange(4)
    items = [_argument(rng, 0.6 if position == count - 1 else 0.1) for position in range(count)]
    for marker, chance in (("*", 0.25), ("*", 0.02), ("...", 0.05)):
        if rng.random() < chance:
            items.insert(rng.randint(0, len(items)), marker)
    return items


def mutated(rng, text):
    """With a few characters dropped, or a fragment put in. Numbers stay short, so no list grows huge."""
    start = rng.choice([0, len(text), *(rng.randint(0, len(text)) for _ in range(8))])
    return (
        text[:start]
        + rng.choice(["", *rng.choices(FRAGMENTS, k=3)])
        + text[start + rng.choice([0, 0, 1, 2]) :]
    )


def schemas(seed, count):
    """Each names the operator `generated`, unless the damage hit its name."""
    rng = random.Random(seed)
    for _ in range(count):
        name = rng.choice(["", "", "", "aten::"]) + "generated" + rng.choice(["", "", ".out"])
        text = f"{name}({', '.join(_arguments(rng))}) -> {_returns(rng)}"
        while rng.random() < 0.3:
            text = mutated(rng, text)
        yield text


def pairs(seed, count):
    """A schema and a revision of it. Either may be invalid."""
    rng = random.Random(seed)
    for _ in range(count):
        outs = ["*", *rng.sample(["Tensor(a!) out", "Tensor(b!) aux", "int k=1"], rng.randint(1, 2))]
        old = _arguments(rng) + outs * (rng.random() < 0.3)
        new = _revised(rng, old)
        returns = _returns(rng)
        new_returns = rng.choice([returns] * 4 + [_retyped(rng, returns), _returns(rng)])
        both = [f"f({', '.join(old)}) -> {returns}", f"f({', '.join(new)}) -> {new_returns}"]
        yield both if rng.random() < 0.7 else both[::-1]


def _revised(rng, old):
    new = list(old)
    position = rng.randint(0, max(len(new) - 1, 0))
    roll = rng.random()
    if roll < 0.3 or not new:
        new.insert(rng.choice([position, len(new)]), rng.choice([_argument(rng, 0.7), "*", "int extra=0"]))
    elif roll < 0.4:
        del new[position]
    elif roll < 0.55:
        declaration = new[position].partition("=")[0]
        new[position] = f"{declaration}={_default(rng, declaration.rpartition(' ')[0])}"
    else:
        new[position] = _retyped(rng, new[position])
    return new


def _retyped(rng, text):
    words = list(re.finditer("|".join(rf"\b{name}\b" for name in COMMON_TYPES + RARE_TYPES), text))
    if not words:
        return text
    word = rng.choice(words)
    wider = [f"{word[0]}?", f"Union({word[0]}, {_type(rng, 1)})", "Scalar", "Any", "SymInt", _type(rng, 1)]
    return text[: word.start()] + rng.choice(wider) + text[word.end() :]
