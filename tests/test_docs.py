"""What the README and the docs show is what opreg does."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import opreg
from opreg.project.config import find_config
from opreg.source.store import FileStore

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"))


def pages_with(language):
    # The examples of the lint rules are faulty on purpose, and the rules' own tests run them.
    pages = [page for page in PAGES if blocks(page, language) and page.name != "lint-rules.md"]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def as_pattern(shown):
    """A line of `...` stands for any lines."""
    return "".join(
        "(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + "\n" for line in shown.splitlines()
    )


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "registries" / "examples", tmp_path / "registries" / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), os.pathsep)


@pages_with("console")
def test_commands_print_what_is_shown(page, checkout):
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block):
            run = subprocess.run(
                command, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            assert re.fullmatch(as_pattern(shown.rstrip("\n")), run.stdout), f"$ {command}\n{run.stdout}"


@pages_with("python")
def test_python_runs(page, checkout):
    run = subprocess.run(
        [sys.executable, "-"], input="\n".join(blocks(page, "python")), text=True, capture_output=True
    )
    assert run.returncode == 0, run.stderr


@pages_with("toml")
def test_configuration_is_accepted(page, write):
    for block in blocks(page, "toml"):
        write("pyproject.toml", block)
        assert find_config(
            FileStore(),
        ).path


def test_the_registry_format_loads_without_a_fault(write, opreg_cli):
    (block,) = blocks(ROOT / "docs" / "registry-format.md", "yaml")
    assert opreg_cli("load", write("r.yaml", block), "--format", "json").json["diagnostics"] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```$|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_every_public_name_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in opreg.__all__ if not re.search(rf"`(opreg\.)?{name}\b", manual)] == []
