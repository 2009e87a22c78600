"""Costly code is read quickly, or given up with the budget named."""

import gc

import pytest

from opreg.readers.cpp.bodies import state
from opreg.readers.cpp.bodies.functions import MAX_CALL_DEPTH
from opreg.readers.cpp.translation_unit import TranslationUnit
from tests.readers.cpp.bodies.check import read
from tests.readers.cpp.bodies.idioms import HELPERS
from tests.readers.python.bodies.check import brief


def calls_in_a_row(count, body="g{0}(p);"):
    rows = (f"void g{n + 1}(float* p) {{ {body.format(n)} }}" for n in range(count))
    return "void g0(float* p) { *p = 0; }\n" + "\n".join(rows)


def test_a_call_tree_that_doubles_is_read_once_for_each_function(tmp_path):
    [body] = read(tmp_path, ["g25(a.data_ptr<float>());"], calls_in_a_row(25, "g{0}(p); g{0}(p + 1);"))
    assert (brief(body), body.exceeded) == ("a!", None)


def test_an_argument_escapes_below_the_deepest_call(tmp_path):
    depth = MAX_CALL_DEPTH + 5
    [body] = read(tmp_path, [f"g{depth}(a.data_ptr<float>());"], calls_in_a_row(depth))
    assert brief(body) == "a^"
    assert f"{MAX_CALL_DEPTH} deep" in body.effect_on(0).chain.steps[-1].message


def test_a_launch_that_a_macro_repeats_still_shows_its_one_write(tmp_path):
    helpers = """template <int N> void k(float* p, float* q) { *p = 0; if constexpr (N == 250) *q = 0; }
    #define CASE(N) case N: k<N>(a.data_ptr<float>(), b.data_ptr<float>()); break;\n"""
    cases = [" ".join(f"CASE({n})" for n in range(count)) for count in (250, 300)]
    bodies = read(tmp_path, [f"switch (n) {{ {each} }}" for each in cases], helpers)
    assert [brief(each) for each in bodies] == ["a!", "a! b!"]


def test_a_write_before_the_budget_ends_stands_and_the_rest_is_unknown(tmp_path, monkeypatch):
    monkeypatch.setattr(state, "MAX_STEPS", 2000)
    costly, next_one = read(tmp_path, ["a.zero_();" + "b.sum();" * 1000, "b.zero_();"])
    assert costly.exceeded == "2,000 steps"
    assert [each.verdict for each in costly.arguments] == ["written", "unknown", "unknown", "unknown"]
    assert (brief(next_one), next_one.exceeded) == ("b!", None)


@pytest.mark.parametrize("brackets", ["()", "{}"])
def test_deep_nesting_is_given_up(tmp_path, brackets):
    [body] = read(tmp_path, [f"{brackets[0] * 3000}a.zero_(){brackets[1] * 3000};"])
    assert "nested" in body.exceeded
    assert body.effect_on(0).verdict == "unknown"


def test_nested_switches_do_not_take_the_whole_budget(tmp_path):
    switches = "".join(f"BOOL_SWITCH(p.size == g({n}), S{n}, [&] {{ " for n in range(12))
    launch = "p.size++; if (S0 && S0 == 0) p.in[0] = 0; use(p);" + " });" * 12
    source = f"Params p{{A, B, n}}; {switches}{launch} o->zero_();"
    [body] = read(tmp_path, [source], HELPERS)
    assert (brief(body), body.exceeded) == ("a^ b! o!", None)


def test_a_template_that_mentions_itself_has_no_known_value(tmp_path):
    helpers = "template <class T> struct Depth { static constexpr int value = Depth<Inner<T>>::value + 1; };"
    [body] = read(tmp_path, ["if (Depth<float>::value == 2) a.zero_();"], helpers)
    assert (brief(body), body.exceeded) == ("a?", None)


def test_a_long_table_is_unknown_unless_it_holds_functions(tmp_path):
    helpers = f"""struct Row {{ int writes; }};
    constexpr Row rows[] = {{ {"{0}, " * 1000} }};
    void wipe(float* p) {{ *p = 0; }}
    using Wipe = void (*)(float*);
    const Wipe wipers[] = {{ {"wipe, " * 1000} }};"""
    bodies = read(tmp_path, ["if (rows[0].writes) a.zero_();", "wipers[7](a.data_ptr<float>());"], helpers)
    assert [brief(each) for each in bodies] == ["a?", "a!"]


def test_a_reading_leaves_no_translation_unit_behind(tmp_path):
    """Tokens are hidden from the garbage collector, so a cycle through one would keep the whole unit."""

    def units():
        while gc.collect():
            pass
        return sum(type(each) is TranslationUnit for each in gc.get_objects())

    before = units()
    read(tmp_path, ["#ifdef FAST\nBOOL_SWITCH(flag, S, [&] { split<S>(A); });\n#endif"], HELPERS)
    assert units() <= before
