"""What was released keeps working. surface.txt only ever gains lines, and version_1/ never changes."""

import subprocess
import sys
from pathlib import Path

import pytest

import opreg
from tests.compatibility.surface import surface

HERE = Path(__file__).parent


@pytest.fixture
def stored(monkeypatch):
    monkeypatch.chdir(HERE / "version_1")


def test_nothing_public_is_gone_and_nothing_is_public_by_accident():
    pinned, present = set((HERE / "surface.txt").read_text().splitlines()), set(surface())
    assert pinned - present == set(), "this breaks users' programs"
    assert present - pinned == set(), "add these to surface.txt if they are to be supported for good"


def test_importing_opreg_imports_nothing_else():
    script = "import sys, opreg; print([name for name in sys.modules if name.startswith('opreg.')])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_a_registry_with_every_field(stored, opreg_cli):
    assert opreg_cli("load", "registry.yaml", "--format", "json").json["diagnostics"] == []
    dispatcher = opreg.load("registry.yaml")
    assert opreg.dump_state(dispatcher, "kept::f").splitlines()[2:] == [
        "debug: the def",
        "alias analysis kind: CONSERVATIVE",
        "CPU: registered at csrc/cpu.cpp:3 :: (Tensor _0) -> Tensor _0 [ boxed unboxed ]",
        "Meta: registered at fakes.py:1 :: (none) [ boxed ]",
        "Autograd[alias]: the def :: (none) [ boxed ]",
        "CompositeExplicitAutograd[alias]: the def :: (none) [ boxed unboxed ]",
    ]
    assert "XLA: fallback [backend fallback]" in opreg.dump_table(dispatcher, "aten::sin")
    assert opreg_cli("call", "kept::f", "[2]", "--format", "json").json["result"] == [-2]


def test_a_snapshot_as_the_base_and_as_an_input(stored):
    for dispatcher in (opreg.load(torch="snapshot.yaml"), opreg.load("snapshot.yaml")):
        assert dispatcher.operator_names() == ["added::g", "aten::sin"]
        assert "schema: added::g(Tensor($0! -> ) x) -> ()" in opreg.dump_state(dispatcher, "added::g")


def test_configuration_a_baseline_and_a_suppression(stored, opreg_cli):
    def rules(*options):
        report = opreg_cli("lint", "--config", "settings.toml", "--format", "json", *options).json
        assert report["torch"] == "2.14"
        return [(each["severity"], each["rule"], each["operator"]) for each in report["diagnostics"]]

    assert rules() == []
    assert rules("--no-baseline") == [
        ("error", "missing-kernel", "_C::old"),
        ("warning", "overridden-kernel", "_C::f"),
        ("warning", "overridden-kernel", "_C::f"),
    ]


def test_accepted_findings_stay_accepted_when_they_are_unfolded_split_or_moved(monkeypatch, opreg_cli):
    """The first release wrote that baseline, and then found nothing."""
    monkeypatch.chdir(HERE / "accepted_findings")
    report = opreg_cli("lint", ".", "--config", "settings.toml", "--format", "json").json
    assert report["diagnostics"] == []
    assert (report["summary"]["suppressed"], report["summary"]["in_baseline"]) == (5, 15)


def test_accepted_mutations_stay_accepted_now_that_bodies_are_read(monkeypatch, opreg_cli):
    """The first release wrote that baseline too. It ignores `likely-mutation`, which hid no certain write."""
    monkeypatch.chdir(HERE / "accepted_mutations")
    assert opreg_cli("lint", ".", "--config", "settings.toml", "--format", "json").json["diagnostics"] == []
    report = opreg_cli(
        "lint", "ignored.py", "--config", "settings.toml", "--no-baseline", "--format", "json"
    ).json
    assert {each["operator"] for each in report["diagnostics"]} == {"ignored::direct", "ignored::inferred"}
