import operator

import pytest

import opreg


@pytest.mark.parametrize("combine", [operator.or_, operator.and_, operator.sub])
def test_key_sets_combine_only_within_a_release(combine):
    old, new, also_new = (opreg.load(torch=each).keyset("AutogradCPU") for each in ("2.4", "2.16", "2.16"))
    assert combine(new, also_new).bits == combine(new, new).bits
    with pytest.raises(opreg.InputError, match="two PyTorch releases"):
        combine(old, new)


@pytest.mark.parametrize("kind", ["DEF", "FRAGMENT", "IMPL"])
def test_a_library_needs_a_namespace(kind):
    with pytest.raises(opreg.InvalidLibraryError, match="not None"):
        opreg.Library(opreg.load(), None, kind)
