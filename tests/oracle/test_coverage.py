"""Coverage of an empty backend, against real PyTorch's tables and against real calls."""

import json
import re
import subprocess
import sys

import pytest
import torch

import opreg

C = torch._C

# The thread's include set sends every call to a backend that has nothing, and then only `add.out`.
CALLS = """
import json, torch
library, x = torch.library.Library("aten", "IMPL"), torch.ones(2)

def attempt(op, *arguments):
    with torch._C._IncludeDispatchKeyGuard(torch._C.DispatchKey.PrivateUse1):
        try:
            op(*arguments)
        except NotImplementedError as error:
            return str(error).split("'")[1]

calls = {"aten::add.Tensor": (torch.add, x, x), "aten::sin_": (torch.sin_, x)}
before = {name: attempt(*call) for name, call in calls.items()}
library.impl("add.out", lambda *a, out, **k: out, "PrivateUse1")
print(json.dumps([before, {name: attempt(*call) for name, call in calls.items()}]))
"""


@pytest.fixture(scope="module")
def delegates():
    """From PyTorch's own code generator, which the snapshot does not use."""
    import torchgen
    from torchgen.gen import parse_native_yaml

    folder = f"{torchgen.__path__[0]}/packaged/ATen/native"
    functions = parse_native_yaml(f"{folder}/native_functions.yaml", f"{folder}/tags.yaml").native_functions
    return {
        f"aten::{f.func.name}": f"aten::{f.structured_delegate}" for f in functions if f.structured_delegate
    }


def live_slot(name, key):
    """The label of the slot, and whether the non-functional composite is what fills it."""
    row = re.search(rf"^{key}: .* \[([a-z ]+)\]$", C._dispatch_dump_table(name), re.MULTILINE)
    is_structured = C._dispatch_has_kernel_for_dispatch_key(name, "CompositeExplicitAutogradNonFunctional")
    return row and row[1], is_structured and key != "XLA"


@pytest.mark.parametrize("key", ["PrivateUse1", "XLA", "CPU"])
def test_every_aten_operator(live_base, delegates, key):
    def expected(name):
        label, is_structured = live_slot(name, key)
        if label == "default backend kernel" and is_structured and name in delegates:
            return "missing" if expected(delegates[name]) == "missing" else "composite"
        return {None: "missing", "kernel": "kernel"}.get(label, "composite")

    coverage = opreg.backend_coverage(opreg.Dispatcher(live_base), key, namespaces="aten")
    assert len(coverage.operators) > 3000
    assert {row.name: row.status for row in coverage.operators} == {
        row.name: expected(row.name) for row in coverage.operators
    }


def test_the_todo_list_is_the_empty_slots_and_the_composites_that_raise(live_base):
    coverage = opreg.backend_coverage(opreg.Dispatcher(live_base), "PrivateUse1", namespaces="aten")
    names = [row.name for row in coverage.operators]
    empty = {
        name for name in names if not C._dispatch_has_computed_kernel_for_dispatch_key(name, "PrivateUse1")
    }
    raising = {name for name in names if name.endswith("_overrideable")}
    assert {task.name for task in coverage.todo} == empty | raising
    assert coverage.verdicts["missing"] == sum(len(task.unlocks) for task in coverage.todo) > len(empty)
    if torch.__version__.startswith("2.13."):
        assert (len(names), len(empty)) == (3110, 866)


def test_real_calls_fail_in_the_delegate_until_it_is_written(live_base):
    def blockers(dispatcher):
        coverage = opreg.backend_coverage(dispatcher, "PrivateUse1", operators=["add.Tensor", "aten::sin_"])
        return {row.name: row.delegate if row.status == "missing" else None for row in coverage.operators}

    output = subprocess.run([sys.executable, "-c", CALLS], check=True, stdout=subprocess.PIPE).stdout
    before, after = json.loads(output)
    assert before == {"aten::add.Tensor": "aten::add.out", "aten::sin_": "aten::sin.out"}
    dispatcher = opreg.Dispatcher(live_base)
    assert blockers(dispatcher) == before
    library = opreg.Library(dispatcher, "aten", "IMPL", "PrivateUse1")
    library.impl("add.out", lambda *arguments: None)
    assert blockers(dispatcher) == after
