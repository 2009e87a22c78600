import pytest

BINDINGS = """\
    #include "ops.h"
    TORCH_LIBRARY(acme, m) {
      m.def("scale(Tensor! out, Tensor x,"
            "      float k) -> ()");
      m.impl("scale", torch::kCUDA, &scale);
      m.def("idle(Tensor x) -> Tensor");
      m.def("idle.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)");
    }
    """
KERNEL = """\
    #include "ops.h"
    __global__ void run(float* out, const float* x) { out[0] = x[0]; }

    void scale(torch::Tensor& out, const torch::Tensor& x, double k) {
      run<<<1, 1>>>(out.data_ptr<float>(), x.data_ptr<float>());
    }
    """
CALLS = """\
    import torch
    ops = torch.ops.acme

    if hasattr(torch.ops.acme, "idle"):
        torch.library.register_fake(torch.ops.acme.idle.default, lambda x: x)

    @torch.library.register_fake("acme::scale")
    def _(out, x, k):
        pass

    def forward(out, x):
        ops.scale(out, x, 2.0)
    """
CUSTOM_OP = """\
    import torch

    @torch.library.custom_op("py::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    @twice.register_fake
    def _(x):
        return torch.empty_like(x)

    def other(twice):
        return twice(1)
    """


@pytest.fixture
def project(write):
    write("ops.h", "void scale(torch::Tensor& out, const torch::Tensor& x, double k);\n")
    write("bindings.cpp", BINDINGS)
    write("scale.cu", KERNEL)
    write("calls.py", CALLS)


def lines(places):
    return [(each["path"], each["line"]) for each in places]


def unused(opreg_cli):
    return [each["name"] for each in opreg_cli("ops", "--unused", "--format", "json").json["operators"]]


def test_it_follows_a_call_to_the_function_with_the_body(project, opreg_cli):
    (scale,) = opreg_cli("where", "torch.ops.acme.scale", "--format", "json").json["operators"]
    assert scale["name"] == "acme::scale"
    assert lines(scale["defs"]) == [("bindings.cpp", 3)]
    assert scale["defs"][0]["schema"] == "acme::scale(Tensor! out, Tensor x, float k) -> ()"
    assert [(each["key"], each["path"], each["line"], each["function"]) for each in scale["kernels"]] == [
        ("CUDA", "bindings.cpp", 5, {"path": "scale.cu", "line": 4}),
        ("Meta", "calls.py", 7, {"path": "calls.py", "line": 8}),
    ]
    assert scale["uses"] == [{"path": "calls.py", "line": 12}]
    assert scale["arguments"] == [{"name": "out", "effect": "written"}, {"name": "x", "effect": "read"}]


def test_the_text_names_the_store_and_a_missing_mark(project, write, opreg_cli):
    write("bindings.cpp", BINDINGS.replace("Tensor! out", "Tensor out"))
    text = opreg_cli("where", "scale").out
    assert "scale at scale.cu:4" in text
    assert "written at scale.cu:2, and not marked" in text


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("idle", ["acme::idle", "acme::idle.out"]),
        ("acme.idle", ["acme::idle", "acme::idle.out"]),
        ("acme::idle.default", ["acme::idle"]),
        ("idle.out", ["acme::idle.out"]),
        ("torch.ops.acme.idle.out", ["acme::idle.out"]),
        ("relu", ["aten::relu", "aten::relu.out"]),
    ],
)
def test_a_name_without_an_overload_means_all(project, opreg_cli, typed, names):
    assert [each["name"] for each in opreg_cli("where", typed, "--format", "json").json["operators"]] == names


def test_an_unknown_name_gets_a_suggestion(project, opreg_cli):
    result = opreg_cli("where", "acme::scael")
    assert (result.status, result.out) == (2, "")
    assert "did you mean acme::scale?" in result.err


def test_each_build_has_its_def_and_kernel(write, opreg_cli):
    write("pyproject.toml", '[tool.opreg.targets]\ncpu.files = ["cpu.cpp"]\ncuda.files = ["cuda.cpp"]\n')
    for name in ("cpu", "cuda"):
        write(
            f"{name}.cpp",
            f"""\
            at::Tensor f(at::Tensor x) {{ return x.clone(); }}
            TORCH_LIBRARY(acme, m) {{ m.def("f(Tensor x) -> Tensor"); m.impl("f", c10::k{name.upper()}, f); }}
            """,
        )
    (found,) = opreg_cli("where", "acme::f", "--format", "json").json["operators"]
    assert [each["targets"] for each in found["defs"]] == [["cpu"], ["cuda"]]
    assert [each["function"]["path"] for each in found["kernels"]] == ["cpu.cpp", "cuda.cpp"]


def test_a_backends_kernel_comes_before_pytorchs(write, opreg_cli):
    write("npu.py", 'import torch\ntorch.library.impl("aten::relu", "PrivateUse1", lambda x: x.clone())\n')
    (relu,) = opreg_cli("where", "aten::relu.default", "--format", "json").json["operators"]
    assert [each["builtin"] for each in relu["defs"]] == [True]
    own, *others = relu["kernels"]
    assert (own["key"], own["builtin"]) == ("PrivateUse1", False)
    assert "CPU" in [each["key"] for each in others]


def test_to_test_for_an_operator_or_register_for_it_is_no_call(project, opreg_cli):
    assert unused(opreg_cli) == ["acme::idle", "acme::idle.out"]


def test_a_call_of_the_packet_may_mean_any_overload(project, write, opreg_cli):
    write("more.py", "import torch\ntorch.ops.acme.idle.out(x, out=y)\n")
    assert unused(opreg_cli) == ["acme::idle"]
    write("more.py", "import torch\ntorch.ops.acme.idle(x)\n")
    assert unused(opreg_cli) == []


def test_cpp_calls_through_the_dispatcher(project, write, opreg_cli):
    write(
        "caller.cpp",
        """\
        // findSchemaOrThrow("acme::idle", "")
        auto op = c10::Dispatcher::singleton().findSchemaOrThrow("acme::idle", "out");
        """,
    )
    assert unused(opreg_cli) == ["acme::idle"]


@pytest.mark.parametrize(
    "caller",
    [
        "from pkg.ops import twice\ntwice(x)",
        "from pkg.ops import twice as double\ndouble(x)",
        "import pkg\npkg.twice(x)",
        "from pkg import ops\ntable = [ops.twice]",
        "from pkg.ops import *\ntwice(x)",
    ],
)
def test_a_custom_op_is_called_by_its_functions_name(write, opreg_cli, caller):
    write("pkg/ops.py", CUSTOM_OP)
    write("pkg/__init__.py", "from .ops import twice\n")
    write("namesake.py", "def twice(x): ...\ntwice(1)\n")
    assert unused(opreg_cli) == ["py::twice"]
    write("main.py", caller)
    assert unused(opreg_cli) == []
    (twice,) = opreg_cli("where", "twice", "--format", "json").json["operators"]
    assert lines(twice["uses"]) == [("main.py", 2)]


@pytest.mark.parametrize("caller", ['call(getattr(space, "idle"))', "self.ops.idle(x)"])
def test_a_name_that_may_be_looked_up_is_not_called_unused(project, write, opreg_cli, caller):
    write("more.py", f'__all__ = ["idle"]\n{caller}\n')
    result = opreg_cli("ops", "--unused", "--format", "json")
    assert result.json["operators"] == []
    assert "2 operators that code may call by a computed name" in result.err
    (idle,) = opreg_cli("where", "idle.default", "--format", "json").json["operators"]
    assert (idle["uses"], lines(idle["possible_uses"])) == ([], [("more.py", 2)])


def test_a_cpp_constant_that_may_be_looked_up_is_not_called_unused(project, write, opreg_cli):
    write("caller.cpp", 'auto name = "acme::idle";\nauto op = dispatcher.findSchemaOrThrow(name, "");\n')
    assert unused(opreg_cli) == []
    (idle,) = opreg_cli("where", "idle.default", "--format", "json").json["operators"]
    assert (idle["uses"], lines(idle["possible_uses"])) == ([], [("caller.cpp", 1)])


def test_an_operator_of_a_compiled_library_has_its_callers(write, opreg_cli):
    write("calls.py", "import torch\ntorch.ops.image.decode(x)\n")
    result = opreg_cli("where", "image::decode")
    assert result.status == 0
    assert "no def was found in the inputs" in result.out
    assert "calls.py:2" in result.out


def test_it_names_unread_code_that_may_add_a_place(project, write, opreg_cli):
    assert opreg_cli("where", "acme::scale").err == ""
    write("more.cpp", "TORCH_LIBRARY_IMPL(acme, CPU, m) { m.impl(name_from_elsewhere(), &f); }\n")
    assert "more.cpp:1 was not read, and may add to this" in opreg_cli("where", "acme::scale").err
