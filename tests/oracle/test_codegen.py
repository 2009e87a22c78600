"""The wheel's own `native_functions.yaml`, as opreg reads it, against the dispatcher built from it."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from opreg.model.declarations import DefDecl, ImplDecl
from opreg.readers import codegen
from opreg.schema import parse_schema

# In a fresh process, as other tests register kernels on ATen operators.
LIVE_ATEN = r"""
import json, re, torch
operators = {}
for qualified in torch._C._dispatch_get_all_op_names():
    namespace, _, operator = qualified.partition("::")
    name, _, overload = operator.partition(".")
    dump = torch._C._dispatch_dump(qualified)
    if namespace == "aten" and "RegisterSchema.cpp" in dump:
        found = getattr(getattr(torch.ops.aten, name, None), overload or "default", None)
        kernels = re.findall(r"^(\w+)(?:\[alias\])?(?: \(inactive\))?: registered at (\S+):\d+", dump, re.M)
        operators[operator] = {
            "schema": re.search("^schema: (.*)", dump, re.M)[1],
            "tags": found and [tag.name for tag in found.tags],
            "kernels": [(key, file.rpartition("/")[2]) for key, file in kernels],
        }
print(json.dumps(operators))
"""

# Written by hand into the template of the generated file.
IN_THE_TEMPLATE = {"get_gradients"}

COMPOSITES = [
    "CompositeImplicitAutograd",
    "CompositeImplicitAutogradNestedTensor",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
]
KEYS_OF_EVERY_BUILD = [
    "CPU",
    "SparseCPU",
    "SparseCsrCPU",
    "QuantizedCPU",
    "NestedTensorCPU",
    "Meta",
    *COMPOSITES,
]


@pytest.fixture(scope="module")
def live():
    return json.loads(
        subprocess.run([sys.executable, "-c", LIVE_ATEN], capture_output=True, check=True).stdout
    )


@pytest.fixture(scope="module")
def reading():
    path = Path(find_spec("torchgen").origin).parent / "packaged/ATen/native/native_functions.yaml"
    return codegen.read(path.name, path.read_bytes())


@pytest.fixture(scope="module")
def definitions(reading):
    found = [each for each in reading.declarations if isinstance(each, DefDecl)]
    by_name = {each.schema.partition("(")[0]: each for each in found}
    assert len(by_name) == len(found)
    return by_name


def test_everything_is_read(reading):
    assert reading.not_read == ()


def test_schemas_are_the_live_ones(definitions, live):
    ours = {name: f"aten::{parse_schema(each.schema)}" for name, each in definitions.items()}
    assert len(ours) > 3000
    assert ours == {name: each["schema"] for name, each in live.items() if name not in IN_THE_TEMPLATE}


def test_tags_are_the_live_ones(definitions, live):
    # Only some versions of torchgen add these two, and they follow from the schema.
    implied = {"out", "inplace"}
    theirs = {
        name: set(live[name]["tags"]) - implied for name in definitions if live[name]["tags"] is not None
    }
    assert len(theirs) > 3000
    assert {name: set(definitions[name].tags) - implied for name in theirs} == theirs


@pytest.mark.parametrize("key", KEYS_OF_EVERY_BUILD)
def test_kernels_are_the_generated_ones(reading, live, key):
    def is_generated(file):
        """The other kernels come from `TORCH_LIBRARY_IMPL` blocks that people wrote, and from Python."""
        return file.removesuffix(".cpp").partition("_")[0] == f"Register{key}"

    ours = [each.operator for each in reading.declarations if isinstance(each, ImplDecl) and each.key == key]
    theirs = [
        name
        for name, each in live.items()
        for at, file in each["kernels"]
        if at == key and is_generated(file)
    ]
    assert theirs
    assert sorted(ours) == sorted(theirs)
