import pytest

from opreg.model.conditions import can_hold
from opreg.model.declarations import DefDecl, ImplDecl, LibraryDecl
from tests.readers.cpp.check import check, declarations


@pytest.mark.parametrize(
    ("handlers", "line"),
    [
        ("catch (...) {}", 3),
        ("catch (const c10::Error& e) { LOG(INFO) << e.what(); }", 3),
        ("catch (std::bad_alloc&) { throw; }\ncatch (std::exception const&) { if (strict) throw; }", 4),
        ("catch (const std::runtime_error&) {}", None),
        ("catch (const c10::Error&) { log(); throw; } catch (...) {}", None),
        ("catch (...) { std::abort(); }", None),
        ('catch (...) { TORCH_CHECK(false, "no"); }', None),
    ],
)
def test_a_refusal_is_caught_by_the_first_handler_that_takes_it_and_goes_on(handlers, line):
    source = f"""void fill(torch::Library& m) {{ m.def("inner()"); }}
        TORCH_LIBRARY(a, m) {{ try {{ m.def("f()"); fill(m); }}
        {handlers} m.def("after()"); }}"""
    found = [each.caught_at and each.caught_at.line for each in declarations(source, DefDecl)]
    assert found == [line, line, None]


def test_a_library_that_is_made_in_a_try():
    source = "void f() { try { static auto m = MAKE_TORCH_LIBRARY(a); } catch (...) {} }"
    (library,) = declarations(source, LibraryDecl)
    assert library.caught_at.column == source.index("catch") + 1


def test_a_handler_runs_in_place_of_the_body_and_of_the_other_handlers():
    source = """TORCH_LIBRARY_IMPL(a, CPU, m) {
        try { m.impl("f", f); } catch (c10::Error&) { m.impl("f", g); } catch (...) { m.impl("f", h); } }"""
    body, first, second = (each.condition for each in declarations(source, ImplDecl))
    assert all(map(can_hold, (body, first, second)))
    assert not (can_hold(body, first) or can_hold(body, second) or can_hold(first, second))


def test_a_counted_loop():
    check(
        """constexpr int kLast = 3;
        TORCH_LIBRARY(a, m) { for (int n = 2; n <= kLast; n++) m.def(c10::str("pack", n, "()").c_str()); }""",
        "def a pack2()",
        "def a pack3()",
    )


def test_a_loop_of_unknown_length_guards_what_does_not_depend_on_it():
    check('TORCH_LIBRARY(a, m) { while (again()) { m.def("f()"); } }', "def a f() [while (again())]")


def test_a_loop_variable_hides_a_constant_of_its_name():
    check(
        'const char* const s = "f()";\nTORCH_LIBRARY(a, m) { for (auto s : all()) m.def(s); }',
        "not read ops.cpp:2 in a",
    )


def test_a_library_macro_that_defines_its_own_functions():
    source = """
        #define BLOCK_(ns, m, id) \\
          static void C10_CONCATENATE(TORCH_LIBRARY_body_, id)(torch::Library&); \\
          namespace { void C10_CONCATENATE(quiet_, id)(torch::Library& l) { \\
            Quiet guard; C10_CONCATENATE(TORCH_LIBRARY_body_, id)(l); } } \\
          static torch::detail::TorchLibraryInit C10_CONCATENATE(init_, id)(torch::Library::FRAGMENT, \\
              &C10_CONCATENATE(quiet_, id), #ns, std::nullopt, __FILE__, __LINE__); \\
          void C10_CONCATENATE(TORCH_LIBRARY_body_, id)(torch::Library& m)
        #define BLOCK(ns, m) BLOCK_(ns, m, __LINE__)
        BLOCK(a, m) { m.def("f()"); }
        BLOCK(b, ops) { ops.def("g()"); }"""
    check(source, "def a f()", "def b g()")


def test_an_expanding_macro_from_a_generated_header():
    source = '#include "generated.h"\nSTABLE_TORCH_LIBRARY_IMPL_EXPAND(NAME, CUDA, m) { m.impl("f", f); }'
    check(source, "impl a f CUDA", defines={"NAME": "a"})
