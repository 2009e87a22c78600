import copy

import numpy as np
import pytest

import opreg
from opreg import Policy

COPIES = [copy.copy, copy.deepcopy, opreg.Tensor.detach, opreg.Tensor.clone, lambda x: x.to(np.float32)]


class Padded(opreg.Tensor):
    def sizes_custom(self):
        return [7]

    def is_contiguous_custom(self, memory_format):
        return memory_format == "channels_last"


def test_a_tensor_works_as_an_array(runtime):
    x = runtime.tensor([[1.0, 2.0], [3.0, 4.0]])
    assert (x * 2 + x).tolist() == [[3, 6], [9, 12]]
    assert (x @ x)[0].tolist() == [7, 10]
    assert np.concatenate([x, x]).shape == (4, 2)
    assert (x.sum(), np.mean(x), x[1, 0], len(x), x.T[0].tolist()) == (10, 2.5, 3, 2, [1, 3])
    same = x
    x += 1
    x[0] = 0
    assert x is same
    assert np.asarray(x).tolist() == [[0, 0], [4, 5]]


def test_a_tensor_has_the_keys_of_its_kind(runtime):
    assert set(runtime.tensor(1, "sparse-cuda").keys) == {
        "SparseCUDA",
        "ADInplaceOrView",
        "AutogradCUDA",
        "AutocastCUDA",
    }
    with runtime.inference_mode():
        assert set(runtime.tensor(1).keys) == {"CPU", "AutocastCPU"}


def test_detaching_shares_the_data_and_cloning_does_not(runtime):
    x = runtime.tensor([1.0], requires_grad=True)
    detached, cloned = x.detach(), x.clone()
    with runtime.no_grad():
        x[0] = 2
    assert (detached.tolist(), detached.requires_grad) == ([2], False)
    assert (cloned.tolist(), cloned.requires_grad) == ([1], True)


@pytest.mark.parametrize("copied", COPIES)
def test_policies_survive_copying(runtime, copied):
    x = runtime.tensor([1.0]).as_subclass(Padded)
    assert (copied(x).sizes(), copied(x).is_contiguous()) == ((1,), True)
    x.sizes_policy, x.contiguity_policy = Policy.CUSTOM, Policy.NOT_SUPPORTED
    assert copied(x).sizes() == (7,)
    with pytest.raises(opreg.CallError, match="Padded cannot say whether it is contiguous"):
        copied(x).is_contiguous()
    x.sizes_policy, x.contiguity_policy = Policy.NOT_SUPPORTED, Policy.CUSTOM
    assert (copied(x).is_contiguous(), copied(x).is_contiguous("channels_last")) == (False, True)
    with pytest.raises(opreg.CallError, match="Padded has no sizes"):
        copied(x).sizes()


def test_a_fake_tensor_keeps_the_policy(runtime):
    cls = type("Custom", (Padded,), {"sizes_policy": Policy.CUSTOM})
    fake = opreg.FakeMode().from_tensor(runtime.tensor([1.0]).as_subclass(cls))
    assert (fake.has_data, fake.sizes(), fake.size) == (False, (7,), 7)


@pytest.mark.parametrize("kind", ["cpu", "sparse-cuda", "mkldnn", "nested", "jagged", "quantized", "meta"])
def test_the_mode_decides_whether_a_clone_is_an_inference_tensor(runtime, kind):
    normal, frozen = runtime.tensor([[1.0]], kind), runtime.tensor([[1.0]], f"inference-{kind}")
    assert normal.clone().keys == frozen.clone().keys == normal.keys
    with runtime.inference_mode():
        assert normal.clone().keys == frozen.keys


def test_a_custom_policy_needs_its_method(runtime):
    x = runtime.tensor([1.0])
    x.sizes_policy = x.contiguity_policy = Policy.CUSTOM
    with pytest.raises(opreg.CallError, match="sizes_custom"):
        x.sizes()
    with pytest.raises(opreg.CallError, match="is_contiguous_custom"):
        x.is_contiguous()


def test_contiguity_follows_the_array(runtime, define):
    to_channels_last = define("f(Tensor x) -> Tensor", CPU=lambda x: np.moveaxis(x.numpy(), -1, 1))
    x = to_channels_last(runtime.empty([2, 3, 4, 5]))
    assert (x.is_contiguous(), x.is_contiguous("channels_last")) == (False, True)


@pytest.mark.parametrize("copied", COPIES)
def test_a_nested_tensor_has_parts_and_no_sizes(runtime, copied):
    x = copied(runtime.tensor([[1.0], [2.0, 3.0]], "nested"))
    assert [part.tolist() for part in x.unbind()] == [[1], [2, 3]]
    for ask in (x.sizes, lambda: x.shape, lambda: x + 1):
        with pytest.raises(opreg.CallError, match="NestedTensor"):
            ask()


def test_a_meta_tensor_has_sizes_and_no_data(runtime):
    x = runtime.empty([10**6, 10**6], "meta", dtype=np.float32)
    for like in (x * 2, np.empty_like(x), x.clone(), x + np.ones(10**6, np.float32)):
        assert (like.sizes(), like.dtype, like.device) == ((10**6, 10**6), np.float32, "meta")
    assert (x.size, np.ndim(x), np.result_type(x, 1.0)) == (10**12, 2, np.float32)
    for read in (x.numpy, lambda: x[0], lambda: x.sum(), lambda: np.asarray(x)):
        with pytest.raises(opreg.CallError, match="no data"):
            read()


@pytest.mark.parametrize(
    ("data", "kind"),
    [([[1], [2, 3]], "cpu"), (["a"], "cpu"), ([None], "cpu"), (1, "nested"), ([1, [2]], "nested")],
)
def test_data_that_makes_no_tensor(runtime, data, kind):
    with pytest.raises(opreg.CallError):
        runtime.tensor(data, kind)
