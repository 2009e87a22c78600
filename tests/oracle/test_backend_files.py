"""A backend file's kernels, against what torchgen writes from it. OPREG_BACKEND_FILE names a real one."""

import os
import random
import re
from pathlib import Path

import pytest
import torchgen
import yaml
from torchgen import dest, gen, gen_backend_stubs
from torchgen.selective_build.selector import SelectiveBuilder
from torchgen.utils import Target

import opreg


@pytest.fixture(scope="module")
def parsed():
    folder = f"{torchgen.__path__[0]}/packaged/ATen/native"
    return gen.parse_native_yaml(f"{folder}/native_functions.yaml", f"{folder}/tags.yaml")


def registered_by_torchgen(path, parsed):
    grouped = gen.get_grouped_native_functions(parsed.native_functions)
    backend = gen_backend_stubs.parse_backend_yaml(str(path), grouped, dict(parsed.backend_indices))
    found = set()
    for key in filter(None, (backend.backend_key, backend.autograd_key)):
        write = dest.RegisterDispatchKey(
            backend.backend_indices[key],
            Target.REGISTRATION,
            SelectiveBuilder.get_nop_selector(),
            rocm=False,
            symint=True,
            class_method_name="Kernels",
            skip_dispatcher_op_registration=False,
        )
        code = "".join(line for group in grouped for line in write(group))
        found |= {(f"aten::{name}", str(key)) for name in re.findall(r'm\.impl\("([\w.]+)"', code)}
    return found


def registered_by_opreg(path, snapshot):
    dispatcher = opreg.load(path, torch=snapshot)
    operators = map(dispatcher.operator, dispatcher.changed_names())
    return {(it.name, each.key) for it in operators for each in it.kernels() if not each.builtin}


@pytest.mark.parametrize(("share", "out_is_primary"), [(0.4, False), (0.1, True), (None, False)])
def test_random_files(share, out_is_primary, parsed, live_snapshot, write):
    """Without a share, the file has every operator that mutates nothing."""
    chance = random.Random(0)
    functions = [each.func for each in parsed.native_functions if not each.manual_kernel_registration]
    names = [
        str(each.name)
        for each in functions
        if (chance.random() < share if share else each.kind().name == "functional")
    ]
    content = {"backend": "XLA", "cpp_namespace": "toy", "use_out_as_primary": out_is_primary}
    content |= {"supported": [name for name in names if not name.startswith("tril")], "autograd": ["tril"]}
    path = write("backend.yaml", yaml.safe_dump(content))
    assert registered_by_opreg(path, live_snapshot) == registered_by_torchgen(path, parsed)


@pytest.mark.skipif("OPREG_BACKEND_FILE" not in os.environ, reason="no file is named")
def test_a_real_file(parsed, live_snapshot):
    path = Path(os.environ["OPREG_BACKEND_FILE"])
    assert registered_by_opreg(path, live_snapshot) == registered_by_torchgen(path, parsed)
