"""Operators and kernels by their names in Python."""

import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio

CUSTOM = """\
import torch

@torch.library.custom_op("own::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2

@twice.register_fake
def _(x):
    return torch.empty_like(x)

@torch.library.custom_op("own::more", mutates_args=())
def more(x: torch.Tensor) -> torch.Tensor:
    return twice(x) + 1

def plain(x: torch.Tensor) -> torch.Tensor:
    return x + 3
bound = torch.library.custom_op("own::assigned", plain, mutates_args=())
"""
CALLER = """\
import own.ops
from own import twice as double
from own.ops import bound, twice
from elsewhere import twice as foreign
try:
    from own.ops import more
except ImportError:
    more = None

def run(x):
    return own.ops.twice(x), double(x), bound(x), foreign(x), more(x), x.twice  # twice too

def hidden(twice):
    return twice(1), [double(2) for double in twice]

class Holder:
    bound = len
    size = bound("twice")
"""


@pytest.fixture
def custom(write):
    write("src/own/ops.py", CUSTOM), write("src/own/__init__.py", "from .ops import twice\n")
    write("app/caller.py", CALLER)
    return "src/own/ops.py", "app/caller.py"


async def test_the_python_name_of_a_custom_op(custom, editor):
    ops, caller = custom
    for start in [
        (ops, "def tw|ice"),
        (ops, "return tw|ice"),
        (ops, "@tw|ice"),
        (caller, "own.ops.tw|ice"),
        (caller, "dou|ble(x)"),
        (caller, "bound, tw|ice"),
    ]:
        assert editor.lines(await editor.ask("definition", *start)) == [(ops, 3)], start
        assert "own::twice(Tensor x)" in (await editor.ask("hover", *start)).contents.value
        uses = await editor.ask("references", *start, context=types.ReferenceContext(False))
        assert editor.lines(uses) == [(caller, 11), (caller, 11), (ops, 13)], start
    for start in [(ops, "bo|und ="), (caller, "bo|und(x)")]:
        assert editor.lines(await editor.ask("definition", *start)) == [(ops, 17)], start
    others = (
        "fore|ign(x)",
        "mo|re(x)",
        "x.tw|ice",
        "# tw|ice",
        "tw|ice(1)",
        "dou|ble(2)",
        'bo|und("',
        "o|ps.twice",
    )
    for marked in others:
        assert await editor.ask("definition", caller, marked) is None, marked


async def test_a_python_name_is_followed_through_unsaved_files(custom, editor):
    ops, _ = custom
    editor.open(ops, f"\n\n{CUSTOM}")
    editor.open("tests/test_new.py", "from own import twice\ntwice(1)\n")
    assert editor.lines(await editor.ask("definition", "tests/test_new.py", "tw|ice(1")) == [(ops, 5)]


REGISTRY = """\
libraries:
  - kind: def
    namespace: reg
    ops: ["f(Tensor x) -> Tensor"]
    impls:
      - {op: f, key: CPU, python: "kernels:on_cpu"}
      - {op: f, key: CUDA, python: "kernels.gpu:Kernels.run"}
      - {op: f, key: XPU, python: "kernels:absent"}
      - {op: f, key: MPS, python: "nowhere:on_cpu"}
"""
CPU = "open(__file__ + '.ran', 'w')\ndef on_cpu(x):\n    return x\n"


async def test_a_registry_leads_to_its_python_kernels(editor, write, opreg_cli):
    registry, cpu, gpu = "reg/ops.yaml", "reg/kernels/cpu.py", "reg/kernels/gpu.py"
    write(cpu, CPU), write("reg/kernels/__init__.py", "from .cpu import on_cpu\n")
    write(gpu, "class Kernels:\n\n    def run(x):\n        pass\n")
    editor.open(write(registry, REGISTRY))

    async def functions():
        return editor.lines(await editor.ask("implementation", registry, '"|f(Tensor'))

    assert await functions() == [(cpu, 2), (gpu, 3), (registry, 8), (registry, 9)]
    editor.open(cpu, f"\n{CPU}")
    assert (await functions())[0] == (cpu, 3)
    assert editor.lines(await editor.ask("definition", cpu, "on_|cpu")) == [(registry, 4)]

    (found,) = opreg_cli("where", "reg::f", "-r", registry, "--format", "json").json["operators"]
    expected = [{"path": cpu, "line": 2}, {"path": gpu, "line": 3}, None, None]
    assert [each["function"] for each in found["kernels"]] == expected
    assert list(editor.root.rglob("*.ran")) == []
