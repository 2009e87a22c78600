import pytest

from opreg.schema import parse_schema
from opreg.schema.binding import bind_call

SCHEMA = parse_schema("acme::f(Tensor x, int n, float scale=1.0, *, bool exact=False) -> Tensor")


def test_each_argument_comes_from_a_position_a_keyword_or_its_default():
    binding = bind_call(SCHEMA, 1, ["exact", "n"])
    assert (binding.sources, binding.mismatch) == ((0, "n", None, "exact"), None)


@pytest.mark.parametrize(
    ("count", "keywords", "argument", "problem"),
    [
        (4, [], None, "at most 3 positional"),
        (1, [], "n", "needs a value"),
        (2, ["x"], "x", "twice"),
        (2, ["scael"], "scael", "no argument named"),
    ],
)
def test_a_mismatch_names_the_argument_at_fault(count, keywords, argument, problem):
    mismatch = bind_call(SCHEMA, count, keywords).mismatch
    assert mismatch.argument == argument
    assert problem in mismatch.problem


def test_a_vararg_schema_takes_any_number():
    assert bind_call(parse_schema("acme::g(int a, ...) -> ()"), 5, []).mismatch is None
