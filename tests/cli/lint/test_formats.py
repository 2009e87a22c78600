"""Each format has what its reader requires, and users' text stays text in it."""

import json
import re
from pathlib import Path

import pytest
import yaml

from tests.cli.lint.conftest import FAULTY

ODD_PATH = "a b,50%/é.yaml"
ODD_KEY = 'libraries:\n- {kind: impl, namespace: n, key: "[x](1){0}%0A##[error]\\e[2J"}\n'


def test_concise(faulty, opreg_cli):
    assert "\nops.yaml:6:9: error[duplicate-def]: acme::f is" in opreg_cli("lint", "--format", "concise").out


def test_github(write, opreg_cli):
    write(ODD_PATH, FAULTY)
    error, warning, *rest = opreg_cli("lint", "--format", "github").out.splitlines()
    assert error.startswith(
        "::error file=a b%2C50%25/é.yaml,line=6,endLine=6,col=9,endColumn=10,title=opreg (duplicate-def)"
        "::a b,50%25/é.yaml:6:9: acme::f is already defined%0A"
    )
    assert warning.startswith("::warning file=")
    assert not any(line.startswith("::") for line in rest)


@pytest.mark.parametrize("name", ["text", "concise", "json", "github", "sarif", "gitlab"])
def test_no_escape_or_workflow_command_gets_through(write, opreg_cli, name):
    write("::warning::\n::x.yaml", ODD_KEY)
    result = opreg_cli("lint", "--format", name)
    commands = [line.split()[0] for line in result.out.splitlines() if line.lstrip().startswith("::")]
    assert (result.status, commands) == (1, ["::error"] if name == "github" else [])
    assert "\x1b" not in result.out
    assert "##[" not in result.out


def test_sarif_has_every_field_that_github_requires(write, opreg_cli):
    write(ODD_PATH, FAULTY)
    log = opreg_cli("lint", "--format", "sarif").json
    (run,) = log["runs"]
    assert (log["version"], "sarif" in log["$schema"], run["tool"]["driver"]["name"]) == (
        "2.1.0",
        True,
        "opreg",
    )
    rules = run["tool"]["driver"]["rules"]
    for rule in rules:
        assert rule["id"] and rule["help"]["text"]
        assert 0 < len(rule["shortDescription"]["text"]) <= len(rule["fullDescription"]["text"]) <= 1024
    assert [each["level"] for each in run["results"]] == ["error", "warning"]
    for result in run["results"]:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["message"]["text"] and list(result["partialFingerprints"]) == ["opreg/v1"]
    error = run["results"][0]
    assert error["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b%2C50%25/%C3%A9.yaml"},
        "region": {"startLine": 6, "startColumn": 9, "endLine": 6, "endColumn": 10},
    }
    assert "[the first one](1)" in error["message"]["text"]
    assert error["relatedLocations"][0]["id"] == 1


def test_users_text_makes_no_link_in_sarif(write, opreg_cli):
    write("ops.yaml", ODD_KEY)
    (result,) = opreg_cli("lint", "--format", "sarif").json["runs"][0]["results"]
    assert r"\[x\](1){{0}}" in result["message"]["text"]


def test_gitlab_fingerprints_are_unique_and_survive_moved_lines(write, opreg_cli, monkeypatch):
    write(".git/HEAD", "")
    write("src/ops.yaml", f"{FAULTY}      - f(Tensor y) -> Tensor\n")
    monkeypatch.chdir("src")
    before = opreg_cli("lint", "--format", "gitlab").json
    assert [each["severity"] for each in before] == ["critical", "minor", "critical"]
    assert before[0]["location"] == {"path": "src/ops.yaml", "lines": {"begin": 6}}
    assert before[0]["check_name"] == "duplicate-def"
    assert before[0]["description"].startswith("acme::f is already defined")
    Path("ops.yaml").write_text("\n" + Path("ops.yaml").read_text())
    after = opreg_cli("lint", "--format", "gitlab").json
    assert len({each["fingerprint"] for each in before}) == 3
    assert [each["fingerprint"] for each in after] == [each["fingerprint"] for each in before]


@pytest.mark.parametrize("name", ["k\n::error::text", "k ##[error]text"])
def test_an_export_holds_no_workflow_command_and_loses_no_text(write, opreg_cli, name):
    write("r.yaml", FAULTY.replace("kernel: f", f"kernel: {json.dumps(name)}"))
    text = opreg_cli("export", "r.yaml").out
    assert not re.search(r"(?m)^\s*::|##\[", text)
    assert yaml.safe_load(text)["libraries"][0]["impls"][0]["kernel"] == name
