"""Kernels with random tokens dropped, repeated and exchanged are read with no fault."""

import random
import re

from tests.readers.cpp.bodies.check import read
from tests.readers.cpp.bodies.idioms import HELPERS
from tests.readers.cpp.bodies.test_idioms import ALL, DEVICE_HELPERS

_TOKEN = re.compile(r'"[^"\n]*"|\w+|<<<|>>>|::|->|\.\.\.|\S')
SOURCES = [_TOKEN.findall(each) for each in ALL if "#" not in each]
WORDS = sorted({word for tokens in SOURCES for word in tokens} - set("{}"))


def damaged(rng, tokens):
    """Braces stay, so that each function still ends where it did."""
    result = []
    for token in tokens:
        is_hit = token not in "{}" and rng.random() < 0.06
        result += (
            rng.choice([[], [token] * 2, [rng.choice(WORDS)], [token, rng.choice(WORDS)]])
            if is_hit
            else [token]
        )
    return " ".join(result)


def damaged_helper(rng, line):
    head, brace, body = line.partition(") {")
    return line if "\\" in line or not body else head + brace + damaged(rng, _TOKEN.findall(body))


def test_damaged_kernels(tmp_path, fuzz_rounds):
    for seed in range(fuzz_rounds(2)):
        rng = random.Random(seed)
        sources = [" ".join(damaged(rng, each) for each in rng.sample(SOURCES, 3)) for _ in range(150)]
        lines = (HELPERS + DEVICE_HELPERS).splitlines()
        helpers = "\n".join(damaged_helper(rng, line) if seed % 2 else line for line in lines)
        bodies = read(tmp_path, sources, helpers)
        assert all(body.definition and len(body.arguments) == 4 and not body.exceeded for body in bodies)
        assert {each.verdict for body in bodies for each in body.arguments} == {"written", "escapes", "read"}
