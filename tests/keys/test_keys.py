import pytest

import opreg
from opreg.keys import UnknownKeyError


@pytest.fixture(scope="module")
def dispatcher():
    return opreg.load(torch="2.16", builtins=False)


@pytest.mark.parametrize(
    ("version", "backends", "slots"), [("2.4", 15, 130), ("2.14", 16, 137), ("2.16", 16, 137)]
)
def test_the_model_belongs_to_the_version(version, backends, slots):
    keys = opreg.load(torch=version).keys
    assert (keys.backend_count, len(keys.slots)) == (backends, slots)
    assert (
        ("Named" in keys.slots)
        == keys.in_alias("Functionalize", "CompositeImplicitAutograd")
        == (version == "2.4")
    )


def test_members_are_a_cross_product(dispatcher):
    assert list(dispatcher.keyset("CPU", "AutogradCUDA")) == ["CPU", "CUDA", "AutogradCPU", "AutogradCUDA"]


def test_removal_clears_functionalities_and_keeps_backends(dispatcher):
    emptied = dispatcher.keyset("CPU", "CUDA") - dispatcher.keyset("CUDA")
    assert repr(emptied) == "DispatchKeySet()"
    assert list(dispatcher.keyset("CPU").remove("CPU").add("Sparse")) == ["SparseCPU"]


@pytest.mark.parametrize(
    ("keys", "highest"),
    [
        ((), "Undefined"),
        (("CPU", "Meta"), "Meta"),
        (("CUDA", "AutogradCPU"), "AutogradCUDA"),
        (("Sparse",), "SparseCPU"),
    ],
)
def test_highest(dispatcher, keys, highest):
    assert dispatcher.keyset(*keys).highest == highest


def test_after_an_alias_drops_all_its_members(dispatcher):
    keys = dispatcher.keyset("CPU", "ADInplaceOrView", "AutogradOther", "AutogradCPU", "Tracer")
    assert list(keys.after("Autograd")) == ["CPU", "ADInplaceOrView"]


@pytest.mark.parametrize(
    "spelling",
    ["CUDA", "cuda", "kCUDA", "torch::kCUDA", "DispatchKey.CUDA", "c10::DispatchKey::CUDA", " Cuda "],
)
def test_forgiving_spellings(dispatcher, spelling):
    assert dispatcher.keys.forgiving(spelling) == "CUDA"


@pytest.mark.parametrize("text", ["CPU,AutogradCPU", "cpu, autogradcpu", "DispatchKeySet(CPU, AutogradCPU)"])
def test_lists(dispatcher, text):
    assert dispatcher.keys.parse_list(text) == ["CPU", "AutogradCPU"]


def test_an_unknown_key_lists_candidates(dispatcher):
    with pytest.raises(UnknownKeyError) as caught:
        dispatcher.keys.forgiving("AutogradCDUA")
    assert "AutogradCUDA" in caught.value.help
