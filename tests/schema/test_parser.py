"""What is accepted, and how it prints. The printed texts are PyTorch 2.13's."""

import pytest

from opreg.schema import (
    DEFAULT_GRAMMAR,
    GRAMMAR_PROBES,
    OperatorName,
    SchemaError,
    UnknownClassError,
    format_signature,
    parse_name,
    parse_printed,
    parse_schema,
    parse_schema_or_name,
    parse_signature,
)
from tests.schema.samples import PRINTED


def argument(text):
    return parse_schema(f"f({text}) -> ()").arguments[0]


@pytest.mark.parametrize(("written", "printed"), PRINTED)
def test_prints_as_pytorch_and_reads_that_back(written, printed):
    assert str(parse_schema(written)) == printed
    assert str(parse_printed(printed)) == printed


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("int x=-3", -3),
        ("float x=1", 1.0),
        ("float? x=1", 1),
        ("Scalar x=1e-5", 1e-5),
        ("bool x=False", False),
        ("Tensor? x=None", None),
        ("complex x=-2j", -2j),
        ("int[3] x=1", (1, 1, 1)),
        ("float[] x=[1, 2]", (1.0, 2.0)),
        ("int[] x=[]", ()),
        (r"str x='a, b\n\''", "a, b\n'"),
        ("str x='é€'", "é€"),
        (r"str x='\303\251'", "é"),
        (r"str x='\377'", "\ufffd"),
        ("str x='1'", "1"),
        ("Device x='cuda:1'", "cuda:1"),
        ("ScalarType x=float16", 5),
    ],
)
def test_default_value_survives_printing(text, value):
    written = argument(text)
    reread = parse_printed(f"f({written}) -> ()").arguments[0]
    assert written.has_default
    assert (type(written.default), written.default) == (type(value), value)
    assert (type(reread.default), reread.default) == (type(value), value)


def test_structure():
    schema = parse_schema("ns::f.out(Tensor(a) x, int[2] k=1, *, Tensor(b!)[] out) -> (Tensor(a) y, ...)")
    x, k, out = schema.arguments
    assert schema.name == OperatorName("ns", "f", "out")
    assert (x.is_aliased, x.is_written, x.has_default, x.keyword_only) == (True, False, False, False)
    assert (k.is_aliased, k.size, k.default_text, k.type.element.kind) == (False, 2, "1", "int")
    assert (out.is_written, out.keyword_only, out.is_out) == (True, True, True)
    assert (schema.is_mutable, schema.is_vararg, schema.is_varret) == (True, False, True)
    assert str(schema.with_name(OperatorName(None, "g"))) == f"g{format_signature(schema)}"


def test_a_write_to_elements_counts_as_written_but_not_as_mutable():
    schema = parse_schema("f(Tensor(a!)[](b) x) -> ()")
    assert schema.arguments[0].is_written
    assert not schema.is_mutable


@pytest.mark.parametrize(
    ("text", "dispatches", "tensor", "symint"),
    [
        ("Tensor", True, True, False),
        ("Tensor(a!)?", True, True, False),
        ("Tensor[2]", True, True, False),
        ("Tensor?[]", True, True, False),
        ("Tensor[]?", False, True, False),
        ("Dict(str, Tensor)", False, True, False),
        ("SymInt[]?", False, False, True),
    ],
)
def test_what_a_type_holds(text, dispatches, tensor, symint):
    found = argument(f"{text} x").type
    assert (found.carries_dispatch_keys, found.mentions_tensor, found.mentions("SymInt")) == (
        dispatches,
        tensor,
        symint,
    )


def test_names():
    assert parse_name(" a :: b . c\n") == OperatorName("a", "b", "c")
    assert parse_schema_or_name("b.c") == OperatorName(None, "b", "c")
    assert parse_schema_or_name("b() -> ()") == parse_schema("b() -> ()")
    with pytest.raises(SchemaError, match="whole schema") as refused:
        parse_name("a::b(Tensor x) -> ()")
    assert refused.value.help == "write only `a::b`"


def test_signature():
    text = "(Tensor _0, SymInt[]? _1, (ScalarType, int) _2) -> (Tensor _0, Tensor _1)"
    assert format_signature(parse_signature(text)) == text


def test_classes_are_looked_up():
    text = "f(__torch__.torch.classes.ns.Bag a, my.module.Queue? b) -> ()"
    printed = "f(__torch__.torch.classes.ns.Bag a, PyObject? b) -> ()"
    assert str(parse_schema(text)) == printed
    assert str(parse_schema(text, is_class={"ns.Bag", "my.module.Queue"}.__contains__)) == printed
    for known, missing in [("ns.Bag", "my.module.Queue"), ("my.module.Queue", "ns.Bag")]:
        with pytest.raises(UnknownClassError) as refused:
            parse_schema(text, is_class=known.__eq__)
        assert refused.value.class_name == missing
        assert text[refused.value.offset :][: refused.value.length].endswith(missing)


@pytest.mark.parametrize("feature", GRAMMAR_PROBES)
def test_each_probe_needs_its_feature(feature):
    sample, everything = GRAMMAR_PROBES[feature], frozenset(GRAMMAR_PROBES)
    assert parse_schema(sample, grammar=everything, is_class=lambda _: False).arguments
    with pytest.raises(SchemaError):
        parse_schema(sample, grammar=everything - {feature}, is_class=lambda _: False)


def test_dimname_is_a_string_where_it_exists():
    schema = parse_schema("f(Dimname[1] x) -> ()", grammar=DEFAULT_GRAMMAR | {"Dimname"})
    assert str(schema) == "f(str[1] x) -> ()"


def test_a_type_variable_has_no_dots_before_opaque_types():
    with pytest.raises(SchemaError):
        parse_schema("aten::f(a.b x) -> ()", grammar=frozenset({"Dimname"}), is_class=lambda _: False)
