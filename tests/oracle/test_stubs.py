"""Stubs compile, load and are reached. With OPREG_ALL_STUBS set, the C++ test takes every operator."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import opreg
from opreg.writers.stubs import stubs

SAMPLE = 40
SCHEMAS = [
    "plain(Tensor x, Tensor(a!) y, Tensor? z, SymInt[] sizes, int default, str mode) -> (Tensor, Tensor[])",
    'odd.one(Tensor x, int[2] from=1, str s="a\\nb", *, ScalarType t=long, float lambda=0.5) -> ()',
    "odd_one(Tensor x, Dict(str, int) table, MemoryFormat format=contiguous_format) -> Tensor",
]
CHECK = """
import runpy, sys, torch
path, key, *names = sys.argv[1:]
own = torch.library.Library("acme", "DEF")
for schema in {schemas!r}:
    own.define(schema)
kept = torch.ops.load_library(path) if path.endswith(".so") else runpy.run_path(path)
assert all(torch._C._dispatch_has_kernel_for_dispatch_key(name, key) for name in names)
try:
    with torch._C._IncludeDispatchKeyGuard(torch._C._dispatch_key_parse(key)):
        torch.ops.acme.odd.one(torch.Tensor(), **{{"lambda": 2.0}})
except NotImplementedError as error:
    print(error)
"""


@pytest.fixture
def dispatcher(live_base):
    dispatcher = opreg.Dispatcher(live_base)
    library = opreg.Library(dispatcher, "acme", "DEF")
    for schema in SCHEMAS:
        library.define(schema)
    return dispatcher


def without_kernel(dispatcher, key):
    names = (name for name in dispatcher.operator_names() if name.startswith("aten::"))
    return [name for name in names if not torch._C._dispatch_has_computed_kernel_for_dispatch_key(name, key)]


def write_and_check(dispatcher, names, key, language, build=None):
    names = [*names, *(f"acme::{schema.partition('(')[0]}" for schema in SCHEMAS)]
    path = Path("stubs.cpp" if build else "stubs.py").absolute()
    path.write_text(stubs(dispatcher, names, key, language).text)
    command = [
        sys.executable,
        "-c",
        CHECK.format(schemas=SCHEMAS),
        build(path) if build else path,
        key,
        *names,
    ]
    assert f"acme::odd.one is not written yet for {key}" in subprocess.check_output(command, text=True)


@pytest.mark.skipif(not shutil.which("g++"), reason="it compiles")
def test_cpp_stubs_compile_and_load(dispatcher, write):
    def build(path):
        home = Path(torch.__file__).parent
        abi = f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"
        options = ["-std=c++20", "-O0", "-shared", "-fPIC", abi, f"-I{home}/include", f"-L{home}/lib"]
        subprocess.run(["g++", *options, path, "-lc10", "-ltorch_cpu", "-o", "stubs.so"], check=True)
        return path.with_suffix(".so")

    names = without_kernel(dispatcher, "PrivateUse1")
    if not os.environ.get("OPREG_ALL_STUBS"):
        names = random.Random(0).sample(names, SAMPLE)
    write_and_check(dispatcher, [*names, "quantized::conv2d.new"], "PrivateUse1", "c++", build)


def test_python_stubs_import_and_lint_finds_no_fault_in_them(dispatcher, write, opreg_cli, live_snapshot):
    names = without_kernel(dispatcher, "PrivateUse1")
    write_and_check(dispatcher, names, "PrivateUse1", "python")
    Path("stubs.py").write_text(stubs(dispatcher, names, "PrivateUse1", "python").text)
    report = opreg_cli("lint", "stubs.py", "--torch", live_snapshot, "--format", "json").json
    # With the allocators they make a backend, and PyTorch has no fallback at AutocastPrivateUse1.
    assert [each["rule"] for each in report["diagnostics"]] == ["missing-fallback"]


def test_fakes_import(dispatcher, write):
    operators = map(dispatcher.operator, without_kernel(dispatcher, "PrivateUse1"))
    can_override = (
        "allow_override" in dispatcher.base.python.functions["torch.library.register_fake"].keywords
    )
    names = [each.name for each in operators if can_override or not each.active_kernel("Meta")]
    write_and_check(dispatcher, names, "Meta", "python")
