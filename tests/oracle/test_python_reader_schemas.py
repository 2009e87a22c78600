"""Inferred schemas equal those of `torch.library.infer_schema`, and so do the refusals."""

import pytest

from opreg.loader.needs import unmet
from opreg.model.declarations import DefDecl
from tests.readers.memory_project import readings_of

HEAD = """
import collections.abc, math, typing, torch
from typing import Any, List, Optional, Sequence, Tuple, Union
from torch import Tensor
from torch.types import Number
Maybe = Optional[Tensor]
Count = typing.NewType('Count', int)
EPS = 2 ** -3
"""
BASES = ["Tensor", "int", "float", "bool", "str", "Number", "torch.dtype", "torch.device", "complex", "Any"]
BASES += ["Count", "typing.Annotated[Tensor, 1]"]
SHAPES = [
    *("{}", "'{}'", "Optional[{}]", "{} | None", "Union[None, {}]", "List[{}]", "list[{}]", "Sequence[{}]"),
    *("collections.abc.Sequence[{}]", "list[Optional[{}]]", "Optional[List[{}]]", "list[{}] | None"),
    *("list[list[{}]]", "Tuple[{}]", "tuple[{}, int]", "tuple[{}, ...]", "Union[{}, int]"),
]
TYPES = [shape.format(base) for shape in SHAPES for base in BASES]
TYPES += ["Maybe", "None", "int | float | bool", "list", "torch.Size", "tuple[()]"]
TYPES += ["torch.FloatTensor", "Optional[torch.LongTensor]"]
DEFAULTS = ["None", "-1", "1e-6", "True", "'a b'", "torch.half", "torch.bfloat16", "torch.device('cuda')"]
DEFAULTS += ["EPS", "float('inf')", "-math.inf", "[1]", "()"]
CASES = {
    "parameters": [(f"(x: {t}) -> None", "()") for t in TYPES],
    "returns": [(f"() -> {t}", "()") for t in TYPES],
    "defaults": [(f"(x: int = {default}) -> None", "()") for default in DEFAULTS],
    "mutations": [
        ("(n: int, x: Tensor, y: Maybe, *, z: list[Tensor]) -> None", mutated)
        for mutated in ("['x']", "{'y', 'z'}", "'unknown'", "'x'", "['n']", "['w']")
    ],
    "signatures": [(s, "()") for s in ("(x) -> int", "(x: int)", "(*x: int) -> int", "(x: int, /) -> int")],
}


def pytorchs(source):
    namespace = {}
    try:
        exec(source, namespace)
    except ValueError:
        return "uninferable-schema"
    return namespace["schema"]


def ours(source, base):
    text = f"{source}\nL = torch.library.Library('a', 'DEF')\nL.define(schema)"
    reading = readings_of({"m.py": text}, "python")["m.py"]
    found = [d.schema for d in reading.declarations if isinstance(d, DefDecl)]
    refusals = [need.rule for call in reading.calls for need in unmet(call.needs, base.python)]
    return next(iter(refusals + found), "not read")


@pytest.mark.parametrize("kind", CASES)
def test_inference(kind, live_base):
    differences = []
    for signature, mutated in CASES[kind]:
        source = (
            f"{HEAD}def f{signature}: ...\nschema = torch.library.infer_schema(f, mutates_args={mutated})"
        )
        got, expected = ours(source, live_base), pytorchs(source)
        if got != expected:
            differences.append((signature, got, expected))
    assert not differences
