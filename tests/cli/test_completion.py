"""Tab completion, through the protocol that the scripts for bash, zsh and fish speak."""

import pytest

from opreg_cli.completion_protocols import install
from opreg_cli.main import cli

REGISTRY = "libraries: [{kind: def, namespace: acme, ops: [rescale(Tensor x) -> Tensor]}]"


@pytest.fixture
def ask(write, monkeypatch, capsys):
    write("acme.yaml", REGISTRY)
    install()

    def ask_as(shell, words, current):
        monkeypatch.setenv("_OPREG_COMPLETE", f"{shell}_complete")
        monkeypatch.setenv("COMP_WORDS", " ".join(["opreg", *words]))
        monkeypatch.setenv("COMP_CWORD", str(current))
        with pytest.raises(SystemExit, match="0"):
            cli.main([], "opreg")
        out, err = capsys.readouterr()
        assert err == ""
        return out.split()

    return ask_as


@pytest.fixture
def bash(ask):
    """Takes the words as bash cuts them."""

    def offers(line):
        words = line.split(" ")
        return [each.removeprefix("plain,") for each in ask("bash", words, len(words))]

    return offers


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("dispatch -r acme.yaml acm", ["acme::rescale"]),
        ("dispatch -r acme.yaml resc", ["rescale"]),
        ("dispatch -r acme.yaml acme ::", ["rescale"]),
        ("dispatch -r acme.yaml acme :: re", ["rescale"]),
        ("dispatch -r acme.yaml torch.ops.acme.r", ["torch.ops.acme.rescale"]),
        ("dispatch resc", []),
        ("where resc", ["rescale"]),
        ("ops --unu", ["--unused"]),
        ("dispatch aten :: mm --keys CPU,autogradcu", ["CPU,AutogradCUDA"]),
        ("dispatch mm --keys = AutogradCU", ["AutogradCUDA"]),
        ("dispatch mm --torch 2.4 --keys Nam", ["Named"]),
        ("dispatch mm --torch 2.4 --keys AutogradMAI", []),
        ("dispatch mm --keys AutogradMAI", ["AutogradMAIA"]),
        ("dispatch mm --tensor fake-sparse-cu", ["fake-sparse-cuda"]),
        ("dispatch mm --under inf", ["inference"]),
        ("ops --torch 2.1", [f"2.{minor}" for minor in range(10, 17)]),
        ("ops --torch snap", ["file,snap"]),
        ("diff 2.4 2.1", [f"2.{minor}" for minor in range(10, 17)]),
        ("diff 2.4 acm", ["file,acm"]),
        ("coverage -r acme.yaml --namespace ac", ["acme"]),
        ("coverage --tag cor", ["core"]),
        ("stub aten::mm aten::addmv.o", ["addmv.out"]),
        ("stub aten::mm --key PrivateUse", ["PrivateUse1", "PrivateUse2", "PrivateUse3"]),
        ("stub aten::mm --language p", ["python"]),
        ("record -o ops.txt -- tra", ["file,tra"]),
        ("rules duplicate-d", ["duplicate-def"]),
        ("lint --select refused,hou", ["refused,housekeeping"]),
    ],
)
def test_bash(bash, line, offers):
    assert bash(line) == offers


def test_the_inputs_own_operators_come_first(bash):
    assert bash("dispatch -r acme.yaml res")[0] == "rescale"


def test_zsh_and_fish_get_whole_words(ask):
    words = ["ops", "-r", "acme.yaml", "acme::r"]
    assert ask("zsh", words, 4) == ["plain", "acme::rescale", "_"]
    assert ask("fish", words, "acme::r") == ["plain,acme::rescale"]
    assert ask("zsh", ["dispatch", "--under=inf"], 2) == ["plain", "--under=inference", "_"]


def test_what_load_remembered_counts(bash, opreg_cli):
    opreg_cli("load", "acme.yaml")
    assert bash("dump-state resc") == ["rescale"]


def test_targets_come_from_the_configuration(bash, write):
    write("pyproject.toml", '[tool.opreg.targets.cuda]\nfiles = ["*.cu"]')
    assert bash("lint --target c") == ["cuda"]


@pytest.mark.parametrize("options", ["-r missing.yaml", "--torch 1.0", "--config acme.yaml"])
def test_a_bad_project_offers_nothing_and_says_nothing(bash, options):
    assert bash(f"dispatch {options} ad") == []
