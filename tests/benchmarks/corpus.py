"""What opreg finds in eight real projects: `python -m tests.benchmarks.corpus DIR`.

DIR holds the unpacked sources of vllm 0.35.0, vllm-ascend 0.23.0.post1, torchcodec 1.0.0, torch-scatter
2.1.2, torchao 0.18.0, bitsandbytes 0.50.2, sglang 1.0.1 and torchvision 0.29.2, in folders of those names.
"""

import argparse
import contextlib
import time
from collections import Counter
from pathlib import Path

from opreg.analysis.core import Analysis
from opreg.analysis.request import Request
from opreg.lint.catalog import all_rules
from opreg.lint.engine import check
from opreg.model.declarations import DefDecl, ImplDecl

EXPECTED = {
    "vllm": {"C++ defs": 324, "C++ impls": 280, "Python defs": 212, "fakes": 41},
    "vllm-ascend": {"C++ defs": 69, "C++ impls": 132},
    "torchcodec": {"C++ defs": 87, "C++ impls": 94, "fakes": 41},
    "torch-scatter": {"C++ defs": 16},
    "torchao": {"Python defs": 70},
    "bitsandbytes": {"Python defs": 19, "fakes": 19, "Python impls": 65},
    "sglang": {"Python defs": 220},
    "torchvision": {"fakes": 13, "Python impls": 16},
}
"""Statements, as counted by a separate prototype scanner. The figure for sglang is approximate."""
LEAST_FOUND = 0.99


def evidence_here():
    """For the current folder, with no configuration."""
    return Analysis(Request(inputs=(".",))).lint_inputs()


def statements_in(loaded):
    """A wrapper's call counts as a def, whatever else it registers."""
    kinds = {}
    for entry in (each for unit in loaded.files for each in unit.reading.declarations):
        if isinstance(entry, DefDecl | ImplDecl):
            place = entry.origin.location
            language = "C++" if entry.library.dialect == "c++" else "Python"
            if isinstance(entry, DefDecl):
                kinds[place] = f"{language} defs"
            elif language == "Python" and "Meta" in (entry.key, entry.library.key):
                kinds.setdefault(place, "fakes")
            else:
                kinds.setdefault(place, f"{language} impls")
    return Counter(kinds.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--list", action="store_true", help="print every finding too")
    options = parser.parse_args()
    findings, matched = [], 0
    print("| Project | Found / expected | Not read | Rules, CPU s |\n|---|---|---|---|")
    for name, expected in EXPECTED.items():
        with contextlib.chdir(options.corpus / name):
            evidence = evidence_here()
            all_rules()
            start = time.process_time()
            findings += ((name, each) for each in check(evidence))
            seconds = time.process_time() - start
        found = statements_in(evidence.build)
        matched += sum(min(found[kind], count) for kind, count in expected.items())
        cells = ", ".join(f"{kind} {found[kind]}/{count}" for kind, count in expected.items())
        print(f"| {name} | {cells} | {len(evidence.build.inventory.not_read)} | {seconds:.2f} |")
    total = sum(sum(counts.values()) for counts in EXPECTED.values())
    print(f"\nFound {matched:,} of {total:,} ({matched / total:.1%}); a surplus does not count.\n")
    print_findings(findings, options.list)
    return matched / total < LEAST_FOUND


def print_findings(findings, in_full):
    counts = Counter((each.rule, each.severity) for _, each in findings)
    print("| Rule | Errors | Warnings | Notes |\n|---|---|---|---|")
    for rule in sorted({rule for rule, _ in counts}):
        print(f"| {rule} | {counts[rule, 'error']} | {counts[rule, 'warning']} | {counts[rule, 'note']} |")
    for name, each in findings if in_full else ():
        print(f"{name}/{each.location}: {each.severity}: {each.rule}: {each.message}")


if __name__ == "__main__":
    raise SystemExit(main())
