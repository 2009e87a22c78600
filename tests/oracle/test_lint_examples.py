"""On real PyTorch each rule's bad example fails or misbehaves, and its good example does not."""

import multiprocessing
import os
import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from opreg.lint.catalog import all_rules
from tests.lint.rules.examples import PYTHON_IMPORTS, examples_of, lint

HEADERS = {
    False: "#include <ATen/core/Tensor.h>\n#include <torch/library.h>\n",
    True: "#include <torch/csrc/stable/library.h>\n",
}
STABLE_TENSOR = "#include <torch/csrc/stable/tensor.h>\nusing torch::stable::Tensor;\n"
needs_compiler = pytest.mark.skipif(shutil.which("g++") is None, reason="needs g++")

FAILURES = {
    "ambiguous-autograd-other": "both CompositeImplicitAutograd and a backend",
    "autograd-only": "NotImplementedError",
    "blanket-mutation": "AssertionError",
    "call-mismatch": "missing value",
    "collected-library": "AttributeError",
    "default-mismatch": "AssertionError",
    "duplicate-def": "multiple times",
    "duplicate-fallback": "multiple backend fallbacks",
    "duplicate-kernel": "already a kernel",
    "duplicate-library": "single TORCH_LIBRARY",
    "fake-on-composite": "CompositeImplicitAutograd",
    "fake-without-def": "does not exist",
    "incompatible-schema": "missing value",
    "int-size": "RecompileError",
    "invalid-api-call": "mutates_args",
    "invalid-key": "could not parse dispatch key",
    "invalid-library": "dispatch_key_",
    "invalid-operator-name": "ValueError",
    "invalid-schema": "invalid numeric default",
    "invalid-tag": "AttributeError",
    "key-mismatch": "inconsistent",
    "likely-mutation": "AssertionError",
    "misplaced-parameter": "AssertionError",
    "misplaced-registration": "Cannot define",
    "missing-autograd": "no autograd formula",
    "missing-backend": "NotImplementedError",
    "missing-fake": "fake impl",
    "missing-fallback": "NotImplementedError",
    "missing-kernel": "NotImplementedError",
    "namespace-mismatch": "namespace",
    "none-default": "NoneType",
    "order-dependent-table": "AssertionError",
    "overridden-kernel": "CUDA",
    "parameter-mismatch": "TypeError",
    "redefined-custom-op": "AssertionError",
    "removed-kernel": "NotImplementedError",
    "removed-operator": "AttributeError",
    "repeated-argument": "argument",
    "return-mismatch": "sequence",
    "returned-alias": "alias annotations",
    "schema-mismatch": "Inferred operator schema",
    "shadowed-composite": "AssertionError",
    "signature-mismatch": "Mismatch in kernel C++ signatures",
    "stable-kernel-mismatch": "AssertionError",
    "traced-data-access": "numpy",
    "undeclared-alias": "alias",
    "undeclared-mutation": "AssertionError",
    "undefined-class": "Unknown custom class",
    "undefined-operator": "NotImplementedError",
    "undefined-use": "AttributeError",
    "uninferable-schema": "type annotation",
    "unreachable-kernel": "no tensor arguments",
    "unsupported-type": "static assertion failed",
}
"""A word of each failure, so that a bad example cannot fail for the wrong reason."""


def rules_in(language):
    return [
        rule for rule in all_rules() if getattr(examples_of(rule).get("Bad"), "language", None) == language
    ]


def _child(code, log):
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), sys.stderr.fileno())
    runpy.run_path(code)


@pytest.fixture(scope="module")
def failure_of(tmp_path_factory):
    """Runs code in a fresh copy of a process that has imported PyTorch; gives its errors, or None."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo", "torch._inductor.compile_fx", __name__])
    folder = tmp_path_factory.mktemp("examples")

    def run(code):
        (folder / "example.py").write_text(PYTHON_IMPORTS + code, encoding="utf-8")
        process = context.Process(target=_child, args=(str(folder / "example.py"), str(folder / "log")))
        process.start()
        process.join()
        return None if process.exitcode == 0 else (folder / "log").read_text(encoding="utf-8")

    return run


@pytest.fixture(scope="module")
def loader_of(tmp_path_factory):
    """Compiles C++; gives Python code that loads it, or that raises the compiler's errors."""
    folder, torch = tmp_path_factory.mktemp("built"), Path(find_spec("torch").origin).parent
    compiler = ["g++", "-std=c++20", "-O0", "-fPIC", f"-I{torch / 'include'}"]
    (folder / "torch.h").write_text(HEADERS[False])
    subprocess.run([*compiler, "-x", "c++-header", "torch.h"], cwd=folder, check=True)

    def build(code):
        library = folder / f"{len(list(folder.iterdir()))}.so"
        (folder / "ops.cpp").write_text(
            (HEADERS[True] if "STABLE_" in code else '#include "torch.h"\n') + code
        )
        command = [
            *compiler,
            "-shared",
            "ops.cpp",
            "-o",
            library,
            f"-L{torch / 'lib'}",
            "-ltorch_cpu",
            "-lc10",
        ]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            return f"raise SystemExit({result.stderr!r})\n"
        return f"torch.ops.load_library({str(library)!r})\n"

    return build


def assert_examples_hold(rule, failure_of, as_python):
    examples = examples_of(rule)
    bad, good = (as_python(examples[label].code) for label in ("Bad", "Good"))
    call = examples["This"].code if "This" in examples else ""
    assert failure_of(good + call) is None
    assert FAILURES[rule] in (failure_of(bad + call) or "")
    assert (all_rules()[rule].group == "refused") == (not call)
    if call:
        assert failure_of(bad) is None
    if "Before" in examples:
        assert failure_of(examples["Before"].code + call) is None


@pytest.mark.parametrize("rule", rules_in("python"))
def test_python_examples(failure_of, rule):
    assert_examples_hold(rule, failure_of, str)


@needs_compiler
@pytest.mark.parametrize("rule", rules_in("cpp"))
def test_cpp_examples(failure_of, loader_of, rule):
    assert_examples_hold(rule, failure_of, loader_of)


STABLE_CASES = [
    # The schema's parameters, the kernel's, what it returns, the call's arguments, and the right result.
    ("int a", "int64_t a", "a", "3", 3),
    ("SymInt a", "int64_t a", "a", "3", 3),
    ("bool a", "int64_t a", "a", "True", 1),
    ("int a", "bool a", "a", "1", 1),
    ("ScalarType a", "int64_t a", "a", "torch.float32", 6),
    ("Tensor(a!) a", "Tensor a", "a.numel()", "torch.ones(3)", 3),
    ("int? a", "std::optional<int64_t> a", "*a", "3", 3),
    ("int[] a", "std::vector<int64_t> a", "a[0]", "[3]", 3),
    ("int a, int b", "int64_t a", "a", "3, 4", 3),
    ("int a", "int64_t a, int64_t b", "a", "3", 3),
    ("int a", "double a", "a", "3", 3),
    ("float a", "int64_t a", "a", "3.0", 3),
    ("float a", "bool a", "a", "1.0", 1),
    ("float a", "float a", "a", "3.0", 3),
    ("int? a", "int64_t a", "a", "3", 3),
    ("int a", "std::optional<int64_t> a", "*a", "3", 3),
    ("int[] a", "int64_t a", "a", "[3]", 3),
    ("int[] a", "std::vector<double> a", "a[0]", "[3]", 3),
    ("int a", "Tensor a", "a.numel()", "3", 3),
    ("Tensor? a", "Tensor a", "a.numel()", "None", 0),
    ("Tensor a", "std::optional<Tensor> a", "a->numel()", "torch.ones(3)", 3),
    ("str a", "int64_t a", "a", "'3'", 3),
]


@needs_compiler
def test_a_stable_kernel_is_reported_just_if_its_call_goes_wrong(tmp_path, failure_of, loader_of):
    code = STABLE_TENSOR + "".join(
        f"int64_t f{n}({parameters}) {{ return {result}; }}\n"
        f'STABLE_TORCH_LIBRARY(case{n}, m) {{ m.def("f({schema}) -> int"); }}\n'
        f"STABLE_TORCH_LIBRARY_IMPL(case{n}, CompositeExplicitAutograd, m) "
        f'{{ m.impl("f", TORCH_BOX(&f{n})); }}\n'
        for n, (schema, parameters, result, _, _) in enumerate(STABLE_CASES)
    )
    load = loader_of(code)
    assert failure_of(load) is None
    broken = {
        f"case{n}::f"
        for n, (*_, arguments, expected) in enumerate(STABLE_CASES)
        if failure_of(f"{load}assert torch.ops.case{n}.f({arguments}) == {expected}") is not None
    }
    assert {each.operator for each in lint(tmp_path, {"ops.cpp": code}) if each.severity == "error"} == broken


def test_a_codegen_schema_is_reported_just_if_it_is_not_the_live_one(tmp_path):
    import torch

    examples, live = examples_of("schema-differs-from-base"), torch.ops.aten.abs.default._schema
    for label, is_same in (("Bad", False), ("Good", True)):
        written = examples[label].code.partition("func: ")[2]
        assert (torch._C.parse_schema(f"aten::{written}") == live) == is_same
        findings = lint(tmp_path / label, examples[label].files, ["schema-differs-from-base"])
        assert bool(findings) != is_same
