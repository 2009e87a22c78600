"""What is not read says which operators it can affect, and what it can add."""

import pytest

from opreg.model.declarations import DefDecl
from tests.readers.cpp.check import declarations, read


def reaches(source):
    return [(u.namespace, u.operator, u.pattern, " ".join(u.supplies)) for u in read(source).not_read]


@pytest.mark.parametrize(
    ("statement", "operator", "pattern", "supplies"),
    [
        ("m.def(schema());", None, None, "defs"),
        ("m.def(schema(), &f);", None, None, "defs kernels tags"),
        ('m.def("f.out()", {newest_tag()});', "a::f.out", None, "tags"),
        ('m.def("f()", tags());', "a::f", None, "tags"),
        ('std::vector<at::Tag> t; t.push_back(x); m.def("f()", t);', "a::f", None, "tags"),
        ('m.def("f()", adapt(&f));', "a::f", None, "kernels tags"),
        ('m.def("f", &unknown);', "a::f", None, "defs kernels tags"),
        ('m.impl("a::f", key(), &f);', "a::f", None, "kernels"),
        ('m.impl(("step_" + kind() + "_fwd").c_str(), &f);', None, "step_*_fwd", "kernels"),
        ('m.impl(c10::str("step_", kind(), ".out").c_str(), &f);', None, "step_*", "kernels"),
        ('m.impl(fast ? "f" : "g" + x, &f);', None, None, "kernels"),
        ('m.def("step" ARGUMENTS "Tensor y) -> ()");', None, "step*", "defs"),
        ('m.def("step_@KIND@(Tensor x) -> ()");', None, "step_*", "defs"),
        ('m.def("step(${arguments}) -> ()");', "a::step", None, "defs"),
        ('while (next(name)) { m.impl(("to_" + name).c_str(), f); }', None, "to_*", "kernels"),
        ("fill(m);", None, None, "defs kernels tags"),
    ],
)
def test_a_statement(statement, operator, pattern, supplies):
    source = f"std::vector<at::Tag> tags();\nTORCH_LIBRARY(a, m) {{ {statement} }}"
    assert reaches(source) == [("a", operator, pattern, supplies)]


@pytest.mark.parametrize(
    ("source", "namespace", "supplies"),
    [
        ("TORCH_LIBRARY_IMPL(a, CPU, m) { fill(m); }", "a", "kernels"),
        ("TORCH_LIBRARY_IMPL(a, DEVICE_KEY, m) {}", "a", "kernels"),
        ('torch::jit::RegisterOperators r({Operator("a::f() -> ()", f), Operator("a::g", g)});', "a", "defs"),
        ("static auto h = c10::Dispatcher::singleton().registerImpl(name, key, kernel);", None, "kernels"),
        ("void f() { auto& d = dispatcher(); keep(d.registerDef(schema, {})); }", None, "defs tags"),
        ('void f() { aoti_torch_library_init_impl("a", "CPU", "", 1, &library); }', None, "kernels"),
    ],
)
def test_other_ways_to_register(source, namespace, supplies):
    assert reaches(source) == [(namespace, None, None, supplies)]


def test_unknown_tags_hide_no_kernel():
    (found,) = declarations('void f();\nTORCH_LIBRARY(a, m) { m.def("f", &f, tags()); }', DefDecl)
    assert found.impl.kernel.signature == "() -> ()"


def test_a_tag_macro_with_a_default():
    source = """#ifndef TAG
        #if NEW
        #define TAG at::Tag::pointwise
        #else
        #define TAG
        #endif
        #endif
        TORCH_LIBRARY(a, m) { m.def("f()", {TAG}); }"""
    assert reaches(source) == []
    assert {found.tags for found in declarations(source, DefDecl)} == {(), ("pointwise",)}


def test_a_template_reaches_what_its_statements_name():
    source = """#define ON_GPU(name, f) m.impl(name, torch::kCUDA, f)
        {# it's {{ not }} code #}
        {% for kind in kinds %}
        TORCH_LIBRARY_FRAGMENT(a, m) {
          m.def("step_{{ "x" if kind else "y" }}_fwd(Tensor x"
                {%- if weighted %} ", Tensor w" {% endif %} ") -> ()");
          m.def("scan{% if fast %}_fast{% else %}_slow{% endif %}(Tensor x) -> ()");
          ON_GPU("fixed", fixed_{{ kind }});
        }
        TORCH_LIBRARY_FRAGMENT(b, m) { {{ more_defs(kind) }} }
        TORCH_LIBRARY_IMPL({{ namespace }}, CPU, m) { m.impl("g", g); }
        {% endfor %}"""
    assert read(source).declarations == ()
    assert reaches(source) == [
        ("a", None, "step_*_fwd", "defs"),
        ("a", None, "scan*", "defs"),
        ("a", "a::fixed", None, "kernels"),
        ("b", None, None, "defs kernels tags"),
        (None, None, "g", "kernels"),
    ]


def test_a_template_whose_braces_do_not_pair_reaches_its_whole_namespace():
    source = """TORCH_LIBRARY(a, m) {
        if (x) { {% if y %} f(); } {% else %} g(); } {% endif %}
        m.def("f()");
        }"""
    assert reaches(source) == [("a", None, None, "defs kernels tags")]


@pytest.mark.parametrize(
    ("statement", "is_listed"),
    [
        ("register_op(scale);", True),
        ('add("scale(Tensor x) -> Tensor");', True),
        ("registerTypes();", False),
        ("register_handler(scale);", False),
        ('printf("loading");', False),
    ],
)
def test_a_macro_in_lower_case_that_is_not_defined(statement, is_listed):
    source = f"void register_handler(int); TORCH_LIBRARY(a, m) {{ {statement} }}"
    assert [each.namespace for each in read(source).not_read] == ["a"] * is_listed


@pytest.mark.parametrize(
    "source",
    [
        'void fill(torch::Library& m) { m.def("f() -> int"); }',
        'struct Ops { static void fill(torch::Library* m) { m->def("f() -> int"); } };',
        'static Hook hook([](torch::Library& m) { m.def("f() -> int"); });',
    ],
)
def test_code_that_takes_a_library_and_is_never_given_one(source):
    (place,) = read(source).not_read
    assert (place.namespace, place.pattern, place.supplies) == (None, "f", ("defs", "tags"))


def test_an_uncalled_function_that_only_passes_its_library_on_hides_nothing():
    source = """
    void fill(torch::Library& m) { m.def("f() -> int"); }
    void quietly(torch::Library& m) { fill(m); }
    TORCH_LIBRARY(a, m) { fill(m); }
    """
    assert read(source).not_read == ()
