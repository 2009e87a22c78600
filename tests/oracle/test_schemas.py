"""The schema language against real PyTorch: the same texts are accepted, and they print the same."""

import re
from contextlib import suppress

import pytest
import torch

from opreg.schema import (
    DEFAULT_GRAMMAR,
    GRAMMAR_PROBES,
    OperatorName,
    SchemaError,
    parse_printed,
    parse_schema,
)
from opreg.schema.compatibility import breaking_change
from tests.schema import generator
from tests.schema.samples import PRINTED, REFUSED

NAMESPACE = "schema_oracle"
REFUSALS = (RuntimeError, ValueError, IndexError)


def defined(text):
    """What `define` registers, printed without the namespace that the library adds; None if it refuses."""
    try:
        parsed = torch._C.parse_schema(text, allow_typevars=False)
        namespace, _, name = parsed.name.rpartition("::")
        if namespace:
            # A failed def in one of PyTorch's own namespaces would leave traces for other tests.
            return str(parsed)
    except REFUSALS as error:
        return refusal(error)
    library = torch._C._dispatch_library("FRAGMENT", NAMESPACE, "")
    try:
        library.define(text, "FROM_SCHEMA")
        operator = torch._C._dispatch_find_schema_or_throw(f"{NAMESPACE}::{name}", parsed.overload_name)
        return str(operator.schema()).removeprefix(f"{NAMESPACE}::")
    except REFUSALS as error:
        return refusal(error)
    finally:
        library.reset()


def refusal(error):
    """Python cannot decode a text with a stray byte, whether it is a schema or a message about one."""
    if isinstance(error, UnicodeDecodeError) and re.match(rb"[\w:.]+\(", error.object):
        return error.object.decode(errors="replace").removeprefix(f"{NAMESPACE}::")
    return None


def is_class(name):
    with suppress(RuntimeError):
        return bool(torch._C._get_custom_class_python_wrapper(*name.partition(".")[::2]))
    return torch._C._is_opaque_type_registered(name)


def ours(text):
    with suppress(SchemaError):
        return str(parse_schema(text, is_class=is_class))
    return None


def unordered(text):
    return text and re.sub(r"[\w*]+(\|[\w*]+)+", lambda sets: "|".join(sorted(sets[0].split("|"))), text)


def test_the_samples_of_the_unit_tests_are_pytorchs():
    assert [(written, defined(written)) for written, _ in PRINTED] == PRINTED
    assert [text for text, _, _ in REFUSED if defined(text)] == []


def test_the_default_grammar_is_this_versions():
    # Other tests may import parts of PyTorch that register more opaque types.
    features = {feature for feature, sample in GRAMMAR_PROBES.items() if defined(sample)}
    assert features >= DEFAULT_GRAMMAR
    assert all(map(torch._C._is_opaque_type_registered, features - DEFAULT_GRAMMAR))


def test_builtin_schemas():
    texts = [str(schema) for schema in torch._C._jit_get_all_schemas()]
    assert len(texts) > 4000
    assert [text for text in texts if str(parse_printed(text)) != text] == []
    assert [text for text in texts if unordered(ours(text)) != unordered(defined(text))] == []


def test_builtin_arguments():
    for real in torch._C._jit_get_all_schemas():
        schema = parse_printed(str(real))
        namespace, _, name = real.name.partition("::")
        assert schema.name == OperatorName(namespace, name, real.overload_name)
        assert schema.is_mutable == real.is_mutable
        for argument, expected in zip(schema.arguments, real.arguments, strict=True):
            default = list(argument.default) if isinstance(argument.default, tuple) else argument.default
            assert (argument.has_default, default) == (expected.has_default_value(), expected.default_value)
            assert (argument.keyword_only, argument.is_out) == (expected.kwarg_only, expected.is_out)
            assert argument.size == expected.N


def test_generated_schemas():
    real = {text: defined(text) for text in generator.schemas(seed=0, count=6000)}
    printed = list(filter(None, real.values()))
    assert 2000 < len(printed) < 4000
    assert [text for text in real if unordered(ours(text)) != unordered(real[text])] == []
    assert [text for text in printed if str(parse_printed(text)) != text] == []


def test_every_dtype_as_a_default():
    names = [name for name, value in vars(torch).items() if isinstance(value, torch.dtype)]
    texts = [f"f(ScalarType? x={name}) -> ()" for name in names]
    assert len(texts) > 50
    assert list(map(ours, texts)) == list(map(defined, texts))


@pytest.mark.parametrize("name", ["Queue", "my.module.Queue"])
def test_opaque_types(name):
    text = f"f({name}(a!)[] x) -> {name}?"
    assert (ours(text), defined(text)) == (None, None)
    torch._C._register_opaque_type(name)
    try:
        assert ours(text) == defined(text) == "f(PyObject(a!)[] x) -> PyObject?"
    finally:
        torch._C._unregister_opaque_type(name)


def test_backward_compatibility():
    verdicts = []
    for old, new in generator.pairs(seed=0, count=4000):
        if ours(old) and ours(new):
            compatible = False
            with suppress(IndexError):  # PyTorch runs off the end if an out argument is gone.
                compatible = torch._C.parse_schema(new).is_backward_compatible_with(
                    torch._C.parse_schema(old)
                )
            assert (breaking_change(parse_schema(old), parse_schema(new)) is None) == compatible, (old, new)
            verdicts.append(compatible)
    assert min(verdicts.count(True), verdicts.count(False)) > 500
