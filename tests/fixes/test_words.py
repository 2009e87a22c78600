"""Types, keys and names."""

import pytest

from tests.fixes.schemas import NEAREST, SAME

LIBRARY = """\
import torch
lib = torch.library.Library("acme", "DEF")
lib.define("scale(Tensor x) -> Tensor")
"""


def cpp(body):
    return {"ops.cpp": f"at::Tensor scale(at::Tensor x);\nTORCH_LIBRARY(acme, m) {{\n{body}\n}}\n"}


@pytest.mark.parametrize(
    "schema",
    [
        "f(Tensor x, «int64_t→int» n, «double→float» k, bool b=«false→False») -> «void→()»",
        "f(«const at::Tensor&→Tensor» x, «std::vector<int64_t>→int[]» s) -> «torch::Tensor→Tensor»",
        "f(«const c10::optional<at::Tensor> &→Tensor? »x=«c10::nullopt→None») -> ()",
        "f(«Tensor const&→Tensor» x, «IntArrayRef→int[]» s) -> «std::tuple<Tensor, double>→(Tensor, float)»",
        "f(«Tensor(a!)&→Tensor(a!)» x, «int64_t→int»[] s, «Optional[List[int]]→int[]?» t) -> ()",
        'f(Tensor x, «std::→str»"\n "«string→» s) -> ()',
    ],
)
def test_foreign_types(check, schema):
    check(cpp(f'm.def("{schema}");'), rule="invalid-schema")


def test_a_reference_may_have_meant_a_write(check):
    check(cpp('m.def("f(«Tensor&→Tensor» x) -> ()");'), rule="invalid-schema", safe=False)


@pytest.mark.parametrize(("schema", "safe"), [*((e, True) for e in SAME), *((e, False) for e in NEAREST)])
def test_numbers_and_braces(check, schema, safe):
    check(cpp(f'm.def("{schema}");'), rule="invalid-schema", safe=safe)


@pytest.mark.parametrize(
    "argument",
    ["char c", "long long", "Tensor x={}", "Tensor[] x={}", "int[]? x={1}", "int x={1}", "int[] x={a}"],
)
def test_an_argument_with_no_one_translation_is_left_alone(check, argument):
    check(cpp(f'm.def("f({argument}) -> ()");'), rule="invalid-schema")


@pytest.mark.parametrize("schema", ["f(int64_t n, Foo<int> x) -> ()", "f(double k", "f(float* p) -> ()"])
def test_a_schema_that_would_still_fail_is_left_alone(check, schema):
    check(cpp(f'm.def("{schema}");'), rule="invalid-schema")


@pytest.mark.parametrize(
    "files",
    [
        {"ops.py": LIBRARY + 'lib.impl("scale", abs, "«cpu→CPU»")'},
        {
            "ops.py": LIBRARY
            + 'lib.impl("scale", abs, "«CompositeExplicitAutogard→CompositeExplicitAutograd»")'
        },
        {"ops.py": LIBRARY + 'other = torch.library.Library("acme", "IMPL", "«Cuda→CUDA»")'},
        {"ops.py": LIBRARY + 'torch.library.register_kernel("acme::scale", "«cudaa→cuda»", abs)'},
        {"ops.cpp": "TORCH_LIBRARY_IMPL(aten, «Cuda→CUDA», m) {}"},
        cpp('m.def("scale(Tensor x) -> Tensor"); m.impl("scale", c10::DispatchKey::«Cuda→CUDA», scale);'),
        {"ops.yaml": "libraries: [{kind: impl, namespace: acme, key: «AutogradCUDO→AutogradCUDA»}]"},
    ],
)
def test_a_key(check, files):
    check(files, rule="invalid-key")


def test_a_type_that_a_macro_also_gives_to_cpp_is_left_alone(check):
    body = '#define DEF(T) m.def("f(" #T " k) -> ()"); use<T>()\nDEF(double);'
    check(cpp(body), rule="invalid-schema")


def test_a_key_that_is_merely_similar_is_unsafe(check):
    files = {"ops.py": LIBRARY + 'lib.impl("scale", abs, "«MkldnnCUDA→MkldnnCPU»")'}
    check(files, rule="invalid-key", safe=False)


def test_a_key_with_several_candidates_is_left_alone(check):
    check({"ops.py": LIBRARY + 'lib.impl("scale", abs, "AutogradZPU")'}, rule="invalid-key")


@pytest.mark.parametrize(
    ("rule", "files"),
    [
        ("undefined-operator", {"ops.py": LIBRARY + 'lib.impl("«scael→scale»", abs, "CPU")'}),
        (
            "undefined-operator",
            cpp('m.def("scale.a(Tensor x) -> Tensor"); m.impl("scale«→.a»", c10::kCPU, scale);'),
        ),
        ("fake-without-def", {"ops.py": LIBRARY + 'torch.library.register_fake(f"acme::scale«d→»", abs)'}),
        (
            "undefined-use",
            {"ops.py": LIBRARY + "torch.ops.acme.«scal→scale»(x)\ntorch.ops.acme.«scal→scale»(y)"},
        ),
    ],
)
def test_a_name(check, rule, files):
    check(files, rule=rule)


def test_a_kernel_that_would_displace_a_composite_is_unsafe(check):
    code = f'{LIBRARY}lib.impl("scale", abs)\nlib.impl("«scael→scale»", abs, "CPU")'
    check({"ops.py": code}, rule="undefined-operator", safe=False)


@pytest.mark.parametrize(
    "files",
    [
        {"ops.py": LIBRARY + 'lib.impl("scale", abs, "CPU")\nlib.impl("scael", abs, "CPU")'},
        {"ops.py": LIBRARY + 'lib.define("scaled(Tensor x) -> Tensor")\nlib.impl("scalee", abs, "CPU")'},
        cpp('#define IMPL(f) m.impl(#f, c10::kCPU, f)\nm.def("scales(Tensor x) -> Tensor"); IMPL(scale);'),
    ],
    ids=["taken", "two candidates", "names the function too"],
)
def test_a_name_that_is_left_alone(check, files):
    check(files, rule="undefined-operator")


@pytest.mark.parametrize(("defined", "written"), [("scale", "scale_"), ("scale_", "scale")])
@pytest.mark.parametrize("rule", ["undefined-operator", "undefined-use"])
def test_an_in_place_sibling_is_no_misspelling(check, defined, written, rule):
    source = f"""\
        import torch
        lib = torch.library.Library("acme", "DEF")
        lib.define("{defined}(Tensor x) -> Tensor")
        lib.impl("{written}", lambda x: x + 1, "CPU")
        torch.ops.acme.{written}(torch.ones(1))
    """
    check({"ops.py": source}, rule=rule)
