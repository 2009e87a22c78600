"""Compiles and runs C++ kernels, and compares what they really change and return with what was read."""

import random
import re

import pytest
import torch

from tests.oracle.compiler import Compiler
from tests.oracle.test_python_bodies import observed, with_verdict
from tests.readers.cpp.bodies.check import read, source_of
from tests.readers.cpp.bodies.idioms import HELPERS, IDIOMS

START = """at::Tensor x = a.clone(), y = b.clone(), own = a.clone();
float *p = own.data_ptr<float>(), *q = p; Params s{p, q, 1}; bool late = false; TORCH_CHECK(n >= 0);"""
TESTS = ("flag", "!flag", "n == 0", "n == 1", "n > 0", "o.has_value()", "!o", "flag && n == 2", "late")
TENSORS = ("a", "b", "x", "y", "x", "y", "ts[0]", "same(x)", "y.detach()", "o.value_or(own)", "($C ? x : b)")
POINTERS = ("A", "B", "p", "q", "p", "q", "s.in", "s.out", "shifted(p, 0)", "&first(q)", "($C ? p : q)")
STATEMENTS = (
    *("x = $T;", "y = $T;", "p = $P;", "q = $P;", "s.out = $P;", "fill_in(s, $P, $P);", "point(p, $P);"),
    *("point_at(&q, $P);", "std::swap(p, q);", "late = true;", "late = !late;", "run(bump, $P);"),
    *("bump($P);", "look($P);", "BUMP($P);", "$T.add_(1);", "$T.sum();", "bump(s.out);", "split<true>($P);"),
    *("nth<1>($P, $P);", "scale($T, $C);", "maybe($C ? $P : nullptr);", "[&] { bump($P); }();"),
)
BLOCKS = (
    "if ($C) { $B }",
    "if ($C) { $B } else { $B }",
    "for (int i = 0; i < n; i++) { $B }",
    "if ($C) return $T;",
)


def generated(rng, form, depth):
    def part(match):
        choices = {"T": TENSORS, "P": POINTERS, "C": TESTS}.get(match[1])
        return generated(rng, rng.choice(choices), depth) if choices else block(rng, depth + 1)

    return re.sub(r"\$(.)", part, form)


def block(rng, depth=0):
    count = rng.randint(1, 3) if depth else rng.randint(3, 7)
    forms = (rng.choice(BLOCKS if rng.random() < 0.25 and depth < 2 else STATEMENTS) for _ in range(count))
    return " ".join(generated(rng, each, depth) for each in forms)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """By source: the body that was read, and the arguments that are really changed and returned."""
    rng = random.Random(0)
    sources = [*IDIOMS, *(f"{START}\n{block(rng)}" for _ in range(200))]
    bodies = read(tmp_path_factory.mktemp("read"), sources, HELPERS, "compiled")
    library = Compiler(tmp_path_factory.mktemp("built")).library(source_of(sources, HELPERS, "compiled"))
    torch.ops.load_library(library)
    operators = (getattr(torch.ops.compiled, f"f{number}") for number in range(len(sources)))
    return {s: (body, *observed(op)) for s, body, op in zip(sources, bodies, operators, strict=True)}


def test_each_idiom_writes_and_returns_just_what_is_reported(compared):
    for source in IDIOMS:
        body, changed, returned = compared[source]
        assert with_verdict(body, "written") == changed - with_verdict(body, "escapes"), source
        assert {each.index for each in body.returned} == returned, source


def test_random_kernels(compared):
    real = found = 0
    for source in compared.keys() - IDIOMS.keys():
        body, changed, returned = compared[source]
        certain = {e.index for e in body.arguments if e.verdict == "written" and not e.chain.assumptions}
        assert certain <= changed, source
        assert not with_verdict(body, "read") & changed, source
        assert {each.index for each in body.returned if not each.chain.assumptions} <= returned, source
        real, found = real + len(changed), found + len(changed & with_verdict(body, "written"))
    assert found >= 0.95 * real > 0
