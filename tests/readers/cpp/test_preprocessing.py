import pytest

from opreg.index.provider import Provider
from opreg.model.conditions import Atom, Comparison, Not, can_hold, can_hold_as_configured
from opreg.model.declarations import DefDecl
from opreg.readers import cpp
from tests.readers.cpp.check import check, declarations
from tests.readers.memory_project import index_of


def conditions(*tests, before="", defines=None):
    body = "".join(f'\n{test}\nm.def("f()");\n#endif\n' for test in tests)
    return [d.condition for d in declarations(f"{before}\nTORCH_LIBRARY(a, m) {{{body}}}", DefDecl, defines)]


@pytest.mark.parametrize(
    ("macros", "call", "text"),
    [
        ("#define S(x) #x", 'S( a  +b "c\\n" )', 'a +b "c\\n"'),
        ("#define S(x) #x\n#define X(x) S(x)\n#define N 4", "S(N) X(N)", "N4"),
        ("#define J(a, b, c) C10_STRINGIZE(a ## b ## c)", "J(x, , z) J(, , y)", "xzy"),
        ("#define V(a, ...) #__VA_ARGS__", "V(x, y, z) V(x)", "y, z"),
        ("#define V(a, rest...) a rest", 'V("x", "y")', "xy"),
        ('#define V(a, ...) a __VA_OPT__("+") __VA_ARGS__', 'V("x") V("y", "z")', "xy+z"),
        ("#define S(...) #__VA_ARGS__\n#define V(a, ...) S(a, ##__VA_ARGS__)", "V(x) V(y, z)", "xy, z"),
        ("#define A B\n#define B A x", "C10_STRINGIZE(A)", "A x"),
        ("#define F(x) #x\n#define G F", "G(y)", "y"),
        ('#define N "old"\n#undef N\n#define N \\\n "new" // comment', "N", "new"),
    ],
)
def test_expansion(macros, call, text):
    check(f"{macros}\nTORCH_LIBRARY(a, m) {{ m.def({call}); }}", f"def a {text}")


@pytest.mark.parametrize(
    ("one", "other", "together"),
    [
        ("#ifdef A", "#if !defined A", False),
        ("#if A", "#ifndef A", False),
        ("#if A < B", "#if A >= B", False),
        ("#if (V) > 3", "#if 4 > V", False),
        ("#if V == 1", "#if V == 2", False),
        ("#if V >= 12", "#if V < 11", False),
        ("#if V == 3", "#if V < 2", False),
        ("#if V >= 11", "#if V < 12", True),
        ("#if defined(A) || defined(B)", "#ifndef A", True),
        ("#if __has_include(<a.h>)", "#if !__has_include(<a.h>)", False),
    ],
)
def test_which_arms_exclude_each_other(one, other, together):
    assert can_hold(*conditions(one, other)) == together


def test_atoms_have_canonical_names_and_settings():
    (rocm,), (old,) = conditions("#ifdef ROCM", "#if V<12", defines={"ROCM": None, "V": "11"})
    assert (rocm.formula, old.formula) == (
        Atom("macro", "defined(ROCM)", False),
        Not(Atom("macro", "V >= 12", False, Comparison("V", ">=", 12))),
    )


def test_the_files_own_macros_give_constants():
    never, always, less = conditions("#if 0", "#ifdef N", "#if N << 1 < 4", before="#define N 2")
    assert (can_hold(never), always, can_hold(less)) == (False, (), False)


def test_a_macro_defined_in_an_arm_carries_its_condition():
    (gpu,) = conditions(
        "#ifdef GPU", before="#ifdef CUDA\n#define GPU\n#endif", defines={"GPU": None, "CUDA": None}
    )
    assert can_hold(gpu) and not can_hold_as_configured(gpu)


def test_a_macro_that_differs_between_arms():
    check(
        "#ifdef R\n#define K HIP\n#else\n#define K CUDA\n#endif\n"
        'TORCH_LIBRARY_IMPL(a, K, m) { m.impl("f", f); }',
        "impl a f HIP [#ifdef R]",
        "impl a f CUDA [#else of #ifdef R]",
    )


@pytest.mark.parametrize(
    "source",
    [
        'TORCH_LIBRARY(a, m) { m.def(\n#if A\n"f()"\n#else\n"g()"\n#endif\n); }',
        'TORCH_LIBRARY(a, m) { m.def(\n#if A\n"f()");\n#else\n"g()");\n#endif\n}',
        '#if A\nTORCH_LIBRARY(a, m) { m.def("f()");\n#else\nTORCH_LIBRARY(a, m) { m.def("g()");\n#endif\n}',
        '#if A\nTORCH_LIBRARY(a, m) { m.def("f()"); }\n#else\nTORCH_LIBRARY(a, m) { m.def("g()"); }\n#endif',
        '#if A\n#define S "f()"\n#else\n#define S "g()"\n#endif\nTORCH_LIBRARY(a, m) { m.def(S); }',
    ],
)
def test_alternatives(source):
    first, second = declarations(source, DefDecl)
    assert (first.schema, second.schema) == ("f()", "g()")
    assert can_hold(first.condition) and can_hold(second.condition)
    assert not can_hold(first.condition, second.condition)


def test_arms_that_share_one_body():
    source = '#if A\nTORCH_LIBRARY(a, m)\n#else\nTORCH_LIBRARY(b, m)\n#endif\n{ m.def("f()"); }'
    check(source, "def a f() [#if A]", "def b f() [#else of #if A]")


def test_unbalanced_arms_do_not_hide_later_blocks():
    source = "void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n} }\n#if 0\ndon't {\n#endif\n"
    check(source + 'TORCH_LIBRARY(a, m) { m.def("f()"); }', "def a f()")


KERNEL = "#define KERNEL_FOR(k, n) TORCH_LIBRARY_IMPL(a, k, m) { m.impl(n, f); }\n"


@pytest.mark.parametrize("include", ['#include "../lib/reg.h"', "#include <lib/reg.h>", ""])
def test_a_file_without_a_seed_registers_through_a_header(include):
    header = f"#ifndef REG_H\n#define REG_H\n{KERNEL}#define ON_CPU(n) KERNEL_FOR(CPU, n)\n#endif\n"
    project = {"lib/reg.h": header, "src/f.cu": f'{include}\nON_CPU("f")\nON_CPU("g");'}
    check(project, "impl a f CPU", "impl a g CPU")


def test_the_nearest_header_of_a_name_is_included():
    project = {f"{name}/include/ns.h": f"#define NS {name}" for name in ("one", "two")}
    check(
        project | {"two/src/a.cpp": '#include "ns.h"\nTORCH_LIBRARY(NS, m) { m.def("f()"); }'}, "def two f()"
    )


def test_autocast_macros():
    check(
        "#define MINE(...) KERNEL(c10::DeviceType::XLA, __VA_ARGS__)\n"
        "TORCH_LIBRARY_IMPL(aten, AutocastXLA, m) { MINE(mm, fp32) KERNEL_XPU(pow, Scalar, fp32) }",
        "impl aten aten::mm AutocastXLA",
        "impl aten aten::pow.Scalar AutocastXLA",
    )


def test_include_paths_come_before_the_nearest_file():
    headers = {f"{folder}/name.h": f'#define NAME "{folder[-1]}()"' for folder in ("src/a", "lib/b", "lib/c")}
    provider = Provider(
        index_of({"src/ops.cpp": "#include <name.h>\nTORCH_LIBRARY(a, m) { m.def(NAME); }", **headers})
    )
    for paths, schema in (([], "a()"), (["other", "lib/c", "lib/b"], "c()"), (["lib/b"], "b()")):
        assert cpp.read("src/ops.cpp", provider, {}, paths).reading.declarations[-1].schema == schema
