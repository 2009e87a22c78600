import pytest

import opreg
from opreg.analysis.core import Analysis
from opreg.analysis.request import Request
from opreg.query.coverage.matrix import coverage_matrix
from opreg.query.coverage.selection import select


def backend(write, *impls, extra=""):
    library = f"{{kind: impl, namespace: aten, key: PrivateUse1, impls: [{', '.join(impls)}]}}"
    return opreg.load(write("b.yaml", f"libraries: [{library}, {extra}]"), torch="2.16")


def statuses(dispatcher, *names, key="PrivateUse1"):
    names = [f"aten::{name}" for name in names]
    rows = {
        row.name: row.status for row in opreg.backend_coverage(dispatcher, key, operators=names).operators
    }
    return [rows[name] for name in names]


def test_a_structured_operator_follows_its_delegate(write):
    names = "add.Tensor", "add_.Tensor", "add.out", "linear"
    assert statuses(backend(write), *names) == ["missing", "missing", "missing", "composite"]
    assert statuses(backend(write, "add.out"), *names) == ["composite", "composite", "kernel", "composite"]
    assert statuses(backend(write, "add.Tensor"), *names) == ["kernel", "missing", "missing", "composite"]


def test_a_fallback_serves_delegates_too(write):
    dispatcher = backend(write, extra="{kind: impl, namespace: _, key: PrivateUse1, fallback: boxed}")
    assert statuses(dispatcher, "add.Tensor", "add.out", "linear") == ["fallback", "fallback", "composite"]


def test_metas_own_fallback_serves_nothing(write):
    dispatcher = opreg.load(write("r.yaml", "libraries: [{kind: def, namespace: n, ops: [f() -> ()]}]"))
    assert opreg.backend_coverage(dispatcher, "meta", namespaces="n").operators[0].status == "missing"


def test_the_todo_list_names_delegates_and_ranks_them(write):
    wanted = [f"aten::{name}" for name in ("nonzero", "add.Tensor", "add_.Tensor", "sin", "linear")]
    todo = opreg.backend_coverage(backend(write), "PrivateUse1", operators=wanted).todo
    assert [(task.name, task.unlocks) for task in todo if task.unlocks] == [
        ("aten::add.out", ("aten::add.Tensor", "aten::add_.Tensor")),
        ("aten::sin.out", ("aten::sin",)),
        ("aten::nonzero", ("aten::nonzero",)),
    ]
    assert next(task for task in todo if task.name == "aten::addmm.out").needed_by == ("aten::linear",)


def row_of(dispatcher, name, key="PrivateUse1", **options):
    (row,) = opreg.backend_coverage(dispatcher, key, operators=[f"aten::{name}"], **options).operators
    return row.verdict, {each.removeprefix("aten::") for each in row.needs}


def test_a_composite_runs_once_its_needs_are_met(write):
    verdict, needs = row_of(backend(write), "linear")
    assert verdict == "blocked" and needs >= {"addmm.out", "mm.out", "as_strided"}
    assert row_of(backend(write, *needs), "linear") == ("runs", set())
    assert "mm.out" not in row_of(backend(write, "mm", "matmul"), "linear")[1]
    fallback = "{kind: impl, namespace: _, key: PrivateUse1, fallback: boxed}"
    assert row_of(backend(write, extra=fallback), "linear") == ("fallback", needs)


def test_a_composite_that_only_raises_is_to_do_whatever_the_fallback(write):
    dispatcher = backend(
        write, "as_strided", extra="{kind: impl, namespace: _, key: PrivateUse1, fallback: boxed}"
    )
    assert row_of(dispatcher, "conv2d") == ("blocked", {"convolution_overrideable"})
    assert row_of(dispatcher, "convolution_overrideable")[0] == "missing"


def test_backward_passes_count_on_request(write):
    dispatcher = backend(write, "relu", "empty.memory_format")
    assert row_of(dispatcher, "relu") == ("runs", set())
    assert row_of(dispatcher, "relu", backward=True) == ("blocked", {"threshold_backward.grad_input"})
    own = backend(
        write, "relu", extra="{kind: impl, namespace: aten, key: AutogradPrivateUse1, impls: [relu]}"
    )
    assert row_of(own, "relu", backward=True) == ("runs", set())


def test_branches_of_the_observed_device_are_not_held_against_others():
    dispatcher = opreg.load()
    assert row_of(dispatcher, "dropout") == ("blocked", {"native_dropout"})
    assert (
        row_of(dispatcher, "dropout", "XLA") == row_of(dispatcher, "conv2d", "CUDA") == ("unobserved", set())
    )
    assert "_reshape_alias" in row_of(dispatcher, "reshape")[1] - row_of(dispatcher, "reshape", "XLA")[1]


def test_a_backend_outside_the_structured_composite_must_write_the_operator_itself():
    todo = opreg.backend_coverage(opreg.load(), "XLA", operators=["add.Tensor"]).todo
    assert [task.name for task in todo] == ["aten::add.Tensor"]


@pytest.mark.parametrize(
    ("torch", "key", "gaps"),
    [
        ("2.4", "PrivateUse1", ["AutogradPrivateUse1", "AutocastPrivateUse1", "PrivateUse1"]),
        ("2.16", "PrivateUse1", ["AutocastPrivateUse1", "PrivateUse1"]),
        ("2.16", "PrivateUse2", ["AutogradPrivateUse2", "PrivateUse2"]),
        ("2.16", "CUDA", []),
        ("2.16", "SparseCPU", []),
    ],
)
def test_gaps(torch, key, gaps):
    assert [gap.key for gap in opreg.backend_coverage(opreg.load(torch=torch), key, tags="core").gaps] == gaps


def test_a_fallthrough_at_the_backend_is_a_gap(write):
    dispatcher = backend(write, extra="{kind: impl, namespace: _, key: PrivateUse1, fallback: fallthrough}")
    assert any(
        "computes nothing" in gap.message for gap in opreg.backend_coverage(dispatcher, "PrivateUse1").gaps
    )


def matrix(path):
    project = Analysis(Request(inputs=(path,)))
    operators = select(project.dispatcher, project.dispatcher.changed_names())
    result = coverage_matrix(project.dispatcher, operators)
    return {row.name: (row.backends, row.fake, row.autograd, row.autocast) for row in result.operators}


def test_the_matrix(write):
    registry = """\
        libraries:
          - kind: def
            namespace: n
            ops: [full(Tensor x) -> Tensor, half(Tensor x) -> Tensor, "fill(Tensor(a!) x) -> ()"]
            impls:
              - {op: full, key: CompositeExplicitAutograd}
              - {op: full, key: CUDA}
              - {op: full, fake: true}
              - {op: full, key: Autograd, convention: fallthrough}
              - {op: full, key: AutocastCUDA}
              - {op: half, key: CPU}
              - {op: half, key: AutogradCPU}
              - {op: fill, key: CUDA}
    """
    assert matrix(write("r.yaml", registry)) == {
        "n::fill": ({"CPU": "missing", "CUDA": "kernel"}, "unneeded", "unneeded", "missing"),
        "n::full": ({"CPU": "composite", "CUDA": "kernel"}, "kernel", "fallthrough", "partial"),
        "n::half": ({"CPU": "kernel", "CUDA": "missing"}, "missing", "kernel", "missing"),
    }


def test_what_custom_op_registers_only_to_raise_does_not_count(write):
    source = """\
        import torch

        @torch.library.custom_op("n::bare", mutates_args=())
        def bare(x: torch.Tensor) -> torch.Tensor: ...

        @torch.library.custom_op("n::whole", mutates_args=())
        def whole(x: torch.Tensor) -> torch.Tensor: ...

        @whole.register_fake
        def _(x): ...

        def backward(ctx, grad): ...

        whole.register_autograd(backward)
    """
    rows = matrix(write("ops.py", source))
    assert rows["n::bare"][1:3] == ("missing", "missing")
    assert rows["n::whole"][1:3] == ("kernel", "kernel")
