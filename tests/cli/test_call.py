"""The contract of `call`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

DEMO = Path(__file__).parents[2] / "registries" / "examples" / "runnable" / "demo.yaml"


@pytest.fixture
def call(opreg_cli):
    return lambda *arguments: opreg_cli("call", *arguments, "-r", DEMO, "--format", "json")


@pytest.fixture(autouse=True)
def forget_kernel_modules():
    yield
    for name in ("kernels", "helpers", "lazy"):
        sys.modules.pop(name, None)


def registry(*impls, schema="f(Tensor x) -> Tensor"):
    entries = "".join(f"      - {{op: f, {each}}}\n" for each in impls)
    return f'libraries:\n  - kind: def\n    namespace: n\n    ops: ["{schema}"]\n    impls:\n{entries}'


def outline(report):
    return [(step["depth"], step["operator"], step["key"]) for step in report["steps"]]


def test_the_result_and_the_steps(call):
    status, *_ = result = call("scaled_square", "[[1, 2]]", "k=-3")
    assert (status, result.json["result"], result.json["outcome"]) == (0, [[-3, -12]], "ok")
    assert outline(result.json) == [
        (0, "demo::scaled_square", "AutogradCPU"),
        (1, "demo::mul", "AutogradCPU"),
        (1, "demo::mul", "CPU"),
        (1, "demo::scale", "AutogradCPU"),
        (1, "demo::scale", "CPU"),
    ]
    assert {"key", "label", "debug", "assumed", "mode"} <= set(result.json["steps"][0])
    assert {"version", "torch", "inputs"} <= set(result.json)


@pytest.mark.parametrize(
    "options",
    [
        ["--under", "autocast"],
        ["--under", "inference"],
        ["--tensor", "cpu", "--tensor", "meta"],
        ["--tensor", "cuda"],
        ["--tensor", "fake-cuda"],
        ["--under", "mode:a", "--under", "fake", "--under", "functional", "--under", "proxy"],
    ],
)
def test_dispatch_predicts_the_steps(opreg_cli, call, options):
    ran = call("demo::mul", "[1]", "[2]", *options)
    predicted = opreg_cli("dispatch", "demo::mul", *options, "-r", DEMO, "--format", "json")
    assert (ran.status, ran.json["outcome"]) == (predicted.status, predicted.json["outcome"])
    assert [(s["key"], s["label"], s["debug"], s["mode"], s["depth"]) for s in ran.json["steps"]] == [
        (s["key"], s["label"], s["debug"], s["mode"], 0) for s in predicted.json["steps"]
    ]


def test_modes_see_the_call_from_the_top(call):
    options = [f"--under={each}" for each in ("mode:a", "fake", "mode:b", "functional", "proxy")]
    report = call("demo::scale", "[1.0]", *options).json
    assert [step["mode"] for step in report["steps"] if step["mode"]] == [
        "b",
        "a",
        "functional",
        "proxy",
        "fake",
    ]
    assert (report["result"], report["tensors"]) == (None, ["fake-cpu float64[1]"])


def test_backward_with_hooks(call):
    report = call("scaled_square", "[1, 2]", "3", "--backward", "--hooks").json
    assert report["gradients"] == {"x": [6, 12]}
    others = [event["kind"] for event in report["events"] if event["kind"] != "step"]
    assert others == ["pack", "pack", "backward", "backward", "unpack", "unpack"]


def test_backward_through_the_fallback_warns(call):
    report = call("demo::add", "1", "2", "--backward").json
    assert report["gradients"] == {"a": None, "b": None}
    assert "no Autograd kernel" in report["warnings"][0]


def test_what_a_kernel_prints_stays_out_of_the_result(call):
    result = call("demo::add", "[1]", "[2]", "--tensor", "privateuse1")
    assert result.json["result"] == [3]
    assert "demo::add with DispatchKeySet(PrivateUse1)" in result.err


def test_tensors_of_other_forms(call):
    assert call("demo::scale", "[[1], [2, 3]]", "--tensor", "nested").json["result"] == [[2], [4, 6]]
    assert call("demo::scale", '{"data": [1], "dtype": "float32"}').json["tensors"] == ["cpu float32[1]"]
    assert call("demo::scale", "[NaN, Infinity]", "-1e0").json["result"] == ["nan", "-inf"]


@pytest.mark.parametrize(
    ("arguments", "outcome", "message"),
    [
        (["demo::scale", "1", "--tensor", "cuda"], "missing-kernel", "no kernel for CUDA"),
        (["width", "[[1], [2, 3]]", "--tensor", "nested"], "error", "NestedTensor has no sizes"),
        (["demo::mul", "[1, 2]", "[1, 2, 3]"], "error", "a kernel raised ValueError"),
        (["demo::scale", "1", "--backward", "--under", "no-grad"], "error", "no result requires a gradient"),
    ],
)
def test_a_call_that_fails_is_bad_news(call, arguments, outcome, message):
    result = call(*arguments)
    assert (result.status, result.json["outcome"]) == (1, outcome)
    assert message in result.json["message"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["demo::scale"], "needs a value for its argument x"),
        (["demo::scale", "[1,"], "is not JSON"),
        (["demo::scale", "[" * 100_000], "is not JSON"),
        (["demo::scale", "[[1], [2, 3]]"], "the argument x: this data makes no tensor"),
        (["demo::scale", '"a"'], "a tensor holds numbers"),
        (["demo::scale", '{"data": 1, "dtype": "bfloat16"}'], "no dtype named bfloat16"),
        (["demo::scale", "1", '"a"'], "needs float for its argument k"),
        (["demo::scale", "1", "2", "3"], "no positional argument left for 3"),
        (["demo::scale", "1", "x=1"], "given twice"),
        (["demo::scale", "1", "kk=1"], "no argument named kk"),
        (["demo::scale", "1", "--bakward"], "no option --bakward"),
        (
            ["demo::scale", "1", "--tensor", "cpu", "--tensor", "cuda"],
            "2 kinds, and the arguments hold 1 tensor",
        ),
        (["aten::add.Tensor", "1", "2"], "PyTorch's own"),
    ],
)
def test_a_question_that_cannot_be_answered(call, arguments, message):
    result = call(*arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("impl", "message"),
    [
        ("key: CPU", "(r.yaml:6) has no `python:`"),
        ("key: CPU, python: 'absent:f'", "r.yaml:6: cannot use absent:f: ModuleNotFoundError"),
        ("key: CPU, python: 'numpy:absent'", "AttributeError"),
        ("key: CPU, python: 'numpy:pi'", "cannot be called"),
        ("key: CPU, python: 'lazy:f'", "SystemExit"),
    ],
)
def test_a_kernel_that_cannot_be_run(write, opreg_cli, impl, message):
    write("lazy.py", "raise SystemExit(0)")
    result = opreg_cli("call", "n::f", "1", "-r", write("r.yaml", registry(impl)))
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_module_is_imported_only_to_run_its_kernel(write, opreg_cli):
    write("lazy.py", "open('imported', 'w').close()\nf = abs")
    write("r.yaml", registry("key: CPU, python: 'numpy:negative'", "key: CUDA, python: 'lazy:f'"))
    assert opreg_cli("dispatch", "n::f", "--tensor", "cuda", "-r", "r.yaml").status == 0
    assert "= -1" in opreg_cli("call", "n::f", "1", "-r", "r.yaml").out
    assert not Path("imported").exists()
    assert opreg_cli("call", "n::f", "1", "--tensor", "cuda", "-r", "r.yaml").status == 0
    assert Path("imported").exists()


def test_each_registry_has_its_own_modules(write, opreg_cli):
    write("one/helpers.py", "STEP = 1")
    write("one/kernels.py", "import helpers\ndef f(x): return x + helpers.STEP")
    write("the other/kernels.py", "def f(x): return x + 2")
    for folder, expected in (("one", 1), ("the other", 2), ("one", 1)):
        path = write(f"{folder}/r.yaml", registry("key: CPU, python: 'kernels:f'"))
        assert opreg_cli("call", "n::f", "0", "-r", path, "--format", "json").json["result"] == expected


def test_a_kernels_own_error_is_located(write, opreg_cli):
    write("kernels.py", "def f(x):\n    return 1 / 0")
    result = opreg_cli("call", "n::f", "1", "-r", write("r.yaml", registry("key: CPU, python: 'kernels:f'")))
    assert result.status == 1
    assert "ZeroDivisionError" in result.out
    assert "kernels.py:2" in result.out


def test_endless_dispatch_is_shown_briefly(write, opreg_cli):
    write("kernels.py", "def f(op, keys, stack):\n    op.redispatch_boxed(keys, stack)")
    write("r.yaml", registry("key: BackendSelect, convention: boxed, python: 'kernels:f'"))
    result = opreg_cli("call", "n::f", "1", "-r", "r.yaml")
    assert result.status == 1
    assert "none returns" in result.out
    assert len(result.out.splitlines()) < 40


@pytest.fixture
def call_own(write, opreg_cli):
    """Calls an operator whose CPU kernel is `f` of this source."""

    def call_own(schema, source, *arguments):
        write("kernels.py", source)
        write("r.yaml", registry("key: CPU, python: 'kernels:f'", schema=schema))
        return opreg_cli("call", "n::f", *arguments, "-r", "r.yaml")

    return call_own


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("torch.float", "float32"), ("int", "int32"), ("long", "int64"), ("cfloat", "complex64")],
)
def test_dtypes_have_pytorchs_names(call_own, name, dtype):
    arguments = json.dumps({"data": 1, "dtype": name}), json.dumps(name)
    result = call_own("f(Tensor x, ScalarType t) -> str", "f = lambda x, t: f'{x.dtype} {t}'", *arguments)
    assert f"'{dtype} {dtype}'" in result.out


def test_a_running_kernel_can_import_a_sibling(write, opreg_cli):
    write("far/helpers.py", "STEP = 4")
    write("far/kernels.py", "def f(x):\n    import helpers\n    return x + helpers.STEP")
    before = list(sys.path)
    path = write("far/r.yaml", registry("key: CPU, python: 'kernels:f'"))
    assert "= 5" in opreg_cli("call", "n::f", "1", "-r", path).out
    assert sys.path == before


def test_varargs(call_own):
    result = call_own("f(Tensor x, ...) -> str", "f = lambda x, *rest: str(rest)", "1", "2", "3")
    assert "'(2, 3)'" in result.out


def test_changed_arguments_are_shown(call_own):
    call = "f(Tensor(a!) x, Tensor y) -> ()", "def f(x, y): x += y", "[1]", "[2]"
    assert call_own(*call).out.endswith("result: None\nx is now: cpu int64[1] = [3]\n")
    assert call_own(*call, "--format", "json").json["written"] == {"x": [3]}


def test_a_scalar_is_a_plain_number(call_own):
    assert "result: 3.0\n" in call_own("f(Tensor x) -> Scalar", "f = lambda x: x.sum()", "[1.0, 2.0]").out


def test_help_fits_the_error(call, call_own):
    assert call("demo::add", "[1]", "null").json["help"] is None
    assert "wider dtype" in call("demo::scale", '{"data": 300, "dtype": "int8"}').err
    assert "equal length" in call("demo::scale", "[[1], [2, 3]]").err
    assert "an unboxed kernel takes" in call_own("f(Tensor x, int n) -> ()", "def f(x): pass", "1", "2").out


def test_what_is_written_to_the_descriptor_stays_out_of_the_result(write):
    write(
        "kernels.py",
        """
        import ctypes, os, sys
        def f(x):
            os.system("echo child")
            ctypes.CDLL(None).printf(b"library")
            sys.__stdout__.write("python")
            return x
        """,
    )
    write("r.yaml", registry("key: CPU, python: 'kernels:f'"))
    command = [
        Path(sys.executable).with_name("opreg"),
        "call",
        "n::f",
        "1",
        "-r",
        "r.yaml",
        "--format",
        "json",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["result"] == 1
    assert all(word in done.stderr for word in ("child", "library", "python"))
