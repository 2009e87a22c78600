"""The verdicts are those of PyTorch 2.13 on compiled C++ kernels with these inferred schemas."""

import pytest

from opreg.schema import has_symint_argument, parse_schema, parse_signature, signature_difference


def difference(schema, inferred):
    return signature_difference(parse_schema(f"f{schema}"), parse_signature(inferred))


@pytest.mark.parametrize(
    ("kernel", "accepted", "refused"),
    [
        ("int", ["int", "SymInt", "DeviceIndex"], ["ScalarType", "Layout", "float", "Scalar", "int?", "Any"]),
        ("SymInt", ["SymInt"], ["int"]),
        ("ScalarType", ["ScalarType"], ["int", "Layout", "MemoryFormat"]),
        ("int?", ["int?", "SymInt?", "Union(int, None)"], ["int", "ScalarType?"]),
        ("int[]", ["int[2]", "SymInt[]", "SymInt[2]"], ["ScalarType[]", "int[]?"]),
        ("int[]?", ["int[]?", "SymInt[]?"], ["int?[]"]),
        ("int[][]", ["int[][]"], ["SymInt[][]"]),
        ("bool", ["bool"], ["SymBool", "int"]),
        ("Scalar", ["Scalar", "Union(int, float, complex)"], ["float", "Scalar?"]),
        ("Dict(str, int)", ["Dict(str, SymInt)"], ["Any"]),
    ],
)
def test_argument_types(kernel, accepted, refused):
    fitting = [
        each for each in accepted + refused if not difference(f"({each} a) -> ()", f"({kernel} _0) -> ()")
    ]
    assert fitting == accepted


@pytest.mark.parametrize(
    ("schema", "inferred", "expected"),
    [
        ("(Tensor(a!) x, *, int k=1) -> Tensor(a!)", "(Tensor _0, int _1) -> Tensor _0", None),
        ("(int x) -> int", "() -> ()", "the schema has 1 argument and the kernel has 0"),
        ("(int x) -> ()", "(float _0) -> int _0", "the schema has 0 returns and the kernel has 1"),
        ("() -> SymInt", "() -> int _0", "return 1 is SymInt in the schema and int in the kernel"),
        (
            "(SymInt n, SymInt k) -> ()",
            "(SymInt _0, int _1) -> ()",
            "argument 2 (k) is SymInt in the schema and int in the kernel",
        ),
    ],
)
def test_first_difference(schema, inferred, expected):
    assert difference(schema, inferred) == expected


def test_only_arguments_make_a_kernel_symbolic():
    assert has_symint_argument(parse_signature("(Tensor _0, SymInt[]? _1) -> ()"))
    assert not has_symint_argument(parse_signature("(int _0) -> SymInt _0"))
