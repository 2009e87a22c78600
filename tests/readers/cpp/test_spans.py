import pytest

from opreg.model.declarations import DefDecl, ImplDecl
from opreg.source.literals import span_of
from tests.readers.cpp.check import declarations

SCHEMAS = {
    "plain": ("", '"shift(Tensor x, int steps) -> Tensor"'),
    "adjacent": ("", '"shift(Tensor x, "\n  /* more */ "int steps)" " -> Tensor"'),
    "raw": ("", 'R"op(shift(Tensor x,\n\tint steps) -> Tensor)op"'),
    "escaped": ("", r'''u8"shift(Tensor x,\t\x20str s=\"é\", int steps) -> Tensor"'''),
    "spliced": ("", '"shift(Tensor x, \\\n  int steps) -> Tensor"'),
    "added": ('const std::string head = "shift(Tensor x, ";', 'head + "int steps) -> Tensor"'),
    "from a macro": ('#define ARGS "(Tensor x, int steps)"', '"shift" ARGS " -> Tensor"'),
    "stringized": ("#define TEXT(...) #__VA_ARGS__", "TEXT(shift(Tensor   x,\n  int steps) -> Tensor)"),
    "pasted": ('#define S(x) #x\n#define OP(a) S(a##_out) "(int steps) -> ()"', "OP(shift)"),
}


def written(text, location):
    assert location.line == location.end_line
    return text.split("\n")[location.line - 1][location.column - 1 : location.end_column - 1]


def read_def(before, schema):
    text = f"{before}\nTORCH_LIBRARY(acme, m) {{\n  m.def({schema});\n}}\n"
    (found,) = declarations(text, DefDecl)
    return text, found


@pytest.mark.parametrize("form", SCHEMAS)
def test_each_piece_of_a_schema_is_written_where_it_says(form):
    text, found = read_def(*SCHEMAS[form])
    for piece in found.pieces:
        assert written(text, piece.location) == found.schema[piece.offset : piece.end]
    for part in ("shift", "int steps"):
        start = found.schema.index(part)
        assert written(text, span_of(found.pieces, start, start + len(part))) == part


def test_a_piece_tells_whether_a_macro_holds_it():
    _, found = read_def(*SCHEMAS["pasted"])
    assert [(found.schema[p.offset : p.end], p.in_macro) for p in found.pieces] == [
        ("shift", False),
        ("_out", True),
        ("(int steps) -> ()", True),
    ]


def test_what_pytorch_or_the_build_adds_to_a_name_has_no_piece():
    text = 'TORCH_LIBRARY_IMPL(aten, AutocastCPU, m) { KERNEL_CPU(mm, fp32) m.impl(PREFIX "bmm", f); }'
    found = declarations(text, ImplDecl, {"PREFIX": '"aten::"'})
    pieces = [(p.offset, written(text, p.location)) for impl in found for p in impl.pieces]
    assert pieces == [(6, "mm"), (6, "bmm")]


def test_parameters_are_located_in_the_order_of_the_schema():
    text = """
    void f(c10::DispatchKeySet keys, const at::Tensor& x,
           Unknown<1, 2> y, int64_t steps = 1);
    TORCH_LIBRARY_IMPL(acme, CPU, m) { m.impl("f", &f); m.impl("g", [](at::Tensor z) {}); }
    """
    found = [
        [written(text, at) for at in impl.function.parameters_at] for impl in declarations(text, ImplDecl)
    ]
    assert found == [["const at::Tensor& x", "Unknown<1, 2> y", "int64_t steps"], ["at::Tensor z"]]
