import pytest

from opreg.schema import parse_schema
from opreg.schema.compatibility import breaking_change


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(int x) -> Scalar", "(SymInt? x, int k=1) -> int", None),
        ("(*, int k) -> ()", "(int k=1) -> ()", None),
        ("(*, Tensor(a!) out) -> ()", "(*, int k=1, Tensor(a!) out) -> ()", None),
        ("(int x, int k) -> ()", "(int k) -> ()", "argument x was removed"),
        ("(int x) -> ()", "(int y) -> ()", "argument x was renamed, or its place is now taken by y"),
        ("() -> ()", "(int k) -> ()", "the new argument k has no default"),
        ("(int? x) -> ()", "(int x) -> ()", "argument x went from int? to int"),
        ("(Tensor x) -> ()", "(Tensor(a!) x) -> ()", "argument x went from Tensor to Tensor(a!)"),
        ("(int x) -> ()", "(*, int x) -> ()", "argument x is now keyword-only"),
        ("(int x=1) -> ()", "(int x) -> ()", "argument x lost its default"),
        ("(Scalar x=1) -> ()", "(Scalar x=1.) -> ()", "the default of argument x went from 1 to 1."),
        ("() -> int", "() -> int?", "return 1 went from int to int?"),
        ("() -> int", "() -> ()", "the number of returns went from 1 to 0"),
        ("(*, Tensor(a!) o) -> ()", "(*, Tensor? o=None) -> ()", "o is no longer among the out arguments"),
    ],
)
def test_reason(old, new, expected):
    assert breaking_change(parse_schema(f"f{old}"), parse_schema(f"f{new}")) == expected
