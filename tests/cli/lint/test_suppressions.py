"""Suppression comments in the three languages."""

import pytest

from tests.cli.lint.conftest import ERROR, FAULTY, WARNING

IGNORE = "opreg: ignore[missing-kernel] written elsewhere"
PYTHON = "import torch\nlib = torch.library.Library('acme', 'DEF')\n"
CPP = "TORCH_LIBRARY(acme, m) {\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", f"libraries:\n- kind: def\n  namespace: n\n  ops:\n  - f(Tensor x) -> ()  # {IGNORE}"),
        ("a.yaml", f"libraries:\n- kind: def\n  namespace: n\n  ops:\n  # {IGNORE}\n  - f(Tensor x) -> ()"),
        ("a.py", f"{PYTHON}lib.define('f(Tensor x) -> ()')  # noqa: E501  # {IGNORE}\n"),
        ("a.py", f"{PYTHON}# {IGNORE},\n# as this line goes on to say\n\nlib.define('f(Tensor x) -> ()')\n"),
        ("a.py", f"{PYTHON}lib.define(\n    'f(Tensor x) -> ()'\n)  # {IGNORE}\n"),
        ("a.py", f"\ufeff{PYTHON}# {IGNORE}\nlib.define('f(Tensor x) -> ()')".replace("\n", "\r\n")),
        ("a.cpp", f'{CPP}  m.def("f(Tensor x) -> ()");  // {IGNORE}\n}}'),
        ("a.cpp", f'{CPP}  /* {IGNORE}\n   * at length */\n  m.def(\n    "f(Tensor x) -> ()");\n}}'),
    ],
)
def test_a_comment_covers_its_statement(write, found, opreg_cli, name, text):
    write(name, text.replace("opreg:", "nobody:").encode())
    assert [each.split()[1] for each in found()] == ["missing-kernel"]
    write(name, text.encode())
    assert found() == []
    assert "(1 suppressed)" in opreg_cli("lint").out


def test_text_in_a_string_is_no_comment(write, found):
    write("a.py", f"{PYTHON}lib.define('f(Tensor x) -> ()'); note = '# {IGNORE}'\n")
    assert found() == ["warning missing-kernel a.py:3"]


def test_a_comment_counts_in_a_file_that_registers_nothing(faulty, write, found):
    write("caller.py", "import torch\ntorch.ops.acme.h(1)  # opreg: ignore[undefined-use]\n")
    assert found() == [ERROR, WARNING]


@pytest.mark.parametrize(
    ("comment", "flags", "expected"),
    [
        ("opreg: ignore[duplicate-def]", "", [WARNING]),
        ("opreg:ignore [duplicate-def, int-size]", "", [WARNING]),
        ("opreg: ignore[duplicate-def, int-size]", "--extend-select int-size", ["unused", WARNING]),
        ("opreg: ignore[missing-kernel]", "", [ERROR, "unused", WARNING]),
        ("opreg: ignore[missing-kernel]", "--ignore missing-kernel", [ERROR]),
        ("opreg: ignore[duplicate-deff]", "", [ERROR, "invalid", WARNING]),
        ("opreg: ignore", "", [ERROR, "invalid", WARNING]),
        ("opreg: disable=duplicate-def", "", [ERROR, "invalid", WARNING]),
        ("opreg: a linter", "", [ERROR, WARNING]),
    ],
)
def test_comments_that_do_nothing_are_reported(write, found, comment, flags, expected):
    write("ops.yaml", FAULTY.replace("- f(Tensor x) -> Tensor", f"- f(Tensor x) -> Tensor  # {comment}"))
    spelled = [each if " " in each else f"warning {each}-suppression ops.yaml:6" for each in expected]
    assert found(*flags.split()) == spelled


def test_stacked_comments_all_cover_the_statement_below_them(write, found):
    comments = "# opreg: ignore[missing-kernel]\n\n" * 3
    write("ops.py", f'import torch\n{comments}torch.library.define("n::f", "() -> ()")\n{comments}x = 1\n')
    assert found() == [f"warning unused-suppression ops.py:{line}" for line in (9, 11, 13)]
