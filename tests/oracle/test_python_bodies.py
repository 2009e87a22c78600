"""Runs Python kernels on PyTorch, and compares what they really change and return with what was read."""

import itertools
import random
import runpy

import pytest
import torch

from tests.readers.python.bodies.check import TENSORS, read
from tests.readers.python.bodies.idioms import HELPERS, IDIOMS

NAMES = ("a", "b", "x", "y")
TESTS = ("flag", "not flag", "n == 0", "n == 1", "n", "o is None", "o is not None", "flag and n == 2")
VALUES = (
    *("{0}", "{0}.t()", "{0}[:]", "{0}.detach()", "{0}.clone()", "{0} + {1}", "{0}.contiguous()"),
    *(
        "({0} if {2} else {1})",
        "({0} if o is None else o)",
        "scaled({0}, inplace=bool({2}))",
        "into({0} + 0, o)",
    ),
    *("[{0}, {1}][1]", "ts[0]", "into({0}.clone(), {1} if {2} else None)"),
)
ACTIONS = ("{0}.add_(1)", "{0}[0] += 1", "bump({0})", "torch.add({1}.abs() + {0}, 1, out={0})", "{0}.sum()")


def random_body(rng, depth=0):
    def filled(forms):
        return rng.choice(forms).format(rng.choice(NAMES), rng.choice(NAMES), rng.choice(TESTS))

    lines = [] if depth else ["x, y = a.clone(), b.clone()"]
    for _ in range(rng.randint(1, 3) if depth else rng.randint(3, 6)):
        roll = rng.random()
        if roll < 0.25 and depth < 2:
            for head in [f"if {rng.choice(TESTS)}:", "else:"][: rng.randint(1, 2)]:
                lines += [head, *(f"    {line}" for line in random_body(rng, depth + 1).splitlines())]
        elif roll < 0.7:
            lines.append(f"{rng.choice(NAMES)} = {filled(VALUES)}")
        else:
            lines.append(filled(ACTIONS))
    return "\n".join([*lines, *([f"return {rng.choice(NAMES)}"] if rng.random() < 0.3 else [])])


def observed(operator):
    """The arguments that some call changes, and those whose memory some call returns."""
    changed, returned = set(), set()
    for has_optional, flag, n in itertools.product((False, True), (False, True), range(3)):
        tensors = [torch.arange(16.0).view(4, 4) * 1.01 + 1 + 20 * index for index in range(len(TENSORS))]
        before = [each.clone() for each in tensors]
        a, b, o, item = tensors
        result = operator(a, b, o if has_optional else None, [item], flag, n)
        changed |= {i for i, each in enumerate(tensors) if not torch.equal(each, before[i])}
        returned |= {i for i, each in enumerate(tensors) if torch._C._is_alias_of(each, result)}
    return changed, returned


def compared(folder, sources, namespace):
    bodies = read(folder, sources, HELPERS, namespace)
    module = runpy.run_path(str(folder / "ops.py"))
    for number, (source, body) in enumerate(zip(sources, bodies, strict=True)):
        yield source, body, *observed(getattr(getattr(torch.ops, namespace), f"f{number}"))
    module["lib"]._destroy()


def with_verdict(body, verdict):
    return {each.index for each in body.arguments if each.verdict == verdict}


def test_each_idiom_writes_and_returns_just_what_is_reported(tmp_path):

    for source, body, changed, returned in compared(tmp_path, list(IDIOMS), "idioms"):
        assert with_verdict(body, "written") == changed, source
        assert {each.index for each in body.returned} == returned, source


@pytest.mark.parametrize("seed", range(3))
def test_random_kernels(tmp_path, seed):
    rng = random.Random(seed)
    real = found = 0
    for source, body, changed, returned in compared(
        tmp_path, [random_body(rng) for _ in range(120)], f"r{seed}"
    ):
        certain = {e.index for e in body.arguments if e.verdict == "written" and not e.chain.assumptions}
        assert certain <= changed, source
        assert not with_verdict(body, "read") & changed, source
        assert {each.index for each in body.returned if not each.chain.assumptions} <= returned, source
        real, found = real + len(changed), found + len(changed & with_verdict(body, "written"))
    assert found >= 0.95 * real > 0
