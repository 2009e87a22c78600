import pytest

import opreg


@pytest.fixture(scope="module")
def dispatcher():
    return opreg.load(torch="2.16")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("aten.add.Tensor", "aten::add.Tensor"),
        ("torch.ops.aten.mm.default", "aten::mm"),
        ("aten::mm.default", "aten::mm"),
        ("mm", "aten::mm"),
        ("sin", "aten::sin"),
        ("mm.out", "aten::mm.out"),
        ("aten::mm(Tensor self, Tensor mat2) -> Tensor", "aten::mm"),
    ],
)
def test_spellings(dispatcher, typed, name):
    assert dispatcher.operator(typed).name == name


@pytest.mark.parametrize(
    ("typed", "candidates"),
    [
        ("add", ["aten::add.Tensor", "prims::add"]),
        ("aten::add", ["aten::add.Tensor", "aten::add.out"]),
        ("aten::add.tensor", ["aten::add.Tensor"]),
        ("aten::lineer", ["aten::linear"]),
        ("atn::linear", ["aten::linear"]),
    ],
)
def test_an_ambiguous_or_unknown_name_lists_the_candidates(dispatcher, typed, candidates):
    with pytest.raises(opreg.InputError) as caught:
        dispatcher.operator(typed)
    assert all(name in caught.value.help for name in candidates)
