"""Snapshots before and after an import differ by exactly what the import registered."""

import sys

import pytest

import opreg
from opreg.analysis.snapshot import take_snapshot

PACKAGE = """\
import os
import torch

own = torch.library.Library("diffed", "DEF")
own.define("scale(Tensor x) -> Tensor")
own.impl("scale", lambda x: x, "CPU")
if os.environ.get("DIFFED_WITH_CUDA"):
    own.impl("scale", lambda x: x, "CUDA")
    own.define("fused(Tensor x) -> Tensor")

aten = torch.library.Library("aten", "IMPL")
aten.impl("relu6", lambda x: x, "XLA")
aten.impl("nonzero", lambda x: x, "CPU")

everything = torch.library.Library("_", "IMPL")
everything.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diffed")
    (folder / "src").mkdir()
    (folder / "src" / "diffed.py").write_text(PACKAGE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder / "src"))
        (folder / "after.yaml").write_text(take_snapshot(sys.executable, ("diffed",)).text, encoding="utf-8")
    return folder


def kernels(diff):
    return {each.name: [(kernel.key, kernel.change) for kernel in each.kernels] for each in diff.changed}


def test_what_an_import_did(live_snapshot, folder):
    diff = opreg.diff(live_snapshot, folder / "after.yaml")
    assert (diff.added, diff.removed) == (("diffed::scale",), ())
    assert diff.details["diffed::scale"].kernels == ("CPU",)
    assert kernels(diff) == {"aten::nonzero": [("CPU", "added")], "aten::relu6": [("XLA", "added")]}
    assert not any(each.schema or each.properties for each in diff.changed)
    assert [(each.key, each.change) for each in diff.fallbacks] == [("AutocastPrivateUse1", "added")]
    slots = {each.name: [(s.key, s.old.label, s.new.label) for s in each.slots] for each in diff.changed}
    assert slots == {
        "aten::nonzero": [("CPU", "kernel", "kernel")],
        "aten::relu6": [("XLA", "math kernel", "kernel"), ("AutogradXLA", "math kernel", "backend fallback")],
    }


def test_the_other_way_round(live_snapshot, folder):
    diff = opreg.diff(folder / "after.yaml", live_snapshot)
    assert (diff.added, diff.removed) == ((), ("diffed::scale",))
    assert kernels(diff) == {"aten::nonzero": [("CPU", "removed")], "aten::relu6": [("XLA", "removed")]}


def test_what_the_build_lacks_that_its_sources_have(folder):
    diff = opreg.diff(folder / "after.yaml", folder / "src")
    assert (diff.added, diff.removed, diff.fallbacks) == (("diffed::fused",), (), ())
    assert kernels(diff) == {"diffed::scale": [("CUDA", "added")]}
    assert "DIFFED_WITH_CUDA" in diff.changed[0].kernels[0].condition
    assert "DIFFED_WITH_CUDA" in diff.details["diffed::fused"].condition


def test_sources_say_nothing_of_a_def_that_they_do_not_hold(folder, tmp_path):
    source = tmp_path / "more.py"
    source.write_text('import torch\ntorch.library.impl("diffed::scale", "xpu", lambda x: x)\n')
    (change,) = opreg.diff(folder / "after.yaml", source).changed
    assert change.schema is None
    assert [each.key for each in (*change.kernels, *change.slots)] == ["XPU", "XPU"]
