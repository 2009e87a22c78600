import pytest

from opreg.diagnostics import Location
from opreg.model.declarations import DefDecl, ImplDecl, LibraryDecl
from tests.readers.cpp.check import check, declarations, read_project, summary


def block(body):
    return f"TORCH_LIBRARY(a, m) {{\n{body}\n}}"


@pytest.mark.parametrize(
    ("written", "key"),
    [
        ("torch::kCUDA", "CUDA"),
        ("at::DeviceType::XPU", "XPU"),
        ("c10::kAutograd", "Autograd"),
        ("c10::DispatchKey::DefaultBackend", "CompositeExplicitAutograd"),
        ("DispatchKey::CatchAll", None),
        ("DispatchKey::Cuda", "Cuda"),
    ],
)
def test_keys(written, key):
    check(
        block(f'm.impl("f", {written}, &f); m.impl("g", torch::dispatch({written}, g));'),
        f"impl a f {key}",
        f"impl a g {key}",
    )


@pytest.mark.parametrize(
    "body",
    [
        'm.def("f" /* ; */ "(\\x29");',
        'm.def(R"x(f())x");',
        'm.def("f\\\n()");',
        'const char* s = "f()"; m.def(s);',
        'std::string s("f"); m.def((s + "()").c_str());',
        'for (auto& s : std::vector<std::string>{"f()"}) m.def(s.c_str());',
        'std::map<K, V> t = {{"f()", 1}}; for (const auto& [s, n] : t) { m.def(s); }',
        'auto add = [&](const char* s) { m.def(s); }; add("f()");',
        'auto add = [](torch::Library& l) { l.def("f()"); }; add(m);',
        'auto& other = m; other.def("f()");',
        'do { m.def("f()"); } while (0);',
        "(void)m; TORCH_CHECK(1'000 > '\"'); m.def(\"f()\");",
        '// m.def("g()"); \\\n m.def("h()");\nm.def("f()");',
    ],
)
def test_ways_to_write_one_def(body):
    check(block(body), "def a f()")


@pytest.mark.parametrize(
    "statement",
    [
        "m.def(make_schema());",
        'm.def("unknown", &unknown);',
        'm.def("f_{{ kind }}()");',
        'm.impl("f", choose());',
        'm.impl("f", key, &f);',
        'std::string s = "f"; s += "()"; m.def(s.c_str());',
        "for (auto& s : names()) m.impl(s, f);",
        'for (int i = 0; i < count; ++i) m.impl("f" + std::to_string(i), f);',
        "fill(m);",
        "keep = &m;",
        "(void)fill(m);",
        "if (fill(m)) {}",
        "DEF_LOG_SOFTMAX(f);",
        "ADD_CHECKPOINT(f);",
        "UNKNOWN_MACRO(f);",
        '#include "generated.inc"',
    ],
)
def test_what_is_not_understood_is_reported_and_the_rest_is_read(statement):
    check(block(f'{statement}\nm.def("g()");'), "def a g()", "not read ops.cpp:2 in a")


@pytest.mark.parametrize(
    "source",
    [
        'ACME_TORCH_LIBRARY(a, m) { m.def("f()"); }',
        'TORCH_LIBRARY(a, m) { m.def("f()");',
        'TORCH_LIBRARY_IMPL(a, DEVICE_KEY, m) { m.impl("f", f); }',
        "extern torch::Library shared;",
        'struct H { H() : l(torch::Library::DEF, "a", {}, "", 1) { l.def("f()"); } torch::Library l; };',
        "torch::Library& get() { static auto l = MAKE_TORCH_LIBRARY(a); return l; }",
        'void t() { torch::Library l(torch::Library::DEF, "a", {}, "", 1); l.def("f()"); }',
        "static torch::RegisterOperators r;",
        'static auto r = c10::RegisterOperators(); void g() { r.op("a::f()", &f); }',
        'using Lib = torch::Library; static Lib l(Lib::DEF, "a", {}, "", 1);',
        'static auto l = MAKE_TORCH_LIBRARY(a); struct R { R() : x(l.def("f()")) { go(); } } r;',
    ],
)
def test_libraries_that_cannot_be_followed(source):
    assert [line[:18] for line in summary(source)] == ["not read ops.cpp:1"]


def test_a_computed_kernel_at_a_known_key():
    check(block('m.impl("f", torch::kCUDA, adapt(&f));'), "impl a f CUDA")


def test_a_schema_is_kept_when_its_kernel_or_tags_are_computed():
    check(block('m.def("f()", adapt(&f));'), "def a f()", "not read ops.cpp:2 in a")


@pytest.mark.parametrize("function", ["&fill", "local", '[](torch::Library& l) { l.impl("f", f); }'])
def test_a_library_initializer(function):
    source = f"""void fill(torch::Library& l) {{ l.impl("f", f); }}
        void lazily() {{
          auto local = [](torch::Library& l) -> void {{ l.impl("f", f); }};
          static const torch::detail::TorchLibraryInit init(
              torch::Library::IMPL, {function}, "a", c10::make_optional(c10::DispatchKey::XPU), "", 1);
        }}"""
    check(source, *(["impl a f XPU"] + ["not read ops.cpp:1 in None"] * (function != "&fill")))


def test_a_list_of_macro_calls_in_another_file():
    macro = '#define OP(n) TORCH_LIBRARY_FRAGMENT(a, m) { (void)m.def(#n "()"); }\n'
    check({"ops.cpp": f'{macro}#include "ops.def"', "ops.def": "OP(f)\nOP(g)"}, "def a f()", "def a g()")
    check(f'{macro}#include "generated.inc"\n#undef OP', "not read ops.cpp:2 in None")
    check(f"{macro}#include <vector>\nOP(f)", "def a f()")
    check(f"{macro}FOR_EACH_OP(OP)", "not read ops.cpp:2 in None")


def test_a_function_that_uses_a_library_which_a_later_one_creates():
    source = """static std::unique_ptr<torch::Library> l;
        void fill() { l->def("f()"); }
        void start() { l = std::make_unique<torch::Library>(torch::Library::DEF, "a", {}, "", 1); fill(); }"""
    check(source, "def a f()")


def test_jinja_template():
    check(block('{% if x %} m.def("f()"); {% endif %}'), "not read ops.cpp:2 in a")


def test_text_that_registers_nothing():
    check("""
        // TORCH_LIBRARY(a, m) { m.def("f()"); }
        const char* s = "TORCH_LIBRARY(a, m) {";
        #define NEVER_USED(m) TORCH_LIBRARY(a, m)
        using torch::RegisterOperators;
        EXECUTORCH_LIBRARY(a, "f.out", f_out);
        void declared(torch::Library& m);
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("f", &f); py::class_<B>(m, "B").def("g", &B::g); }
    """)


def test_library_objects():
    check(
        """
        static torch::Library one(torch::Library::IMPL, "a", c10::DispatchKey::XPU, __FILE__, __LINE__);
        void setup() { one.impl("f", f); }
        void shadowed(Other& one) { one.impl("no", f); }
        static auto two = [] { auto l = MAKE_TORCH_LIBRARY_IMPL(b, CPU); l.impl("g", g); return l; }();
        void later() {
          static auto p = std::make_unique<torch::Library>(torch::Library::DEF, "c", std::nullopt, "", 1);
          p->def("h()");
        }
        """,
        "impl a f XPU",
        "impl b g CPU",
        "def c h()",
        "not read ops.cpp:5 in None",
    )


def test_fallbacks_under_a_run_time_test():
    check(
        """TORCH_LIBRARY_IMPL(_, XPU, m) {
          if (on()) { m.fallback(torch::CppFunction::makeFallthrough()); return; }
          m.fallback(torch::CppFunction::makeFromBoxedFunction<&slow>());
        }""",
        "fallback XPU fallthrough [if (on())]",
        "fallback XPU boxed [no earlier return]",
    )


def test_custom_classes_and_legacy_operators():
    check(
        """static auto c = torch::class_<B>("a", "B").def("get", &B::get);
        static torch::RegisterOperators r("b::f(int n) -> int", &f);
        TORCH_LIBRARY(a, m) { m.class_<C<1, 2>>("C").def(torch::init<>()).def("get", &C::get); }""",
        "class a B",
        "def b b::f(int n) -> int",
        "class a C",
    )


def test_a_legacy_registry_with_its_type_written_out():
    check(
        'static c10::RegisterOperators r = c10::RegisterOperators().op("b::f() -> ()", f);',
        "def b b::f() -> ()",
    )


def test_objective_c():
    check(
        """#import <Metal/Metal.h>
        @interface Pool : NSObject { int n; }
        - (void)drain:(int)n;
        @end
        void f() { @autoreleasepool { [pool run:^{ g(); }]; } }
        TORCH_LIBRARY_IMPL(a, MPS, m) { m.impl("f", f); }""",
        "impl a f MPS",
    )


def test_tags_and_python_module():
    body = (
        'm.def("f()"); m.set_python_module("a.fakes"); m.def("g()", g, {at::Tag::core, at::Tag::view_copy});'
    )
    found = [(d.python_module, d.tags, bool(d.impl)) for d in declarations(block(body), DefDecl)]
    assert found == [(None, (), False), ("a.fakes", ("core", "view_copy"), True)]


def test_locations_count_characters():
    (impl,) = declarations(block('/* é */ m.impl("f",\n  torch::kCPU, f);'), ImplDecl)
    assert impl.origin.location == Location("ops.cpp", 2, 9, 3, 18)
    assert impl.pieces[0].location == Location("ops.cpp", 2, 17, 2, 18)
    assert impl.key_at == Location("ops.cpp", 3, 10, 3, 14)


def test_a_macros_entry_stands_at_its_call():
    (found,) = declarations("#define DEF(l, s) l.def(s)\n" + block('DEF(m, "f()");'), DefDecl)
    assert (found.origin.location, found.origin.source.line) == (Location("ops.cpp", 3, 1, 3, 14), 1)


def test_helpers_and_included_statements_belong_to_the_block():
    project = {
        "ops.cpp": '#include "more.h"\n' + block('acme::more(m, "f()");\n#include "list.inc"'),
        "more.h": "namespace acme { void more(torch::Library& m, const char* s); }",
        "more.cpp": "namespace acme {\nvoid more(torch::Library& l, const char* s) {\nl.def(s); } }",
        "list.inc": 'm.def("g()");',
    }
    origins = [
        (d.schema, str(d.origin.location), str(d.origin.source)) for d in declarations(project, DefDecl)
    ]
    assert origins == [("f()", "ops.cpp:3", "more.cpp:3"), ("g()", "ops.cpp:4", "list.inc:1")]


def test_a_block_in_a_header_is_reported_once():
    check({"a.h": block('m.def("f()");'), "a.cpp": '#include "a.h"\nTORCH_LIBRARY(b, m) {}'}, "def a f()")


def test_placeholder_namespace():
    source = "#define LIB(n) TORCH_LIBRARY(n, m)\nLIB(C10_CONCATENATE(TORCH_EXTENSION_NAME, _io)) {}"
    (library,) = declarations(source, LibraryDecl)
    assert (library.namespace, library.placeholder) == ("TORCH_EXTENSION_NAME_io", "TORCH_EXTENSION_NAME")
    (unread,) = read_project(source)["ops.cpp"].not_read
    assert 'files = ["ops.cpp"]\ndefines = { TORCH_EXTENSION_NAME = "_C" }' in unread.help
    (library,) = declarations(source, LibraryDecl, {"TORCH_EXTENSION_NAME": "_C"})
    assert (library.namespace, library.placeholder) == ("_C_io", None)


def test_comments():
    source = 'f("// opreg: no"); // opreg: ignore[a] why\n  /* opreg: ignore[b] */'
    comments = read_project(source)["ops.cpp"].comments
    assert [(c.text, c.location.line, c.location.column, c.own_line) for c in comments] == [
        ("opreg: ignore[a] why", 1, 23, False),
        ("opreg: ignore[b]", 2, 6, True),
    ]
