import re
import sys
from pathlib import Path

import pexpect
import pytest

from opreg_cli.page import Page

EXAMPLES = Path(__file__).parents[2] / "registries" / "examples"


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
        ["load", "mistakes.yaml"],
    ],
    ids=" ".join,
)
def test_output_is_coloured_and_fits_80_columns(arguments):
    plain, styles = re.subn(r"\x1b\[\d+m", "", in_terminal(*arguments))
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
