"""One `#if` with 190 arms of 20 defs: each arm's condition holds the tests of all the arms before it."""

import tempfile
from itertools import product
from pathlib import Path

from tests.benchmarks.processes import OPREG, cold

ARMS, DEFS = 190, 20
TESTS = ("defined(X_{arm})", "V == {arm}")
NAMES = {"the same": "op_{number}", "distinct": "op_{arm}_{number}"}


def measure():
    rows = []
    for test, (kind, name) in product(TESTS, NAMES.items()):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "ops.cpp").write_text(source(test, name), encoding="utf-8")
            for command in ("load", "lint"):
                cost = cold([OPREG, command, "."], folder, runs=1)
                what = f"{command} {ARMS} arms `{test.format(arm='n')}` of {DEFS} defs, {kind} in each"
                rows += [(what, cost.ratio, 3), ("the same, MiB", cost.mib, 1024)]
    return rows


def source(test, name):
    lines = ["TORCH_LIBRARY(acme, m) {"]
    for arm in range(ARMS):
        lines.append(f"#{'elif' if arm else 'if'} {test.format(arm=arm)}")
        lines += (f'  m.def("{name.format(arm=arm, number=n)}(Tensor x) -> Tensor");' for n in range(DEFS))
    return "\n".join([*lines, "#endif", "}", ""])
