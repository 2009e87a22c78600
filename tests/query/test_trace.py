import pytest

import opreg


def steps(trace):
    return [(step.key, step.label, step.assumed) for step in trace.steps]


def traced(write, impls, schema="f(Tensor x) -> Tensor", top="", **situation):
    write("r.yaml", f"{top}\nlibraries: [{{kind: def, namespace: n, ops: ['{schema}'], impls: [{impls}]}}]")
    return opreg.dispatch(opreg.load("r.yaml"), "n::f", **situation)


def test_given_keys_get_no_thread_state():
    trace = opreg.dispatch(opreg.load(), "aten::add.Tensor", keys=["CUDA", "AutogradCUDA"])
    assert steps(trace) == [("AutogradCUDA", "autograd kernel", True), ("CUDA", "kernel", False)]
    assert not any(step.skipped for step in trace.steps)


def test_skipped_keys_have_their_reasons(write):
    trace = traced(write, "{op: f, key: CPU}", tensors=["cuda"])
    assert steps(trace) == [("AutogradCUDA", "backend fallback", True), ("CUDA", None, False)]
    assert [(each.key, each.reason) for step in trace.steps for each in step.skipped] == [
        ("AutocastCUDA", "excluded by the thread"),
        ("ADInplaceOrView", "fallthrough"),
        ("BackendSelect", "fallthrough"),
    ]
    assert trace.outcome == "missing-kernel" and "CPU (r.yaml:2)" in trace.message


@pytest.mark.parametrize(
    ("impls", "situation", "keys", "outcome"),
    [
        ("{op: f, key: CPU}", {"under": ["inference"]}, ["CPU"], "ok"),
        ("{op: f, key: CPU}", {"under": ["no-grad"]}, ["AutogradCPU", "CPU"], "ok"),
        ("{op: f, key: CPU}", {"exclude": ["Autograd"]}, ["CPU"], "ok"),
        ("{op: f, key: CPU}", {"keys": ["CPU"], "include": ["Negative"]}, ["Negative", "CPU"], "ok"),
        ("{op: f, key: CPU}", {"tensors": ["meta"]}, ["AutogradMeta", "Meta"], "missing-kernel"),
        ("{op: f, key: CPU}", {"tensors": ["cpu", "cuda"]}, ["AutogradCUDA", "CUDA"], "missing-kernel"),
        ("f", {"tensors": ["cuda"]}, ["AutogradCUDA"], "ok"),
        ("{op: f, key: SparseCPU}, f", {"tensors": ["mkldnn"]}, ["AutogradOther"], "ambiguous"),
        ("f, {op: f, key: SparseCPU}", {"tensors": ["mkldnn"]}, ["AutogradOther"], "ok"),
        ("{op: f, key: Autograd, then: return}", {}, ["AutogradCPU"], "ok"),
        ("{op: f, key: CPU, then: redispatch}", {"keys": ["CPU"]}, ["CPU", "Undefined"], "missing-kernel"),
        ("{op: f, then: recall}", {"keys": []}, ["Undefined", "Undefined"], "error"),
        ("{op: f, key: CPU, convention: named-not-supported}", {"keys": ["CPU"]}, ["CPU"], "error"),
        (
            "{op: f, key: AutocastCUDA}, f",
            {"tensors": ["cuda"], "under": ["autocast"]},
            ["AutocastCUDA", "AutogradCUDA"],
            "ok",
        ),
        ("f", {"tensors": ["privateuse1"], "under": ["autocast"]}, ["AutocastPrivateUse1"], "missing-kernel"),
    ],
)
def test_paths_and_outcomes(write, impls, situation, keys, outcome):
    trace = traced(write, impls, **situation)
    assert ([step.key for step in trace.steps], trace.outcome) == (keys, outcome)


def test_a_declared_continuation_is_not_assumed(write):
    trace = traced(write, "{op: f, key: Autograd, then: redispatch}, {op: f, key: CPU}")
    assert [step.assumed for step in trace.steps] == [False, False]


def test_a_factory_gets_its_device_at_backend_select():
    trace = opreg.dispatch(opreg.load(), "aten::empty.memory_format", tensors="sparse-cuda")
    assert [step.key for step in trace.steps] == ["BackendSelect", "SparseCUDA"]


def test_without_backend_select_a_factory_has_no_key(write):
    trace = traced(write, "{op: f, key: CPU}", schema="f(int n) -> Tensor")
    assert (steps(trace), trace.outcome) == ([("Undefined", None, False)], "missing-kernel")


def test_an_operator_without_a_def_cannot_be_called(write):
    trace = traced(write, "{op: f, key: CPU}", schema="f.out(Tensor x) -> ()")
    assert (trace.steps, trace.outcome) == ((), "error") and "n::f.out" in trace.help


@pytest.mark.parametrize(
    ("situation", "words"),
    [
        ({"keys": ["Autograd"]}, "AutogradCUDA"),
        ({"keys": ["CPU"], "under": ["inference"]}, "does not mix"),
        ({"tensors": ["sprase-cpu"]}, "sparse"),
        ({"tensors": ["mkldnn-cuda"]}, "no mkldnn tensors"),
        ({"under": ["inferance"]}, "inference"),
    ],
)
def test_usage_errors(situation, words):
    with pytest.raises(opreg.InputError) as caught:
        opreg.dispatch(opreg.load(), "aten::mm", **situation)
    assert words in f"{caught.value.message} {caught.value.help}"


@pytest.mark.parametrize(("version", "last"), [("2.4", "CompositeImplicitAutograd"), ("2.16", "CPU")])
def test_whether_a_proxy_mode_takes_the_composite_follows_the_base(write, version, last):
    assert traced(write, "{op: f, key: CPU}, f", top=f"torch: {version}", under="proxy").steps[-1].key == last


def test_a_call_fails_in_a_delegate_that_has_no_kernel(opreg_cli):
    result = opreg_cli("dispatch", "add.Tensor", "--tensor", "npu")
    assert result.status == 1
    assert "calls aten::add.out" in result.out
    assert "aten::add.out has no kernel for PrivateUse1" in result.out


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", 'torch.utils.rename_privateuse1_backend("my_chip")'),
        ("a.cpp", 'void init() { c10::register_privateuse1_backend("my_chip"); }'),
    ],
)
def test_the_inputs_name_for_their_backend_is_a_tensor_kind(opreg_cli, write, path, code):
    write(f"src/{path}", code)
    assert "SparsePrivateUse1" in opreg_cli("dispatch", "sin", "--tensor", "sparse-my_chip", "-r", "src").out
    assert opreg_cli("dispatch", "sin", "--tensor", "other_chip", "-r", "src").status == 2


def test_a_bare_name_is_the_inputs_operator_and_else_atens(write):
    write("a.cpp", 'TORCH_LIBRARY(n, m) { m.def("linear(Tensor x) -> Tensor"); }')
    assert opreg.dispatch(opreg.load(), "linear").operator == "aten::linear"
    assert opreg.dispatch(opreg.load("a.cpp"), "linear").operator == "n::linear"


def test_mixed_devices_get_a_note():
    assert opreg.dispatch(opreg.load(), "mm", tensors=["cuda", "sparse-cuda"]).notes == ()
    (note,) = opreg.dispatch(opreg.load(), "mm", tensors=["cuda", "cpu"]).notes
    assert "goes by the highest, CUDA" in note
