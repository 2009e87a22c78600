import importlib
import os
import re
import sys

import pytest
import torch

import opreg
from opreg.analysis.bases import choose_base, open_base
from opreg.analysis.registry_files import read_snapshot
from opreg.analysis.snapshot import take_snapshot
from tests.oracle.live_dumps import differing_operators

EXTENSION = """\
import torch
torch.library.define("snap::f", "(Tensor! x, int[] sizes=[1, 1]) -> ()", tags=[torch.Tag.pt2_compliant_tag])
kept = torch.library.Library("snap", "DEF")
kept.impl("f", lambda x: None, "CPU")
kept.impl("f", lambda x: None, "CPU")
kept.impl("never_defined", lambda x: None, "CUDA")
kept.define("stale(Tensor x) -> Tensor")
kept.impl("stale", lambda x: x, "CompositeImplicitAutograd")
kept.impl("stale", lambda x: x, "CompositeExplicitAutograd")
aten = torch.library.Library("aten", "IMPL")
aten.impl("sin", lambda x: x, "CPU")
everything = torch.library.Library("_", "IMPL")
everything.fallback(torch.library.fallthrough_kernel, "AutogradPrivateUse1")
@torch.library.custom_op("snap::no_fake", mutates_args=())
def no_fake(x: torch.Tensor) -> torch.Tensor:
    return x.clone()
try:
    no_fake(torch.ones(1, device="meta"))
    raise SystemExit("PyTorch ran it with no fake")
except RuntimeError:
    print("imports may print")
"""


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extension")
    (folder / "snap_extension.py").write_text(EXTENSION)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        (folder / "snap.yaml").write_text(take_snapshot(sys.executable, ("snap_extension",)).text)
    return folder / "snap.yaml"


def test_every_dump_and_table_agrees(live_snapshot):
    count, differing = differing_operators(sys.executable, live_snapshot)
    assert differing == []
    assert count > 3500


def test_no_location_is_absolute(live_snapshot, extended):
    for path in (live_snapshot, extended):
        assert re.findall(r"""[ '"]/\w.*|.*site-packages.*""", path.read_text()) == []


def test_the_first_layer_does_not_change_between_runs(live_snapshot, extended):
    alone, with_import = (
        path.read_text().partition("\nlibraries:\n")[2] for path in (live_snapshot, extended)
    )
    assert with_import.startswith(alone)


def test_tags_owners_and_delegates(live_snapshot):
    dispatcher = opreg.load(torch=live_snapshot)
    add = dispatcher.operator("aten::add.Tensor").definition
    assert set(add.tags) == {tag.name for tag in torch.ops.aten.add.Tensor.tags}
    assert add.structured_delegate == "aten::add.out"
    assert dispatcher.owners["aten"].location.path.endswith("RegisterSchema.cpp")


def test_both_layers_as_the_base_equal_the_live_process(extended):
    assert differing_operators(sys.executable, extended, ["snap_extension"], extended.parent)[1] == []


def test_as_an_input_the_second_layer_is_the_users_own(extended):
    as_input, as_base = opreg.load(extended), opreg.load(torch=extended)
    assert as_input.changed_names() == [
        "aten::sin",
        "snap::f",
        "snap::never_defined",
        "snap::no_fake",
        "snap::stale",
    ]
    for name in as_input.changed_names():
        assert opreg.dump_state(as_input, name) == opreg.dump_state(as_base, name)
        assert opreg.dump_table(as_input, name) == opreg.dump_table(as_base, name)


def test_an_operator_that_fails_the_invariant_check_is_marked(extended):
    for dispatcher in (opreg.load(extended), opreg.load(torch=extended)):
        trace = opreg.dispatch(dispatcher, "snap::stale")
        assert [step.label for step in trace.steps] == ["backend fallback", "default backend kernel"]
        assert "stale when the snapshot was taken" in trace.warnings[0]
        assert not opreg.dispatch(dispatcher, "snap::f").warnings


def test_a_custom_op_without_a_fake_fails_on_meta(extended):
    for dispatcher in (opreg.load(extended), opreg.load(torch=extended)):
        assert opreg.dispatch(dispatcher, "snap::no_fake", tensors="meta").outcome == "missing-kernel"
        assert opreg.dispatch(dispatcher, "snap::no_fake", under="fake").outcome == "missing-kernel"


def test_another_input_replaces_a_namespace_of_the_second_layer(extended, tmp_path, opreg_cli):
    registry = tmp_path / "new.yaml"
    registry.write_text("libraries: [{kind: def, namespace: snap, ops: ['g() -> ()']}]")
    result = opreg_cli("ops", "-r", extended, "-r", registry, "--format", "json")
    assert [each["name"] for each in result.json["operators"]] == ["aten::sin", "snap::g"]
    assert "other inputs define snap" in result.err


def test_export_of_a_snapshot_keeps_its_dumps(extended, tmp_path, opreg_cli):
    assert opreg_cli("export", extended, "-o", tmp_path / "again.yaml").status == 0
    original, again = opreg.load(extended), opreg.load(tmp_path / "again.yaml")
    assert again.changed_names() == original.changed_names()
    for name in [*original.changed_names(), "aten::mm"]:
        assert opreg.dump_state(again, name) == opreg.dump_state(original, name)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import missing_dependency", "`import broken` failed: ModuleNotFoundError"),
        ("import os; print('last words', flush=True); os.abort()", "last words"),
    ],
)
def test_a_failed_import_keeps_the_old_file(tmp_path, monkeypatch, opreg_cli, source, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.py").write_text(source)
    (tmp_path / "old.yaml").write_text("old")
    result = opreg_cli("snapshot", "--python", sys.executable, "--import", "broken", "-o", "old.yaml")
    assert (result.status, result.out) == (2, "")
    assert expected in result.err
    assert (tmp_path / "old.yaml").read_text() == "old"
    assert not [name for name in os.listdir() if "partial" in name]


def test_the_facts_are_those_of_the_bundled_release(live_snapshot):
    """The bundle comes from the CUDA wheel, which differs in none of these."""
    header, _ = read_snapshot(str(live_snapshot))
    bundled = open_base(choose_base(torch.__version__))
    assert (header.facts.cpp, header.facts.python) == (bundled.cpp, bundled.python)
    assert header.facts.outside.script["aten::len.t"] == (str(torch.ops.aten.len.t._schema),)


def test_a_module_defines_what_the_bundle_says_it_does():
    module = "torch.ao.quantization.fx._decomposed"
    importlib.import_module(module)
    live = {
        name for name in torch._C._dispatch_get_all_op_names() if name.startswith("quantized_decomposed::")
    }
    on_import = open_base(choose_base(torch.__version__)).outside.on_import
    assert {name for name, each in on_import.items() if each.module == module} == live != set()
