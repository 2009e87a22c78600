"""`parameter-mismatch` says of any function just what PyTorch's calls to it do."""

import contextlib
import itertools
import random
import runpy

import pytest
import torch
from torch._subclasses import FakeTensorMode

from tests.lint.rules.examples import lint

SCHEMAS = [
    "(Tensor x, int a)",
    "(Tensor x, int a=1)",
    "(Tensor x, int a=1, int b=1)",
    "(Tensor x, int a, int b=1)",
    "(Tensor x, *, int a)",
    "(Tensor x, *, int a=1)",
    "(Tensor x, int a=1, *, int b=1)",
    "(Tensor x, int a=1, *, int b)",
]
PARTS = ["/", "a", "b", "c", "a=1", "b=1", "c=1", "*", "*rest", "**more"]


def random_parameters(generator):
    while True:
        text = ", ".join(["x", *generator.sample(PARTS, generator.randrange(5))])
        try:
            compile(f"lambda {text}: 0", "", "eval")
        except SyntaxError:
            continue
        return text


def severity_by_calling(operator):
    names = [argument.name for argument in operator._schema.arguments[1:]]
    failures = []
    for values in itertools.product((1, 2), repeat=len(names)):
        try:
            operator(torch.ones(1), **dict(zip(names, values, strict=True)))
            failures.append(False)
        except TypeError:
            failures.append(True)
    return "error" if failures[-1] else "warning" if any(failures) else None


@pytest.mark.parametrize(("kind", "count"), [("kernel", 40), ("fake", 6)])
def test_errors_fail_when_every_argument_is_passed_and_warnings_at_another_call(tmp_path, kind, count):
    generator = random.Random(kind)
    cases = [(schema, random_parameters(generator)) for schema in SCHEMAS for _ in range(count)]
    register = (
        'lib.impl("f{}", {}, "CPU")' if kind == "kernel" else 'register_fake("called::f{}", {}, lib=lib)'
    )
    code = 'lib = Library("called", "DEF")\n' + "".join(
        f'lib.define("f{n}{schema} -> Tensor")\n{register.format(n, f"lambda {parameters}: x.clone()")}\n'
        for n, (schema, parameters) in enumerate(cases)
    )
    found = {
        each.operator: each.severity for each in lint(tmp_path, {"ops.py": code}, ["parameter-mismatch"])
    }
    names = {"Library": torch.library.Library, "register_fake": torch.library.register_fake}
    (tmp_path / "live.py").write_text(code)
    live = runpy.run_path(str(tmp_path / "live.py"), names)
    try:
        with FakeTensorMode() if kind == "fake" else contextlib.nullcontext():
            real = [
                severity_by_calling(getattr(torch.ops.called, f"f{n}").default) for n in range(len(cases))
            ]
    finally:
        live["lib"]._destroy()
    assert set(real) == {"error", "warning", None}
    assert [(case, found.get(f"called::f{n}")) for n, case in enumerate(cases)] == list(
        zip(cases, real, strict=True)
    )
