"""Refusals say where and how to mend; no text gets anything but a schema or a SchemaError."""

import random

import pytest

from opreg.schema import SchemaError, parse_name, parse_printed, parse_schema, parse_signature
from tests.schema import generator
from tests.schema.samples import REFUSED


@pytest.mark.parametrize(("text", "blamed", "words"), REFUSED)
def test_refusal(text, blamed, words):
    with pytest.raises(SchemaError) as refused:
        parse_schema(text)
    error = refused.value
    assert text[error.offset : error.offset + error.length] == blamed
    assert words in f"{error.message} {error.help}"


@pytest.mark.parametrize("parse", [parse_schema, parse_printed])
@pytest.mark.parametrize(
    ("argument", "limit"),
    [
        pytest.param("int x, " * 10_000 + "int x", "64 KiB", id="length"),
        pytest.param(f'str x="{"é" * 40_000}"', "64 KiB", id="bytes"),
        pytest.param("(" * 30_000, "64 levels", id="tuples"),
        pytest.param("Future(" * 65 + "int" + ")" * 65 + " x", "64 levels", id="futures"),
        pytest.param("int" + "[]" * 65 + " x", "64 levels", id="lists"),
        pytest.param("int" + "?" * 60_000 + " x", "64 levels", id="optionals"),
        pytest.param("int" + "[]" * 64 + "[2] x", "64 levels", id="sized"),
        pytest.param("(" * 9 + "int" + ("[]" * 9 + ", int)") * 9 + " x", "64 levels", id="mixed"),
        pytest.param(f"Union({', '.join(f't{n}' for n in range(5000))}) x", "256 types", id="union"),
        pytest.param("int[2000000000] x=1", "65,536 elements", id="repeats"),
        pytest.param(", ".join(["int[60000] x=1"] * 2), "65,536 elements", id="repeats in all"),
        pytest.param(f"int[{'9' * 9000}] x", "64 bits", id="size"),
    ],
)
def test_limits(parse, argument, limit):
    with pytest.raises(SchemaError, match=limit):
        parse(f"aten::f({argument}) -> ()")


@pytest.mark.parametrize(
    "argument",
    ["int" + "[]" * 64, "Future(" * 64 + "int" + ")" * 64, "int[2000000000]"],
    ids=["lists", "futures", "size"],
)
def test_what_is_within_the_limits_is_read(argument):
    text = f"f({argument} x) -> ()"
    assert str(parse_schema(text)) == str(parse_printed(text)) == text


def test_printing_then_reading_gives_the_same_text_and_types(fuzz_rounds):
    accepted = 0
    for text in generator.schemas(seed=1, count=fuzz_rounds(3000)):
        try:
            schema = parse_schema(text)
        except SchemaError:
            continue
        accepted += 1
        reread = parse_printed(str(schema))
        assert str(reread) == str(schema)
        assert [each.type for each in reread.arguments] == [each.type for each in schema.arguments]
    assert accepted > 1000


@pytest.mark.parametrize("parse", [parse_schema, parse_printed, parse_signature, parse_name])
def test_damaged_text_is_read_or_refused_with_a_position(parse, fuzz_rounds):
    rng = random.Random(2)
    for text in generator.schemas(seed=2, count=fuzz_rounds(1000)):
        damaged = generator.mutated(rng, text[text.find("(") :] if parse is parse_signature else text)
        try:
            assert str(parse(damaged))
        except SchemaError as error:
            assert 0 <= error.offset <= error.offset + error.length <= len(damaged)
