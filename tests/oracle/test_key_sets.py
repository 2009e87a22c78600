import contextlib
import random

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

import opreg
from opreg import Dispatcher, KeySet
from opreg.dispatcher.tensor_kinds import tensor_kind
from opreg.query.call_context import call_context_of
from tests.oracle.random_registrations import TORCH_KEYS, C, torch_keyset

pytestmark = pytest.mark.filterwarnings("ignore")


class Subclass(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        raise NotImplementedError


def within(context, make):
    with context:
        return make()


def ones(**options):
    return torch.ones(2, 2, **options)


TENSORS = {
    "cpu": ones,
    "CPU": lambda: ones(requires_grad=True),
    "inference-cpu": lambda: within(torch.inference_mode(), ones),
    "meta": lambda: ones(device="meta"),
    "mkldnn": lambda: ones().to_mkldnn(),
    "sparse-cpu": lambda: ones().to_sparse(),
    "sparse-meta": lambda: ones().to_sparse().to("meta"),
    "sparse-csr-cpu": lambda: ones().to_sparse_csr(),
    "quantized-cpu": lambda: torch.quantize_per_tensor(ones(), 1.0, 0, torch.qint8),
    "nested-cpu": lambda: torch.nested.nested_tensor([ones(), ones()]),
    "jagged-cpu": lambda: torch.nested.nested_tensor([ones(), ones()], layout=torch.jagged),
    "conj-cpu": lambda: ones(dtype=torch.complex64).conj(),
    "neg-cpu": lambda: torch._neg_view(ones()),
    "zero-cpu": lambda: torch._efficientzerotensor(2),
    "functional-cpu": lambda: torch._to_functional_tensor(ones()),
    "subclass-cpu": lambda: torch.Tensor._make_wrapper_subclass(Subclass, (2,)),
    "fake-cpu": lambda: within(FakeTensorMode(), ones),
    "fake-cuda": lambda: within(FakeTensorMode(), lambda: torch.empty(2, device="cuda")),
}
CONTEXTS = {
    "no-grad": torch.no_grad,
    "inference": torch.inference_mode,
    "autocast": lambda: torch.autocast("cpu"),
    "fake": FakeTensorMode,
    "mode:log": TorchDispatchMode,
}


@pytest.mark.parametrize("kind", TENSORS)
def test_tensor_kinds(live_base, kind):
    assert tensor_kind(kind, live_base).bits == C._dispatch_keys(TENSORS[kind]()).raw_repr()


@pytest.mark.parametrize("device", ["cuda", "xpu", "mps", "hpu", "xla", "mtia", "hip", "ve", "lazy", "ipu"])
def test_devices_that_this_build_lacks(live_base, device):
    tensor = torch.Tensor._make_wrapper_subclass(Subclass, (2,), device=torch.device(device, 0))
    assert tensor_kind(f"subclass-{device}", live_base).bits == C._dispatch_keys(tensor).raw_repr()


@pytest.mark.parametrize("under", [[], *([name] for name in CONTEXTS), ["autocast", "inference", "mode:log"]])
def test_contexts(live_base, under):
    with contextlib.ExitStack() as stack:
        for name in under:
            stack.enter_context(CONTEXTS[name]())
        included, excluded = C._dispatch_tls_local_include_set(), C._dispatch_tls_local_exclude_set()
    thread = call_context_of(live_base, under=under).thread
    assert (thread.included, thread.excluded) == (included.raw_repr(), excluded.raw_repr())


def test_set_arithmetic(live_base):
    dispatcher, rng = Dispatcher(live_base), random.Random(0)
    names = list(dispatcher.keys.bits)[1:]
    for _ in range(1000):
        left, right = (rng.sample(names, rng.randint(0, 4)) for _ in range(2))
        key = rng.choice(names)
        ours = dispatcher.keyset(*left), dispatcher.keyset(*right)
        theirs = torch_keyset(left), torch_keyset(right)
        for operation in (KeySet.__or__, KeySet.__and__, KeySet.__sub__):
            model, real = operation(*ours), getattr(theirs[0], operation.__name__)(theirs[1])
            assert (model.bits, str(model)) == (real.raw_repr(), str(real))
        assert (key in ours[0]) == theirs[0].has(TORCH_KEYS[key])
        assert (
            ours[0].after(key).bits == (theirs[0] & C._dispatch_keyset_full_after(TORCH_KEYS[key])).raw_repr()
        )
        if list(ours[0]) and ours[0].bits & dispatcher.keys.backend_bits:
            assert ours[0].highest == C._dispatch_key_name(theirs[0].highestPriorityTypeId())


def test_a_zero_tensor_cannot_be_changed(live_base):
    real, ours = torch.library.Library("zeros", "DEF"), opreg.Library(Dispatcher(live_base), "zeros", "DEF")
    for library in (real, ours):
        library.define("f(Tensor(a!) x) -> ()")
        library.impl("f", lambda x: None, "CPU")
    with pytest.raises(RuntimeError):
        torch.ops.zeros.f(TENSORS["zero-cpu"]())
    assert opreg.dispatch(ours.dispatcher, "zeros::f", tensors="zero").outcome == "error"
