"""Prints every speed and memory figure beside its limit: `python -m tests.benchmarks [--corpus DIR]`.

Needs PyTorch 2.13 (CPU) in this interpreter, for the baseline. DIR holds the sources of `vllm`, `executorch`,
`flashinfer`, `sglang`, `torchao` and `bitsandbytes`, in folders of those names.
"""

import argparse
import os
import statistics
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
from tests.benchmarks.processes import BASELINES, empty_home


def main():
    groups = {
        "queries": queries.measure,
        "calls": call_overhead.measure,
        "shell": shell_query.measure,
        "inspector": inspector.measure,
        "reading": lambda: reading.measure(options.corpus) if options.corpus else [],
        "bodies": lambda: bodies.measure(options.corpus) if options.corpus else [],
        "recall": lambda: bodies.measure_recall(options.corpus) if options.corpus else [],
        "server": lambda: server.measure(options.corpus) if options.corpus else [],
        "if-chain": if_chain.measure,
        "scale": lambda: (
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
        with empty_home():
            for what, value, limit in groups[name]():
                missed += value > limit
                print(f"| {what} | {value:.3g}{' (over)' if value > limit else ''} | {limit:g} |", flush=True)
    if BASELINES:
        least, middle, most = (each(BASELINES) for each in (min, statistics.median, max))
        print(f"\nThe baseline took {least:.2f} to {most:.2f} s, with a median of {middle:.2f} s.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
