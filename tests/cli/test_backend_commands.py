"""`stub`, `record` and the tree in `dispatch`, as far as they need no PyTorch."""

import ast
from pathlib import Path

import pytest


def names_in(calls):
    return {name for call in calls or () for name in (call["name"], *names_in(call["calls"]))}


def tree(opreg_cli, *arguments):
    return opreg_cli("dispatch", *arguments, "--format", "json").json["observed"]


def test_dispatch_shows_the_tree_below_a_composite(opreg_cli):
    below = tree(opreg_cli, "aten::conv2d", "--tensor", "privateuse1")
    assert names_in(below["calls"]) >= {"aten::convolution", "aten::convolution_overrideable"}
    assert (
        "aten::convolution_overrideable" in below["needs"]
        and "aten::convolution_backward" in below["backward"]
    )
    result = opreg_cli("dispatch", "aten::linear", "--tensor", "privateuse1")
    assert result.status == 0 and "addmm.out  no kernel" in result.out


def test_the_tree_stops_where_pytorchs_own_backends_branch(opreg_cli):
    below = tree(opreg_cli, "aten::conv2d", "--tensor", "cuda")
    assert "aten::convolution_overrideable" not in names_in(below["calls"]) and below["needs"] == []
    assert tree(opreg_cli, "aten::dropout") is None
    assert tree(opreg_cli, "aten::relu", "--tensor", "cuda") is None


@pytest.mark.parametrize("torch", ["2.4", "2.16"])
def test_a_cpp_stub_has_atens_signature_and_lints_clean(write, opreg_cli, torch):
    names = "aten::add.out", "aten::cat.out", "aten::empty.memory_format", "aten::add.out"
    assert opreg_cli("stub", *names, "--key", "privateuse1", "--torch", torch, "-o", "k.cpp").status == 0
    text = Path("k.cpp").read_text()
    assert "const at::ITensorListRef& tensors" in text and text.count("m.impl(") == 3
    assert "no errors" in opreg_cli("lint", "--torch", torch).out


def test_a_stub_takes_the_cpp_type_of_the_operators_other_kernel(write, opreg_cli):
    source = """\
        at::Tensor f(at::Tensor x, std::vector<int64_t> sizes) { return x.clone(); }
        TORCH_LIBRARY(acme, m) { m.def("f(Tensor x, int[] sizes) -> Tensor"); m.impl("f", torch::kCPU, &f); }
    """
    text = opreg_cli("stub", "acme::f", "--key", "CUDA", "-r", write("ops.cpp", source)).out
    assert "at::Tensor f_cuda(at::Tensor x, std::vector<int64_t> sizes)" in text


def test_a_fake_has_the_schemas_defaults(write, opreg_cli):
    schema = 'f(Tensor x, int[2] from=1, str s="a\\\\nb", *, ScalarType t=long) -> Tensor'
    write("r.yaml", f"libraries: [{{kind: def, namespace: n, ops: ['{schema}']}}]".replace("\\\\", "\\"))
    text = opreg_cli("stub", "n::f", "--key", "Meta", "--language", "python", "-r", "r.yaml").out
    function = ast.parse(text).body[-1]
    assert ast.unparse(function.decorator_list[0]) == "torch.library.register_fake('n::f')"
    defaults = [*function.args.defaults, *function.args.kw_defaults]
    assert list(map(ast.unparse, defaults)) == ["[1, 1]", "'a\\nb'", "torch.int64"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("stub aten::linear --key Meta --language python", "refuses a fake"),
        ("stub aten::relu7 --key CUDA", "did you mean"),
        ("stub aten::relu --key CUDO", "did you mean CUDA"),
        ("record -o ops.txt -- absent.py", "no script absent.py"),
        ("record -o absent/ops.txt -- run.py", "cannot write"),
        ("record -o ops.txt --python absent -- run.py", "cannot run absent"),
        ("record -o ops.txt -- -m", "name of a module"),
    ],
)
def test_what_cannot_be_done(write, opreg_cli, line, words):
    write("run.py", "")
    result = opreg_cli(*line.split())
    assert (result.status, result.out, Path("ops.txt").exists()) == (2, "", False) and words in result.err


def test_a_renamed_backend_is_a_key(opreg_cli):
    assert "(aten, AutogradPrivateUse1, m)" in opreg_cli("stub", "relu", "--key", "AutogradNPU").out
    assert opreg_cli("coverage", "--backend", "npu", "--format", "json").json["backend"] == "PrivateUse1"


def test_stubs_never_replace_kernels_that_were_filled_in(write, opreg_cli):
    question = "stub", "relu", "--key", "PrivateUse1", "-o", write("todo.cpp", b"")
    assert opreg_cli(*question).status == 0
    filled = Path("todo.cpp").read_text().replace("TORCH_CHECK_NOT_IMPLEMENTED", "return mine")
    write("todo.cpp", filled.encode())
    result = opreg_cli(*question)
    assert (result.status, Path("todo.cpp").read_text()) == (2, filled) and "todo.cpp exists" in result.err


def test_a_recording_never_replaces_a_script(write, opreg_cli):
    script = "open('ran', 'w')"
    result = opreg_cli("record", "-o", write("train.py", script), "--", "train.py")
    assert result.status == 2 and "train.py is a source file" in result.err
    assert Path("train.py").read_text() == script and not Path("ran").exists()


def test_a_stubs_comment_has_the_schema_as_written(write, opreg_cli):
    schema = "f(Tensor x, float e=1e-5, MemoryFormat m=contiguous_format) -> Tensor"
    write("r.yaml", f"libraries: [{{kind: def, namespace: n, ops: ['{schema}']}}]")
    assert f"// n::{schema}\n" in opreg_cli("stub", "n::f", "--key", "CPU", "-r", "r.yaml").out
