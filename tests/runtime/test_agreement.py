"""`dispatch` predicts the steps of `call`, also for devices and versions that no installed PyTorch has."""

import random

import pytest

import opreg
from opreg.query.call_context import call_context_of
from opreg.query.run import run_call

KEYS = (
    "CPU CUDA Meta XLA SparseCUDA NestedTensorCUDA MkldnnCPU CompositeImplicitAutograd "
    "CompositeExplicitAutograd "
    "CompositeImplicitAutogradNestedTensor Autograd AutogradCUDA AutogradNestedTensor ADInplaceOrView "
    "BackendSelect AutocastCUDA AutocastCPU Conjugate Functionalize Python"
)
KINDS = (
    "cpu cuda xla meta sparse-cuda nested-cuda jagged-cuda fake-cuda subclass-cuda conj zero functional-cuda"
)
CONTEXTS = "inference no-grad autocast fake proxy functional mode:a mode:b"
SCHEMAS = {
    "f(Tensor a, Tensor b) -> ()": ["[[1]]", "[[2]]"],
    "f(Tensor(a!) a, Tensor[] b) -> ()": ["[[1]]", "[[[2]]]"],
    "f(int n, *, Device? device=None) -> ()": ["1"],
}


def random_kernel(rng, model, key):
    if model.is_backend(key) or key.startswith("Composite"):
        return opreg.Kernel(lambda *args, **kwargs: None, fake=key == "Meta" and rng.random() < 0.5)
    then = rng.choice(["redispatch", "redispatch", "recall", "return", None])
    return opreg.Kernel(lambda *args, **kwargs: None, then=then) if then else opreg.FALLTHROUGH


@pytest.mark.parametrize("version", ["2.4", "2.14", "2.16"])
def test_call_takes_the_steps_that_dispatch_predicts(version):
    base = opreg.load(torch=version).base
    for seed in range(500):
        rng, dispatcher = random.Random(seed), opreg.Dispatcher(base)
        library = opreg.Library(dispatcher, "t", "DEF", cpp=True)
        schema = rng.choice(list(SCHEMAS))
        library.define(schema)
        keys = rng.sample(KEYS.split(), rng.randint(1, 9))
        for key in sorted(keys, key=lambda key: key != "Meta"):
            library.impl("f", random_kernel(rng, base.keys, key), key)
        tensors = [rng.choice(KINDS.split()) for _ in SCHEMAS[schema]]
        under = rng.sample(CONTEXTS.split(), rng.randint(0, 3))
        under = [each for each in under if each != "autocast" or "meta" not in tensors]
        trace = opreg.dispatch(dispatcher, "t::f", tensors=tensors, under=under)
        call_context = call_context_of(base, tensors=tensors, under=under)
        run = run_call(opreg.Runtime(dispatcher), dispatcher.operator("t::f"), SCHEMAS[schema], call_context)
        ran = [(each.key, each.label, each.mode) for each in run.events if each.depth == 0]
        case = seed, schema, keys, tensors, under, run.message
        assert ran == [(each.key, each.label, each.mode) for each in trace.steps], case
        assert run.outcome == trace.outcome, case
