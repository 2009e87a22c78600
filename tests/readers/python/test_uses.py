"""Where Python code names an operator, and what guards it there."""

from textwrap import dedent

import pytest

from tests.readers.memory_project import readings_of


def uses(source, others=None):
    files = {"m.py": f"import torch\n{dedent(source)}", **(others or {})}
    found = readings_of(files, "uses")
    return found["m.py"].uses if "m.py" in found else ()


def test_only_code_counts():
    [use] = uses("torch.ops.a.f.out(x)  # torch.ops.a.comment\ns = '''\ntorch.ops.a.string'''")
    where = use.location
    assert (use.name, use.overload, where.line, where.column, where.end_column) == ("f", "out", 2, 1, 18)


@pytest.mark.parametrize(
    "source",
    [
        "ops = torch.ops.a\ndef g(): ops.f()",
        "def g():\n  all = torch.ops\n  ours = all.a\n  ours.f()",
        "from torch import ops as o\no.a.f()",
        "import torch as t\nt.ops.a.f()",
        "getattr(torch.ops.a, 'f')()",
        "try:\n  ops = torch.ops.a\nexcept AttributeError:\n  ops = None\nops.f()",
        "class M:\n  def __init__(self):\n    self.C = torch.ops.a\n  def run(self):\n    self.C.f()",
        "from pkg import ours\nours.f()",
        "import pkg.names\npkg.names.ours.f()",
        "from pkg.names import *\nours.f()",
    ],
)
def test_through_an_alias(source):
    others = {
        "pkg/names.py": "import torch\nours = torch.ops.a",
        "pkg/__init__.py": "from .names import ours",
    }
    assert [(use.namespace, use.name, use.guarded) for use in uses(source, others)] == [("a", "f", False)]


@pytest.mark.parametrize(
    "source",
    [
        "ops = torch.ops.a\ndef g(ops): ops.f()",
        "ops = torch.ops.a\ndef g():\n  ops = load()\n  ops.f()",
        "ops = torch.ops.a\nif slow:\n  ops = Fallback()\nops.f()",
        "ops = torch.ops.a\n[ops.f() for ops in modules]",
        "if False:\n  torch.ops.a.f()",
        "torch.ops.load_library(path)\nother.torch.ops.a.f()",
    ],
)
def test_what_only_looks_like_one(source):
    assert uses(source) == ()


def test_arguments_also_through_a_variable_that_holds_the_operator():
    held, called, unpacked = uses("op = torch.ops.a.f\ndef g():\n  op(1, 2, k=3)\n  op.out(*rest)")
    assert (held.arguments, held.through_variable, held.function) == (None, False, None)
    assert (called.arguments.positional, called.arguments.keywords, called.arguments.unpacks) == (
        2,
        ("k",),
        False,
    )
    assert (called.through_variable, called.function.line) == (True, 3)
    assert (unpacked.overload, unpacked.arguments.unpacks) == ("out", True)


@pytest.mark.parametrize(
    ("source", "guarded"),
    [
        ("if HAS:\n  USE", True),
        ("if other and HAS:\n  USE", True),
        ("if other or HAS:\n  USE", False),
        ("if HAS:\n  pass\nelse:\n  USE", False),
        ("if HAS:\n  pass\nUSE", False),
        ("def g():\n  if not HAS:\n    return\n  USE", True),
        ("assert HAS\nUSE", True),
        ("x = USE if HAS else None", True),
        ("HAS and USE", True),
        ("from contextlib import suppress as quiet\nwith quiet(AttributeError):\n  USE", True),
        ("class A:\n  assert HAS\n  x = USE", True),
        ("async def g():\n  async with x:\n    assert HAS\n    USE", True),
        ("match x:\n  case 1 if HAS:\n    USE", True),
        ("match x:\n  case 1 if HAS: pass\n  case 2:\n    USE", False),
        ("def g():\n  if x: return\n  elif not HAS: return\n  USE", True),
        ("def g():\n  if x: pass\n  elif not HAS: return\n  USE", False),
        ("NAME = 'f'\nif hasattr(torch.ops.a, NAME):\n  USE", True),
        ("NAME = 'g'\nif hasattr(torch.ops.a, NAME):\n  USE", False),
        ("def has(n): return hasattr(torch.ops.a, n)\nif has('f'):\n  USE", True),
        ("def has(n): return hasattr(torch.ops.a, n)\nif has('g'):\n  USE", False),
        ("if all(hasattr(torch.ops.a, n) for n in ('f', 'g')):\n  USE", True),
        ("if all(hasattr(torch.ops.a, n) for n in ('g', 'h')):\n  USE", False),
        ("if all(hasattr(torch.ops.a, n) for n in NAMES):\n  USE", True),
        ("if all(hasattr(torch.ops.b, n) for n in NAMES):\n  USE", False),
        ("OK = False\nif HAS:\n  OK = True\nif OK:\n  USE", True),
        ("OK = True\nif HAS:\n  OK = True\nif OK:\n  USE", False),
        ("try:\n  torch.ops.a.f\n  OK = True\nexcept AttributeError:\n  OK = False\nif OK:\n  USE", True),
        ("try:\n  torch.ops.a.g\n  OK = True\nexcept AttributeError:\n  OK = False\nif OK:\n  USE", False),
        ("try:\n  torch.ops.a.f\nexcept AttributeError:\n  OK = True\nif OK:\n  USE", False),
        ("def ok():\n  try:\n    torch.ops.a.f\n    return True\n  except:\n    return\nok() and USE", True),
        ("try:\n  torch.ops.a.f\nexcept AttributeError:\n  pass\nelse:\n  USE", True),
        ("try:\n  torch.ops.a.f\nexcept AttributeError:\n  raise ImportError\nUSE", True),
        ("try:\n  torch.ops.a.f\nexcept AttributeError:\n  pass\nUSE", False),
        ("torch.ops.a.f = fallback\nUSE", True),
        ("with pytest.raises(AttributeError):\n  USE", True),
        ("with pytest.raises(KeyError):\n  USE", False),
        ("x = [USE for _ in y if HAS]", True),
        ("x = {1: 2 for _ in USE if HAS}", False),
        ("if 'f' in dir(torch.ops.a):\n  USE", True),
        ("if 'f' not in dir(torch.ops.a):\n  USE", False),
        ("BUILT = HAS\ndef g():\n  if BUILT:\n    USE", True),
        ("def built(): return HAS\nif built():\n  USE", True),
        ("if getattr(torch.ops.a, 'f', None) is not None:\n  USE", True),
        ("if hasattr(torch.ops.a, 'other'):\n  USE", False),
        ("if hasattr(torch.ops, 'a'):\n  USE", False),
        ("try:\n  USE\nexcept (KeyError, AttributeError):\n  pass", True),
        ("try:\n  USE\nexcept KeyError:\n  pass", False),
        ("try:\n  USE\nexcept LOAD_ERRORS:\n  pass", True),
        ("try:\n  USE\nexcept os.error:\n  pass", False),
        ("try:\n  pass\nexcept Exception:\n  USE", False),
        ("try:\n  def g(): USE\nexcept Exception:\n  pass", False),
        ("with contextlib.suppress(AttributeError):\n  USE", True),
    ],
)
def test_a_guard_excuses_only_what_it_guards(source, guarded):
    found = uses(source.replace("HAS", "hasattr(torch.ops.a, 'f')").replace("USE", "torch.ops.a.f()"))
    assert [use.guarded for use in found if use.arguments] == [guarded]
    assert all(use.guarded for use in found if not use.arguments)


def test_an_attribute_that_also_holds_something_else_is_no_alias():
    assert not uses("def m(self):\n  self.C = torch.ops.a\ndef n(self):\n  self.C = other\n  self.C.f()")
