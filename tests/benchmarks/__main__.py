"""Prints every speed and memory figure beside its limit: `python -m tests.benchmarks [--corpus DIR]`.

Needs PyTorch 2.13 (CPU) in this interpreter, for the baseline. DIR holds the sources of `vllm`, `executorch`,
`flashinfer`, `sglang`, `torchao` and `bitsandbytes`, in folders of those names.
"""

import argparse
import os
import sys

from tests.benchmarks import (
    bodies,
    call_overhead,
    if_chain,
    inspector,
    queries,
    reading,
    scale,
    server,
    shell_query,
)
from tests.benchmarks.processes import BASELINE, cost, empty_home


def main():
    groups = {
        "queries": queries.measure,
        "calls": lambda _: call_overhead.measure(),
        "shell": shell_query.measure,
        "inspector": inspector.measure,
        "reading": lambda seconds: reading.measure(seconds, options.corpus) if options.corpus else [],
        "bodies": lambda seconds: bodies.measure(seconds, options.corpus) if options.corpus else [],
        "recall": lambda _: bodies.measure_recall(options.corpus) if options.corpus else [],
        "server": lambda seconds: server.measure(seconds, options.corpus) if options.corpus else [],
        "if-chain": if_chain.measure,
        "scale": lambda _: (
            scale.measure_pytorch() + (scale.measure_vllm(options.corpus) if options.corpus else [])
        ),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", metavar="DIR")
    parser.add_argument("--only", action="append", choices=groups)
    options = parser.parse_args()
    # An installed opreg has its bytecode compiled, as PyTorch has.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| What | Measured | Limit |\n|---|---|---|")
    missed = 0
    for name in options.only or groups:
        # A shared machine has slow spells, and a baseline from one would flatter every row.
        baseline = min(cost(BASELINE) for _ in range(7))
        print(f"| Baseline for {name}: {baseline.seconds:.2f} s, {baseline.mib:.0f} MiB | | |")
        with empty_home():
            for what, value, limit in groups[name](baseline.seconds):
                missed += value > limit
                print(f"| {what} | {value:.3g}{' (over)' if value > limit else ''} | {limit:g} |", flush=True)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
