"""The parts of the schema language that only some versions of PyTorch have."""

GRAMMAR_PROBES = {
    "Dimname": "probe(Dimname x) -> ()",
    "SymBool": "probe(SymBool x) -> ()",
    "PyObject": "probe(PyObject x) -> ()",
    "dtype-defaults": "probe(ScalarType x=float16) -> ()",
}
"""A version has a feature if, and only if, its `define` accepts the sample."""

DEFAULT_GRAMMAR = frozenset({"SymBool", "PyObject", "dtype-defaults"})
"""The features of PyTorch 2.13."""
