import re
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

from opreg_cli.page import Page, Styled

EXAMPLES = Path(__file__).parents[2] / "registries" / "examples"
ESCAPES = r"\x1b\[[\d;]+m|\x1b]8;;.*?\x1b\\"


def in_terminal(*arguments, columns=80):
    command = ["-m", "opreg_cli", *arguments]
    with pexpect.spawn(
        sys.executable, command, cwd=EXAMPLES, dimensions=(50, columns), encoding="utf-8"
    ) as child:
        return child.read().replace("\r\n", "\n")


@pytest.fixture(autouse=True)
def colour_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for name in ("NO_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    "arguments",
    [
        ["dispatch", "aten::sin", "--tensor", "privateuse1"],
        ["dump-state", "aten::add.Tensor"],
        ["dump-state", "aten::linear", "--table"],
        ["keys"],
        ["coverage"],
        ["coverage", "--backend", "PrivateUse1"],
        ["diff", "2.13", "2.16"],
        ["ops", "aten::conv"],
        ["rules"],
        ["rules", "missing-fake"],
        ["where", "aten::add.Tensor", "-r", "extension.yaml"],
        ["load", "mistakes.yaml"],
        ["lint", "mistakes.yaml"],
    ],
    ids=" ".join,
)
def test_output_is_coloured_and_fits_80_columns(arguments):
    plain, styles = re.subn(ESCAPES, "", in_terminal(*arguments))
    assert styles and max(map(len, plain.splitlines())) <= 80


def test_no_color_turns_colour_off_and_the_flag_turns_it_on(monkeypatch, opreg_cli):
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in in_terminal("keys")
    assert "\x1b" in opreg_cli("keys", "--color", "always").out


def test_a_table_wraps_its_widest_column_and_drops_empty_ones():
    page = Page(30, colour=False)
    page.table([["key", "", "one two three four five six seven"], ["other", "", "x"]])
    assert page.text() == "  key    one two three four\n         five six seven\n  other  x\n"


def test_the_caret_stands_under_its_character_after_tabs_and_wide_letters(write, opreg_cli):
    write("a.cpp", 'TORCH_LIBRARY(n, m) {\n\t/* 大 */ m.def("f(Tensr x) -> ()");\n}')
    source, marks = opreg_cli("load", "a.cpp").out.splitlines()[4:6]
    assert marks.index("^") == source.index("Tensr") + 1 and marks.count("^") == 5


def test_a_table_that_cannot_fit_puts_its_last_column_under_the_one_before():
    page = Page(30, colour=False)
    page.table([["key", "a-long-unbroken-word", "another/long/path.cpp:1"]])
    assert page.text() == "  key  a-long-unbroken-word\n       another/long/path.cpp:1\n"


def test_a_table_takes_no_text_for_markup():
    page = Page(40, colour=True)
    page.table([["[bold]x[/bold]", ":smile:", "\x1b[2J"]])
    assert page.text() == "  [bold]x[/bold]  :smile:  \\x1b[2J\n"


def test_a_label_that_is_too_long_stands_above_its_row():
    page = Page(36, colour=False)
    page.entries([["key", "some/long/path.cpp"], ["a-very-long-unbroken-key", "x"]])
    assert page.text().splitlines() == [
        "  key             some/long/path.cpp",
        "  a-very-long-unbroken-key",
        " " * 18 + "x",
    ]


@pytest.mark.parametrize("arguments", ["dispatch aten::linear", "dump-state aten::linear --table"])
def test_the_quickest_queries_do_without_rich(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "opreg_cli", *arguments.split(), "--color", "always"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "click" in imported and "rich" not in imported


def test_a_schema_wraps_only_between_arguments():
    page = Page(29, colour=False)
    page.paragraph(Styled("n::f(Tensor! out, Tensor input, int[2] size=[1, 1]) -> Tensor", is_list=True))
    assert page.text() == "n::f(Tensor! out,\n  Tensor input,\n  int[2] size=[1, 1])\n  -> Tensor\n"


def test_text_shows_a_schema_as_written_and_json_as_pytorch_prints_it(write, opreg_cli):
    write("a.cpp", 'TORCH_LIBRARY(n, m) { m.def("f(Tensor! out,\\n  float k=1.0) -> ()"); }')
    assert "n::f(Tensor! out, float k=1.0) -> ()" in opreg_cli("dump-state", "f", "-r", "a.cpp").out
    (operator,) = opreg_cli("dump-state", "f", "-r", "a.cpp", "--format", "json").json["operators"]
    assert operator["schema"] == "n::f(Tensor($0! -> ) out, float k=1.) -> ()"


def test_a_diff_shows_a_bare_mark_as_it_is_written(write, opreg_cli):
    for name, mark in (("old.cpp", ""), ("new.cpp", "!")):
        write(name, f'TORCH_LIBRARY(n, m) {{ m.def("f(Tensor{mark} out) -> ()"); }}')
    shown = opreg_cli("diff", "old.cpp", "new.cpp").out
    assert "+ (Tensor! out) -> ()" in shown and "$0" not in shown


def test_only_a_terminal_gets_links_and_they_lead_to_the_file(opreg_cli):
    assert f"\x1b]8;;{(EXAMPLES / 'mistakes.yaml').as_uri()}#9\x1b\\" in in_terminal("load", "mistakes.yaml")
    assert "\x1b]8" not in opreg_cli("load", EXAMPLES / "mistakes.yaml", "--color", "always").out


def test_highlighting_changes_no_character_of_an_excerpt(write, opreg_cli):
    write("a.cpp", 'TORCH_LIBRARY(n, m) {\n  m.def("f(Tensr x) -> ()"); // [bold]:smile: \x1b[2J\n}')
    coloured = opreg_cli("load", "a.cpp", "--color", "always").out
    assert re.sub(ESCAPES, "", coloured) == opreg_cli("load", "a.cpp").out
    assert len(set(re.findall(ESCAPES, coloured.splitlines()[4]))) > 3
