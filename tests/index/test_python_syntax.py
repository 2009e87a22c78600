"""Files in the syntax of later releases, and files with syntax errors."""

import ast

import pytest

from opreg.index.python.syntax import parse
from opreg.source.text import UnreadableFileError
from tests.readers.python.check import check, reading

DEFINE = 'torch.library.define("a::f", "() -> ()")'


@pytest.mark.parametrize(
    "code",
    [
        "type Pair = tuple[int, int]",
        "type Pair[T = int] = tuple[T, T]",
        "def first[T: (int, str), *Ts, **P](x: T) -> T: ...",
        "def first[\n    T,\n\n    U = int,  # a comment\n](x: T) -> T: ...",
        "class Box[T = int](Base):\n    def get[U](self): ...",
        'text = f"{table["key"]!r:>{width}}"',
        'text = ("é"\n  f"{"\\n".join(\n    lines)}")',
        'template = t"{name}"',
        "try: pass\nexcept KeyError, ValueError: pass",
        "lazy import json\nlazy from os import path",
        "flat = [*part for part in parts]",
        "flat = [*part.items() for part in parts], {*a for a in b}, sum(*a for a in b)",
        "merged = {**part for part in parts}, {**a.b() for a in c if a}",
        'template = t"no field", rt""',
        "import os; lazy import json\nif slow: lazy from . import names",
        "type Count = int\ntype(self).count = 0\ntype (self).count = 0\ntype[0] = 1",
    ],
)
def test_newer_syntax_costs_nothing_and_moves_nothing(code):
    result = reading(f"\n{code}\nx = 1; {DEFINE}")
    where = result.declarations[0].origin.location
    assert (result.not_read, where.line, where.column) == ((), code.count("\n") + 3, 8)


def test_newer_syntax_is_understood_where_it_registers():
    source = """
        NAMES = {"op": "g"}
        @custom_op(f"a::{NAMES["op"]}_" f'{"x"}', mutates_args=())
        def f[T](x: Tensor) -> None: ...
        """
    check(source, "3 a def g_x(Tensor x) -> ()\n3 a CompositeExplicitAutograd g_x f")


@pytest.mark.parametrize(
    ("code", "left"),
    [
        ("a = 1\nb = (1,\nc = 2", "a = 1\npass\nc = 2"),
        ("a = 1\nf(\n    x y,\n    z,\n)\nc = 2", "a = 1\npass\nc = 2"),
        ("def f():\n    a = = 1\n    b = 2\nc = 2", "def f():\n    pass\n    b = 2\nc = 2"),
        ("@d\ndef f(:\n    a = 1\nc = 2", "pass\nc = 2"),
        ("if a:\n    b = \nelse:\n    c = 2", "if a:\n    pass\nelse:\n    c = 2"),
        ("if a\n    b = 1\nelse:\n    b = 2\nc = 2", "pass\nc = 2"),
        ("a = 'open\nb = 1\nc = )\nd = 2", "pass\nb = 1\npass\nd = 2"),
        ("  a = 1\nc = 2", "pass\nc = 2"),
        ("a = 1\ndef f(\n    x,\n):\n\nc = 2", "a = 1\npass\nc = 2"),
        ("a = 1\ntry:\n    try: b = 1\n    finally: b = 2\nc = 2", "a = 1\npass\nc = 2"),
        ("if a:\n    try:\n        b = 1\nc = 2", "if a:\n    pass\nc = 2"),
        ("a = 1\ntry:\n    b = 1\nexcept E:\nc = 2", "a = 1\npass\npass\nc = 2"),
        ("a = 1\ntry:\n    b = 1", "a = 1\npass"),
    ],
)
def test_a_syntax_error_costs_its_statement(code, left):
    parsed = parse(code)
    assert ast.unparse(ast.Module(parsed.statements, [])) == left
    assert len(parsed.broken) == left.count("pass")


def test_a_broken_statement_is_listed_and_casts_doubt_only_if_it_may_register():
    result = reading(f"\nx = = 1\n{DEFINE}\n{DEFINE[:-1]} 1)")
    assert len(result.declarations) == 1
    assert [(each.location.line, bool(each.supplies)) for each in result.not_read] == [(2, False), (4, True)]


def test_a_large_file_with_errors_throughout_is_refused():
    with pytest.raises(UnreadableFileError, match="too many syntax errors, the first in line 1"):
        parse("x = = 1\n" * 100_000)
