import random

import pytest

import opreg
from opreg import FALLTHROUGH, Kernel, Library

CIA, CEA = "CompositeImplicitAutograd", "CompositeExplicitAutograd"
pytestmark = pytest.mark.filterwarnings("ignore::opreg.KernelOverrideWarning")


def operator_with(*keys, torch="2.16"):
    library = Library(opreg.load(torch=torch), "n", "DEF", cpp=True)
    library.define("f(Tensor x) -> Tensor")
    for key in keys:
        library.impl("f", Kernel(name=key), key)
    return library.dispatcher.operator("n::f")


@pytest.mark.parametrize(
    ("keys", "slot", "label"),
    [
        ([CEA, f"{CEA}NonFunctional"], "Undefined", "default backend kernel"),
        ([f"{CEA}NonFunctional"], "SparseCPU", None),
        ([CIA, "CPU"], "AutogradCUDA", "math kernel"),
        ([CIA, "CPU"], "AutogradCPU", "backend fallback"),
        ([CIA, "CPU", "Autograd"], "AutogradCPU", "autograd kernel"),
        ([CIA, "HIP"], "AutogradHIP", "math kernel"),
        ([CIA, "SparseCPU", "Autograd"], "AutogradOther", "ambiguous autogradother"),
        ([CIA, CEA], "NestedTensorCPU", None),
        ([f"{CIA}NestedTensor", CEA], "AutogradNestedTensor", "nested kernel"),
        (["FuncTorchBatchedDecomposition"], "FuncTorchBatched", "batched kernel"),
    ],
)
def test_which_rule_fills_a_slot(keys, slot, label):
    found = operator_with(*keys).slot(slot)
    assert (found and found.label) == label


@pytest.mark.parametrize(
    ("first", "second", "slot"),
    [
        (CIA, CEA, "AutogradCPU"),
        (CIA, "SparseCPU", "AutogradOther"),
        (CIA, "NestedTensorCPU", "AutogradNestedTensor"),
    ],
)
def test_order_decides_whether_a_slot_goes_stale(first, second, slot):
    stale = operator_with(first, second)
    assert stale.stored_slot(slot).label == "math kernel"
    assert stale.stored_slot(slot) != stale.slot(slot)
    assert not operator_with(second, first).state.stale


def test_a_keyless_cpp_kernel_refreshes_everything():
    assert not operator_with(CIA, CEA, "").state.stale


def test_in_2_4_a_batched_decomposition_refreshes_nothing():
    assert (
        operator_with("FuncTorchBatchedDecomposition", torch="2.4")
        .stored_slot("FuncTorchBatched")
        .is_fallback
    )


@pytest.mark.parametrize("seed", range(30))
def test_registering_then_removing_in_any_order_restores_the_dumps(seed):
    rng, dispatcher = random.Random(seed), opreg.load(torch="2.16")
    name = rng.choice(["aten::linear", "aten::add.Tensor", "aten::empty.memory_format"])
    before = opreg.dump_state(dispatcher, name) + opreg.dump_table(dispatcher, name)
    library, keys = (
        Library(dispatcher, "aten", "IMPL", cpp=True),
        [*dispatcher.keys.aliases, "CPU", "XLA", "Sparse"],
    )
    handles = [library.impl(name, rng.choice([FALLTHROUGH, Kernel()]), rng.choice(keys)) for _ in range(8)]
    handles.append(Library(dispatcher, "_", "IMPL").fallback(FALLTHROUGH, "AutocastXLA"))
    rng.shuffle(handles)
    for handle in handles:
        handle.remove()
    assert opreg.dump_state(dispatcher, name) + opreg.dump_table(dispatcher, name) == before
