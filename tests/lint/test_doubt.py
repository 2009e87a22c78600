"""How far unread code, unknown namespaces and other packages lower a finding."""

import pytest

ORPHAN = 'TORCH_LIBRARY(acme, m) { m.def("f(int x) -> int", &f); m.impl("gone", &f); }'
COMPUTED = "TORCH_LIBRARY_FRAGMENT(acme, m) { m.def(schema()); }"
EXTENSION = 'TORCH_LIBRARY(TORCH_EXTENSION_NAME, m) {{ m.def("{schema}"); {more} }}'


@pytest.fixture
def lint(write, opreg_cli):
    def run(rule, files):
        for name, content in files.items():
            write(name, content)
        run.result = opreg_cli("lint", ".", "--select", rule, "--not-read", "--format", "json").json
        return [each["severity"] for each in run.result["diagnostics"]]

    return run


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        ("add_library(t SHARED a.cpp b.cpp)", "note"),
        ("if(GPU)\nadd_library(t SHARED a.cpp)\nelse()\nadd_library(t SHARED b.cpp)\nendif()", "error"),
    ],
)
def test_unread_code_counts_only_in_its_own_builds(lint, build, expected):
    files = {"CMakeLists.txt": f"project(p)\n{build}", "a.cpp": ORPHAN, "b.cpp": COMPUTED}
    assert lint("undefined-operator", files) == [expected]


def test_unread_code_counts_only_in_its_own_extension(lint):
    files = {
        "blue/a.cpp": EXTENSION.format(schema="f() -> int", more='m.def(schema()); m.impl("g", &g);'),
        "red/a.cpp": EXTENSION.format(schema="f() -> int", more='m.impl("h", &h);'),
    }
    assert lint("undefined-operator", files) == ["note", "error"]
    reasons = [each["reason"] for each in lint.result["not_read"]]
    assert len(reasons) == 2
    assert reasons[0].endswith("here and in 1 other file")


@pytest.mark.parametrize(("folder", "expected"), [("blue", []), ("red", ["error"])])
def test_a_fake_goes_with_the_nearest_extension(lint, folder, expected):
    files = {
        "blue/a.cpp": EXTENSION.format(schema="f(Tensor x) -> Tensor", more=""),
        "red/a.cpp": EXTENSION.format(schema="f(Tensor x, int n) -> Tensor", more=""),
        f"{folder}/p/fakes.py": "import torch\nfrom ._ops import qualified\n"
        "torch.library.register_fake(qualified('f'))(lambda x: x + 1)",
    }
    assert lint("parameter-mismatch", files) == expected


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [("more._C", "rotate", "note"), ("more._C", "sacle", "warning"), ("more._D", "rotate", "warning")],
)
def test_another_packages_extension_may_share_a_namespace(lint, module, name, expected):
    files = {
        "a.cpp": 'TORCH_LIBRARY(_C, m) { m.def("scale() -> int", &f); }',
        "load.py": f"import {module}",
        "use.py": f"import torch\ntorch.ops._C.{name}()",
    }
    assert lint("undefined-use", files) == [expected]


@pytest.mark.parametrize(("beside", "expected"), [("scale", ["warning"]), ("rotate", ["note", "note"])])
def test_that_hardly_excuses_a_fake_among_those_of_the_inputs_own_operators(lint, beside, expected):
    fakes = "".join(f"torch.library.register_fake('_C::{name}', abs)\n" for name in (beside, "renamed"))
    files = {
        "a.cpp": 'TORCH_LIBRARY(_C, m) { m.def("scale(Tensor x) -> Tensor"); }',
        "load.py": "import other_kernels._C",
        "fakes.py": f"import torch\n{fakes}",
    }
    assert lint("fake-without-def", files) == expected


@pytest.mark.parametrize(
    ("test", "expected"),
    [('!c10::Dispatcher::singleton().findSchema({"acme::f", ""})', "note"), ("is_new()", "warning")],
)
def test_a_branch_in_cpp_may_never_be_taken(lint, test, expected):
    source = f'TORCH_LIBRARY(acme, m) {{ m.def("f() -> int"); if ({test}) m.def("f() -> int"); }}'
    assert lint("duplicate-def", {"a.cpp": source}) == [expected]


@pytest.mark.parametrize(("key", "expected"), [("CPU", "note"), ("Meta", "warning")])
def test_cpp_cannot_say_that_it_means_to_replace_a_kernel(lint, key, expected):
    source = f'TORCH_LIBRARY_IMPL(aten, {key}, m) {{ m.impl("add.Tensor", &add); }}'
    assert lint("overridden-kernel", {"a.cpp": source}) == [expected]


@pytest.mark.parametrize(("body", "expected"), [("x * k", "warning"), ("x * 2", "note")])
def test_a_default_matters_if_it_is_used(lint, body, expected):
    source = f"""import torch
torch.library.define("acme::f", "(Tensor x, int k=1) -> Tensor")
torch.library.impl("acme::f", "cpu", lambda x, k=2: {body})"""
    assert lint("default-mismatch", {"a.py": source}) == [expected]


def test_a_loop_is_listed_once(lint):
    source = "import torch\nlib = torch.library.Library('aten', 'IMPL')\n"
    lint("undefined-operator", {"a.py": source + "for name in ('abs', 'neg'): lib.impl(name, f, key())"})
    assert len(lint.result["not_read"]) == 1


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("torch.patch", "+- func: rope.out(Tensor x) -> Tensor\n", []),
        ("torch.diff", '+  m.def(TORCH_SELECTIVE_SCHEMA("aten::rope.out(Tensor x) -> Tensor"));\r\n', []),
        ("torch.patch", " - func: rope.out(Tensor x) -> Tensor\n", ["warning"]),
        ("torch.patch", "+- func: other(Tensor x) -> Tensor\n", ["warning"]),
        ("kernels.yaml", "- func: rope.out\n  dispatch:\n    PrivateUse1: rope\n", []),
        ("kernels.yaml", "custom:\n  - func: rope.out(Tensor x) -> Tensor\n", ["note"]),
        ("steps.yaml", "- func: rope.out\n", ["warning"]),
    ],
)
def test_a_backend_may_add_operators_to_pytorch(lint, name, text, expected):
    source = 'TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) { m.impl("rope.out", &rope); }'
    assert lint("undefined-operator", {"a.cpp": source, name: text}) == expected
