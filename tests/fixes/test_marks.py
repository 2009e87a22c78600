import pytest

RULE = "undeclared-mutation"
KERNEL = "void fill(at::Tensor& out, at::Tensor& more) { out.fill_(1); more.zero_(); }\n"
HEAD = "import torch\nfrom torch import Tensor\nfrom torch.library import Library, custom_op, infer_schema\n"
FILL = "def fill(x: Tensor, y: Tensor, z: Tensor) -> None:\n    x.fill_(1)\n    y.fill_(1)\n"
WRAPPER = f"""{HEAD}
lib = Library("acme", "FRAGMENT")

def register(name, function, mutates_args=None):
    lib.define(name + infer_schema(function, mutates_args=mutates_args or []))
    lib.impl(name, function, "CPU")
"""


def cpp(body, head=""):
    return {
        "ops.cpp": f'{KERNEL}{head}\nTORCH_LIBRARY(acme, m) {{\n{body}\nm.impl("f", c10::kCPU, &fill);\n}}\n'
    }


@pytest.mark.parametrize(
    "schema",
    [
        '"f(Tensor«→(a0!)» out, Tensor«→(a1!)» more) -> ()"',
        '"f(Tensor! out, "  // the result\n   "Tensor«→!» more) -> ()"',
        '"f(Tensor(a1!) out, Ten"\n "sor«→(aa1!)»"\n " more) -> ()"',
        'R"(f(Tensor! out,\n\tTensor«→!» more) -> ())"',
        'TORCH_SELECTIVE_SCHEMA("acme::f(Tensor! out,\\t\\\n Tensor«→!» more) -> ()")',
    ],
)
def test_in_a_cpp_string(check, schema):
    check(cpp(f"m.def({schema});"), rule=RULE)


def test_an_alias_becomes_a_write(check):
    check(cpp('m.def("f(Tensor! out, Tensor(b«→!») more) -> ()");'), rule=RULE, safe=False)


def test_a_macros_body_is_left_alone(check):
    head = '#define SCHEMA(name) #name "(Tensor! out, Tensor more) -> ()"'
    check(cpp("m.def(SCHEMA(f));", head), rule=RULE)


def test_a_macros_argument_is_edited_only_inside_quotes(check):
    head = '#define DEF(name, list) void name list; m.def(#name #list " -> ()")'
    check(cpp("DEF(f, (Tensor out, Tensor more));", head), rule=RULE)
    head = '#define DEF(name, list) m.def(#name list " -> ()")'
    check(cpp('DEF(f, "(Tensor! out, Tensor«→!» more)");', head), rule=RULE)


def test_a_constant_is_edited_only_when_asked(check):
    head = 'constexpr const char* kSchema = "f(Tensor! out, Tensor«→!» more) -> ()";'
    check(cpp("m.def(kSchema);", head), rule=RULE, safe=False)


def test_text_that_an_innocent_operator_shares_is_left_alone(check):
    code = f"""{HEAD}lib = Library("acme", "DEF")
for name in ("fill", "peek"):
    lib.define(name + "(Tensor x) -> ()")
lib.impl("fill", lambda x: x.fill_(1), "CPU")
lib.impl("peek", lambda x: None, "CPU")
"""
    check({"ops.py": code}, rule=RULE)


def test_text_is_edited_if_all_that_share_it_need_that(check):
    code = f"""{HEAD}lib = Library("acme", "DEF")
def fill(x):
    x.fill_(1)
for name in ("one", "two"):
    lib.define(name + "(Tensor«→(a0!)» x) -> ()")
    lib.impl(name, fill, "CPU")
"""
    check({"ops.py": code}, rule=RULE)


def test_a_constant_that_another_module_imports_is_left_alone(check):
    one = f"""{HEAD}lib = Library("acme", "DEF")
ARGUMENTS = "(Tensor x) -> ()"
lib.define("fill" + ARGUMENTS)
lib.impl("fill", lambda x: x.fill_(1), "CPU")
"""
    check(
        {"one.py": one, "two.py": 'from one import ARGUMENTS, lib\nlib.define("peek" + ARGUMENTS)\n'},
        rule=RULE,
    )


@pytest.mark.parametrize(
    "arguments",
    [
        'mutates_args=«()→("x", "y")»',
        'mutates_args=«[]→["x", "y"]»',
        'mutates_args=«{}→{"x", "y"}»',
        'mutates_args=["z"«→, "x", "y"»]',
        'mutates_args=("x",«→ "y"»)',
        'mutates_args=[\n    "x",  # the result«→\n    "y",»\n]',
        'mutates_args=«()→("x", "y")»,\n  schema="(Tensor«→(a0!)» x, Tensor«→(a1!)» y, Tensor z) -> ()"',
    ],
)
def test_in_a_custom_op(check, arguments):
    check({"ops.py": f'{HEAD}@custom_op("acme::fill", {arguments})\n{FILL}'}, rule=RULE)


def test_a_variable_is_left_alone(check):
    check({"ops.py": f'{HEAD}NONE = ()\n@custom_op("acme::fill", mutates_args=NONE)\n{FILL}'}, rule=RULE)


def test_an_operator_with_a_formula_cannot_be_marked(check):
    code = f"""{HEAD}@custom_op("acme::f", mutates_args=())
def f(x: Tensor) -> Tensor:
    x.fill_(1)
    return x + 1
f.register_autograd(lambda ctx, grad: grad)
"""
    check({"ops.py": code}, rule=RULE)


def test_a_mark_that_functionalization_refuses_is_unsafe(check):
    code = f"""{HEAD}@custom_op("acme::f", mutates_args=«()→("x",)»)
def f(x: Tensor) -> int:
    x.fill_(1)
    return 1
"""
    check({"ops.py": code}, rule=RULE, safe=False)


@pytest.mark.parametrize(
    "call",
    [
        "register('fill', fill«→, mutates_args=['x', 'y']»)",
        'register("fill", fill, ["x"«→, "y"»])',
        'register(\n    name="fill",\n    function=fill,«→\n    mutates_args=["x", "y"],»\n)',
        'register("fill", fill, mutates_args=«None→["x", "y"]»)',
    ],
)
def test_at_the_call_of_a_wrapper(check, call):
    check({"tools.py": WRAPPER, "ops.py": f"{HEAD}from tools import register\n{FILL}{call}\n"}, rule=RULE)


def test_a_wrapper_that_decides_for_all_is_left_alone(check):
    wrapper = WRAPPER.replace(", mutates_args=None", "").replace("mutates_args or []", "[]")
    code = f'{HEAD}from tools import register\n{FILL}register("fill", fill)\n'
    check({"tools.py": wrapper, "ops.py": code}, rule=RULE)


@pytest.mark.parametrize(
    "entry",
    [
        "f(Tensor! out, Tensor«→!» more) -> ()",
        "{schema: 'f(Tensor! out, Tensor«→!» more) -> ()'}",
        "f(Tensor! out,\n          Tensor«→!» more) -> ()",
        '"f(Tensor! out,\n          Tensor«→!» more) -> ()"',
        "schema: >-\n          f(Tensor! out,\n          Tensor«→!» more) -> ()",
    ],
)
def test_in_a_registry(check, entry):
    registry = f"libraries:\n  - kind: def\n    namespace: acme\n    ops:\n      - {entry}\n"
    kernel = f'{KERNEL}TORCH_LIBRARY_IMPL(acme, CPU, m) {{ m.impl("f", &fill); }}\n'
    check({"ops.yaml": registry, "ops.cpp": kernel}, rule=RULE)


def test_an_assumed_write_is_unsafe(check):
    code = f"""{HEAD}lib = Library("acme", "DEF")
lib.define("fill(Tensor«→(a0!)»? x) -> ()")
def fill(x):
    x.contiguous().fill_(1)
lib.impl("fill", fill, "CPU")
"""
    check({"ops.py": code}, rule=RULE, safe=False)


def test_another_alias_analysis_takes_no_mark(check):
    code = f"""{HEAD}lib = Library("acme", "DEF")
lib.define("fill(Tensor x) -> ()", "CONSERVATIVE")
lib.impl("fill", lambda x: x.fill_(1), "CPU")
"""
    check({"ops.py": code}, rule=RULE)


@pytest.mark.parametrize(
    "files",
    [
        {
            "ops.py": f"""{HEAD}lib = Library("acme", "DEF")
def define(type):
    lib.define(f"fill({{type}} x, {{type}} y) -> ()")
define("Tensor")
lib.impl("fill", lambda x, y: x.fill_(1), "CPU")
"""
        },
        {
            "ops.cpp": """\
void fill(at::Tensor x, at::Tensor y) { x.fill_(1); }
#define DEF(type) m.def("fill(" type " x, " type " y) -> ()")
TORCH_LIBRARY(acme, m) { DEF("Tensor"); m.impl("fill", c10::kCPU, &fill); }
"""
        },
    ],
)
def test_a_type_that_is_written_once_for_two_arguments_is_left_alone(check, files):
    check(files, rule=RULE)
