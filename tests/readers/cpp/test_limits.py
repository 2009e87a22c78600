import random
from pathlib import Path

import pytest

from tests.readers.cpp.check import read_project

SAMPLE = Path(__file__).parents[2] / "oracle" / "extension"
FRAGMENTS = [*"(){}[]<>,;\"'#\\\n&=:.", "##", "::", "/*", "//", 'R"(', "\n#if A\n", "\n#else\n", "\n#endif\n"]
FRAGMENTS += ["\n#define m ", "if", "for", "do", "using ", "namespace ", "template", "return ", " m ", "\0"]


def block(body):
    return f"\nTORCH_LIBRARY(a, m) {{\n{body}\n}}"


def doubling(first, step, count):
    return "\n".join([first, *(step.format(n + 1, n) for n in range(count))])


HOSTILE = {
    "doubling macros": doubling("#define M0 x", "#define M{0} M{1} M{1}", 60) + block("m.def(M60);"),
    "doubling pastes": "#define P(x) x##x\n#define D(x) P(x)" + block(f"m.def({'D(' * 60}x{')' * 60});"),
    "nested calls": "#define F(x) x" + block(f"m.def({'F(' * 5000}x{')' * 5000});"),
    "nested #if": "#if A\n" * 5000 + block(""),
    "long test": "#if " + "A+" * 300_000 + "1" + block(""),
    "long macro": "#define X " + "1," * 300_000 + block("m.def(X);"),
    "many arms": "#if A\n" + "#elif B\n" * 5000 + block(""),
    "many forms": block("m.def(" + "".join(f'\n#if A{n}\n"x"\n#endif\n' for n in range(40)) + ");"),
    "nested braces": block("{" * 5000 + 'm.def("f()");' + "}" * 5000),
    "nested ifs": block("if (a) " * 5000 + 'm.def("f()");'),
    "recursive helper": "void f(torch::Library& m) { f(m); }" + block("f(m);"),
    "open templates": "x = RegisterOperators " + "a<" * 20_000 + ";",
    "many declarations": "a;" * 200_000 + block(""),
    "self-inclusion": block('#include "ops.cpp"'),
    "doubling texts": block(doubling('auto s0 = "x";', "auto s{0} = s{1} + s{1};", 40) + "m.def(s40);"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_past_a_limit_the_code_is_reported_as_not_read(name):
    assert read_project(HOSTILE[name])["ops.cpp"].not_read


def test_doubling_includes():
    project = {f"{n}.h": f'#include "{n + 1}.h"\n' * 2 for n in range(40)}
    readings = read_project(project | {"ops.cpp": '#include "0.h"' + block("")})
    assert "steps" in readings["ops.cpp"].not_read[0].reason


def damaged(text, rng):
    for _ in range(rng.randint(1, 12)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", *FRAGMENTS]) + text[at + rng.choice((0, 0, 1, 5, 30)) :]
    return text


def test_damaged_sources_are_read_and_reported_within_the_file(fuzz_rounds):
    for seed in range(fuzz_rounds(60)):
        read_damaged(seed)


def read_damaged(seed):
    rng = random.Random(seed)
    project = {name: (SAMPLE / name).read_text() for name in ("ops.cpp", "registration.h", "packs.inc")}
    victim = rng.choice(["ops.cpp", "ops.cpp", "registration.h"])
    project[victim] = damaged(project[victim], rng)
    for path, reading in read_project(project).items():
        places = [found.origin.location for found in reading.declarations]
        places += (unread.location for unread in reading.not_read)
        assert all(at.path == path and 1 <= at.line <= project[path].count("\n") + 1 for at in places), seed
