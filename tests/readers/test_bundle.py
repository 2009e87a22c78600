"""The bundled releases. Their agreement with PyTorch itself is checked in tests/oracle."""

from pathlib import Path

import msgspec
import pytest

import opreg
from bundling import text
from bundling.__main__ import INDEX, TEXT
from bundling.release import recorded
from opreg.analysis.bases import bundled_versions, choose_base, open_base
from opreg.dispatcher.facts import Facts
from opreg.dispatcher.packing import tables_of

STORED_SNAPSHOT = Path(__file__).parents[1] / "compatibility" / "version_1" / "snapshot.yaml"


def base(version):
    return open_base(choose_base(version))


@pytest.fixture(scope="module")
def as_text():
    return text.read(TEXT)


def test_every_release_is_bundled_within_the_size_limit(as_text):
    assert bundled_versions() == list(as_text) == [f"2.{minor}" for minor in range(4, 17)]
    assert INDEX.stat().st_size <= 1_500_000


@pytest.mark.parametrize("version", bundled_versions())
def test_the_index_gives_what_the_text_says(version, as_text):
    it = base(version)
    is_same = recorded(it, tables_of(Facts(it.cpp, it.outside, it.python, it.observed))) == as_text[version]
    assert is_same, "run `registries/regenerate --index`"


@pytest.mark.parametrize("version", bundled_versions())
def test_every_release_was_observed(version):
    observed = base(version).observed
    assert "addmm" in observed.calls["aten::linear"].split()
    assert "aten::convolution_overrideable" in observed.raising


def test_a_row_that_comes_back_in_a_later_release_survives_the_text(as_text, tmp_path):
    def small(schema):
        registrations = {"n::f (def)": {"schema": schema}, "n::f CPU": [{}, {"convention": "boxed"}]}
        places = {"n::f": ["registered at a b.cpp:3", "a label: no place", "registered at /dev/null:0"]}
        return msgspec.structs.replace(as_text["2.4"], registrations=registrations, places=places, facts={})

    releases = {"2.8": small("a"), "2.9": small("b"), "2.10": small("a"), "2.11": small("a")}
    text.write(tmp_path, releases)
    assert text.read(tmp_path) == releases
    assert 'n::f (def)\t2.8,2.10..\t{"schema":"a"}' in (tmp_path / "operators.txt").read_text()


def test_a_first_query_needs_no_cache_and_no_yaml(tmp_path, monkeypatch, opreg_cli):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("opreg.readers.yaml_nodes.compose", None)
    assert "aten::add.Tensor" in opreg_cli("dump-state", "aten::add.Tensor", "--torch", "2.9").out
    assert list(tmp_path.iterdir()) == []


def test_dispatchers_on_one_release_share_no_state():
    first, second = opreg.load(), opreg.load()
    before = opreg.dump_state(opreg.load(), "aten::sin")
    library = opreg.Library(first, "aten", "IMPL")
    library.impl("sin", abs, "XLA")
    assert opreg.dump_state(first, "aten::sin") != before == opreg.dump_state(second, "aten::sin")


def test_facts_differ_by_release():
    old, new = base("2.4"), base("2.16")
    assert new.cpp.signatures["aten::relu"] == "at::Tensor relu(const at::Tensor & self)"
    assert "aten::qr" in old.cpp.signatures and "aten::qr" not in new.cpp.signatures
    assert new.outside.script["aten::add.int"] == ("aten::add.int(int a, int b) -> int",)
    assert not new.outside.has("aten::add.Tensor")
    assert new.outside.on_import["_inductor_test::realize"].module == "torch._inductor.test_operators"
    assert {"quantized_decomposed", "c10d_functional", "prim"} <= old.outside.namespaces
    assert (old.python.parameters.get("list[int]"), new.python.parameters["list[int]"]) == (None, "SymInt[]")
    assert "torch.library.register_vmap" in new.python.functions.keys() - old.python.functions.keys()
    assert [base(each).python.refused["second-kernel"] for each in ("2.12", "2.13")] == [True, False]


@pytest.mark.parametrize(
    ("version", "lender", "is_exact"), [("2.6.0", "2.6", True), ("2.30.0", "2.16", False)]
)
def test_a_snapshot_without_facts_takes_those_of_its_release(write, version, lender, is_exact):
    write("old.yaml", STORED_SNAPSHOT.read_text().replace("torch: 2.16.0", f"torch: {version}"))
    for _ in ("cold", "warm"):
        old, bundled = base("old.yaml"), base(lender)
        assert (old.cpp, old.outside, old.python) == (bundled.cpp, bundled.outside, bundled.python)
        assert old.facts_are_exact == is_exact
