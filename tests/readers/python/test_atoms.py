"""What the reader records besides the registrations themselves."""

import pytest

from opreg.model.conditions import Atom, can_hold
from tests.readers.python.check import entries, reading

DEFINE = 'torch.library.define("a::f", "() -> ()")'


@pytest.mark.parametrize(
    ("source", "together"),
    [
        ("if a():\n  D\nelse:\n  D", False),
        ("if a() and b:\n  D\nif not a():\n  D", False),
        ("if x is None:\n  D\nif x is not None:\n  D", False),
        ("try:\n  import fast\n  D\nexcept ImportError:\n  D", False),
        ("def f():\n  if a:\n    D\n    return\n  D\nf()", False),
        ("match kind():\n  case 1:\n    D\n  case _:\n    D", False),
        ("if a:\n  D\nif b:\n  D", True),
    ],
)
def test_branches(source, together):
    first, second = entries("\n" + source.replace("D", DEFINE))
    assert can_hold(first.condition) and can_hold(second.condition)
    assert can_hold(first.condition, second.condition) == together


def test_special_guards():
    assert not entries(f"\nfrom typing import TYPE_CHECKING\nif TYPE_CHECKING:\n  {DEFINE}")
    [guarded] = entries(f'\nif hasattr(torch.ops.a, "g"):\n  {DEFINE}')
    assert [guard.formula for guard in guarded.condition] == [Atom("operator", "a::g")]
    assert entries(f"\ndef later():\n  {DEFINE}")[0].condition
    assert not entries(f"\ndef now():\n  {DEFINE}\nnow()")[0].condition


def function_of(source, kernel="f", options=""):
    registration = f'L = Library("a", "IMPL"); L.impl("f", {kernel}, "CPU"{options})'
    return entries(f"\nimport functools, other\n{source}\n{registration}")[0].function


@pytest.mark.parametrize(
    ("source", "kernel", "options", "expected"),
    [
        ("def f(x, k=1.0, *, b): ...", "f", "", ["x", "k=1.0", "b"]),
        ("def f(keys, x): ...", "f", ", with_keyset=True", ["x"]),
        ("def f(a, x, k): ...", "functools.partial(f, 1, k=2)", "", ["x", "k=..."]),
        ("class C:\n  def f(self, x): ...", "C().f", "", ["x"]),
        ("@torch.no_grad()\ndef f(x): ...", "f", "", ["x"]),
        ("@other.magic\ndef f(x): ...", "f", "", None),
    ],
)
def test_parameters(source, kernel, options, expected):
    parameters = function_of(source, kernel, options).parameters
    assert (parameters and [p.name + (f"={p.default}" if p.default else "") for p in parameters]) == expected


@pytest.mark.parametrize(
    ("last", "alive"), [("pass", False), ("return lib", True), ("KEEP.append(lib)", True)]
)
def test_a_library_in_a_local_variable(last, alive):
    source = f'\ndef f():\n  lib = Library("a", "DEF")\n  lib.define("f() -> ()")\n  {last}'
    assert entries(source)[0].library.kept_alive == alive


def test_columns_count_characters():
    [entry] = entries('\nL = Library("a", "DEF")\nété = L.define("f() -> ()")')
    text = entry.pieces[0].location
    assert (entry.origin.location.column, text.column, text.end_column) == (7, 17, 26)


def test_comments():
    comments = reading('\nx = "# opreg: no"  # opreg: ignore[a]\n  # noqa  # opreg: ignore').comments
    found = [(c.text, c.location.line, c.own_line) for c in comments]
    assert found == [("opreg: ignore[a]", 2, False), ("opreg: ignore", 3, True)]
