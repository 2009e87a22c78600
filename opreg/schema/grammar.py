"""The parts of the schema language that only some versions of PyTorch have."""

_TYPES = (
    "Dimname",
    "SymBool",
    "PyObject",
    # The Python classes that importing PyTorch registers as opaque types.
    "enum.Enum",
    "torch._C.Generator",
    "torch._library.opaque_object.OpaqueStr",
    "torch.distributed.distributed_c10d.ProcessGroup",
)
_DTYPES = ("float8_e8m0fnu", "float4_e2m1fn_x2", "bcomplex32", "float8_e5m3fnu")

GRAMMAR_PROBES = {
    **{name: f"probe({name} x) -> ()" for name in _TYPES},
    **{name: f"probe(ScalarType x={name}) -> ()" for name in _DTYPES},
    "dtype-defaults": "probe(ScalarType x=float16) -> ()",
}
"""A version has a feature if, and only if, its `define` accepts the sample. Most are named by their word."""

DEFAULT_GRAMMAR = frozenset(
    {"SymBool", "enum.Enum", "torch._C.Generator", "float8_e8m0fnu", "float4_e2m1fn_x2", "dtype-defaults"}
)
"""The features of PyTorch 2.13."""


def has_word(grammar: frozenset[str], word: str) -> bool:
    """Whether a version knows a type or dtype that some version knows."""
    return word in grammar or word not in GRAMMAR_PROBES


def has_dotted_names(grammar: frozenset[str]) -> bool:
    """Dots in a type's name came with opaque types."""
    return "enum.Enum" in grammar
