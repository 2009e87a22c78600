"""The wheel's own `native_functions.yaml`, as opreg reads it, against the dispatcher built from it."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from torchgen import gen
from torchgen.model import NativeFunctionsGroup

import opreg
from opreg.model.declarations import DefDecl, ImplDecl
from opreg.readers import codegen
from opreg.readers.codegen.variants import grouped_with
from opreg.schema import parse_schema
from tests.oracle import random_codegen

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
    assert reading.not_read == reading.diagnostics == ()


def test_schemas_are_the_live_ones(definitions, live):
    ours = {name: f"aten::{parse_schema(each.schema)}" for name, each in definitions.items()}
    assert len(ours) > 3000
    assert ours == {name: each["schema"] for name, each in live.items() if name not in IN_THE_TEMPLATE}


def test_tags_are_the_live_ones(definitions, live):
    theirs = {name: set(live[name]["tags"]) for name in definitions if live[name]["tags"] is not None}
    assert len(theirs) > 3000
    assert {name: {*definitions[name].tags, *definitions[name].implied_tags} for name in theirs} == theirs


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


def test_mutated_files_are_refused_where_torchgen_refuses_them(fuzz_rounds):
    tally, disagreements = random_codegen.run(fuzz_rounds(600))
    assert disagreements == []
    assert min(tally["refused"], tally["accepted"]) > 100


def test_variants_are_grouped_as_torchgen_groups_them():
    dispatcher = opreg.load(torch="2.13")
    by_stem = {}
    for name in dispatcher.operator_names():
        by_stem.setdefault(name.partition(".")[0], []).append(dispatcher.operator(name).schema)
    functions = gen.parse_native_yaml(random_codegen.FUNCTIONS, random_codegen.TAGS).native_functions
    theirs = {}
    for group in gen.get_grouped_native_functions(functions):
        members = group.functions() if isinstance(group, NativeFunctionsGroup) else [group]
        names = {f"aten::{each.func.name}" for each in members}
        theirs |= dict.fromkeys(names, names)
    ours = {name: set(grouped_with(name, lambda stem: by_stem.get(stem, []))) for name in theirs}
    assert {name for name in theirs if ours[name] != theirs[name]} == set()
