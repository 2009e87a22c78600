"""For random registries and contexts: what `dispatch` predicts, `call` records, and PyTorch does."""

import random
from contextlib import ExitStack

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensorMode
from torch.fx.experimental.proxy_tensor import ProxyTorchDispatchMode, PythonKeyTracer

import opreg
from opreg.query.call_context import call_context_of
from opreg.query.run import run_call
from tests.oracle.runtime_sides import both_sides

BACKENDS = ["CPU", "CPU", "Meta", "SparseCPU", "MkldnnCPU", "NestedTensorCPU", "CompositeExplicitAutograd"]
COMPOSITES = ["CompositeImplicitAutograd", "CompositeExplicitAutogradNonFunctional"]
WRAPPERS = ["Autograd", "AutogradCPU", "AutogradMeta", "AutogradOther", "AutogradNestedTensor"]
WRAPPERS += ["ADInplaceOrView", "BackendSelect", "AutocastCPU", "Conjugate", "Negative", "Functionalize"]
KINDS = ["cpu", "cpu", "meta", "sparse-cpu", "mkldnn-cpu", "nested-cpu", "inference-cpu", "subclass-cpu"]
KINDS += ["conj-cpu", "neg-cpu", "functional-cpu"]
CONTEXTS = ["inference", "no-grad", "autocast", "mode:a", "mode:b"]
INFRA = ["fake", "proxy", "functional"]


class Case:
    def __init__(self, seed):
        rng = random.Random(seed)
        keys = {*rng.sample(BACKENDS, rng.randint(1, 4)), *rng.sample(WRAPPERS, rng.randint(0, 5))}
        keys |= {key for key in COMPOSITES if rng.random() < 0.2}
        self.kernels = {}
        for key in rng.sample(sorted(keys), len(keys)):
            ways = ["redispatch"] * 3 + ["recall", "recall", "return", "fallthrough"]
            self.kernels[key] = rng.choice(ways) if key in WRAPPERS else "return"
        self.under = rng.sample(CONTEXTS + INFRA * (seed % 2), rng.randint(0, 4))
        # PyTorch's own modes take plain tensors apart with ATen operators, which other layouts lack.
        has_infra = any(context in INFRA for context in self.under)
        self.kinds = [rng.choice(["cpu", "cpu", "subclass-cpu"] if has_infra else KINDS) for _ in range(2)]
        if "meta" in self.kinds and "autocast" in self.under:
            self.under.remove("autocast")
        # To change such a tensor PyTorch reads a return, and we have none. A functional mode is tested apart.
        can_mutate = self.kinds[0] not in ("conj-cpu", "neg-cpu") and "functional" not in self.under
        self.is_mutable = rng.random() < 0.2 and can_mutate
        self.is_fake = "Meta" in keys and "CompositeImplicitAutograd" not in keys and rng.random() < 0.5
        self.schema = f"f(Tensor{'(a!)' * self.is_mutable} x, Tensor y) -> ()"

    def __repr__(self):
        return repr(vars(self))


def register_ours(side, case):
    side.library.define(case.schema)
    for key, then in case.kernels.items():
        kernel = opreg.Kernel(lambda x, y: None, then=then, fake=key == "Meta" and case.is_fake)
        library = opreg.Library(side.dispatcher, side.namespace, "IMPL", cpp=True)
        library.impl("f", opreg.FALLTHROUGH if then == "fallthrough" else kernel, key)


def register_real(side, case):
    op = side.define(case.schema)

    def logging_kernel(key, then):
        def kernel(keys, x, y):
            side.note(key)
            if then == "redispatch":
                op.redispatch(side.after(keys, key), x, y)
            elif then == "recall":
                with side.exclude(str(keys.highestPriorityTypeId()).rpartition(".")[2]):
                    op(x, y)

        return kernel

    for key, then in case.kernels.items():
        if key == "Meta" and case.is_fake:
            torch.library.register_fake(op, lambda x, y: side.note("Meta"), lib=side.library)
        elif then == "return":
            side.library.m.impl("f", key, lambda x, y, key=key: side.note(key), False)
        else:
            side.impl("f", None if then == "fallthrough" else logging_kernel(key, then), key, True)
    return op


def real_context(side, name, monkeypatch):
    if name not in INFRA:
        guards = {"inference": side.inference_mode, "no-grad": side.no_grad}
        if name == "autocast":
            return side.autocast("cpu")
        return guards[name]() if name in guards else side.logging_mode(name.removeprefix("mode:"))
    if name == "proxy":
        tracer = PythonKeyTracer()
        tracer.graph, tracer.root, tracer.tensor_attrs = torch.fx.Graph(), torch.nn.Module(), {}
        mode = ProxyTorchDispatchMode(tracer, "real")
    else:
        mode = FakeTensorMode(allow_non_fake_inputs=True) if name == "fake" else FunctionalTensorMode()
    handle = type(mode).__torch_dispatch__

    def logged(self, op, types, args=(), kwargs=None):
        if side.namespace not in str(op):
            return handle(self, op, types, args, kwargs)
        side.note("mode", name)
        result = handle(self, op, types, args, kwargs)
        if result is NotImplemented:
            side.log.pop()
        return result

    monkeypatch.setattr(type(mode), "__torch_dispatch__", logged)
    return mode


def real_steps(side, case):
    op = register_real(side, case)
    tensors = [side.tensor([[1.0]], kind) for kind in case.kinds]
    with pytest.MonkeyPatch.context() as monkeypatch, ExitStack() as stack:
        for name in case.under:
            stack.enter_context(real_context(side, name, monkeypatch))
        try:
            op(*tensors)
        except RuntimeError:
            side.note("fails")
    return [entry[:2] for entry in side.log]


def visible(trace):
    """The steps that PyTorch lets us see: those through our own kernels and handlers."""
    seen = []
    for step in trace.steps:
        if step.mode:
            seen.append(("mode", step.mode))
        elif step.key == "Python":
            seen.append(("subclass",))
        elif step.then and step.label not in (None, "backend fallback"):
            seen.append((step.registered_at,))
    return seen + [("fails",)] * (trace.outcome != "ok")


@pytest.mark.parametrize("first_seed", range(0, 1000, 250))
def test_predicted_recorded_and_real_steps_agree(live_base, first_seed):
    for seed in range(first_seed, first_seed + 250):
        case = Case(seed)
        with both_sides(live_base) as (ours, real):
            register_ours(ours, case)
            name = f"{ours.namespace}::f"
            trace = opreg.dispatch(ours.dispatcher, name, tensors=case.kinds, under=case.under)
            call_context = call_context_of(live_base, tensors=case.kinds, under=case.under)
            run = run_call(ours.runtime, ours.dispatcher.operator(name), ["[[1.0]]"] * 2, call_context)
            recorded = [(e.key, e.label, e.debug, e.assumed, e.mode) for e in run.events if e.depth == 0]
            assert recorded == [(s.key, s.label, s.debug, s.assumed, s.mode) for s in trace.steps], case
            assert run.outcome == trace.outcome, case
            assert visible(trace) == real_steps(real, case), case


def test_a_fake_tensor_alone_enters_its_mode(live_base, monkeypatch):
    with both_sides(live_base) as (ours, real):
        op = real.define("f(Tensor x) -> ()", Meta=lambda x: real.note("Meta"))
        ours.define("f(Tensor x) -> ()", Meta=print)
        fake = real_context(real, "fake", monkeypatch).from_tensor(torch.ones(1))
        handle = type(fake).__torch_dispatch__

        def logged(cls, *arguments):
            real.note("subclass")
            return handle(*arguments)

        monkeypatch.setattr(type(fake), "__torch_dispatch__", classmethod(logged))
        op(fake)
        assert visible(opreg.dispatch(ours.dispatcher, f"{ours.namespace}::f", tensors="fake")) == real.log


@pytest.mark.parametrize("returns", ["()", "Tensor(a!)"])
def test_a_functional_mode_and_an_operator_that_mutates(live_base, monkeypatch, returns):
    with both_sides(live_base) as (ours, real):
        for side in (ours, real):
            op = side.define(f"f(Tensor(a!) x) -> {returns}", CPU=lambda x: real.note("CPU"))
        with real_context(real, "functional", monkeypatch):
            try:
                op(torch.ones(1))
            except RuntimeError as error:
                assert "alias annotations" in str(error)
                real.note("fails")
        assert (
            visible(opreg.dispatch(ours.dispatcher, f"{ours.namespace}::f", under="functional")) == real.log
        )
