"""Compares a snapshot with the PyTorch of any interpreter, byte for byte apart from directories.

python -m tests.oracle.live_dumps PYTHON SNAPSHOT_OR_VERSION [MODULE...]
"""

import json
import re
import subprocess
import sys

import opreg

_DUMP_EVERYTHING = """
import importlib, json, sys, torch
for module in sys.argv[1:]:
    importlib.import_module(module)
C = torch._C
names = C._dispatch_get_all_op_names()
print(json.dumps({name: [C._dispatch_dump(name), C._dispatch_dump_table(name)] for name in names}))
"""


def without_directories(text):
    return re.sub(r"registered at \S*/", "registered at ", text)


def differing_operators(python, snapshot, modules=(), cwd=None):
    """The number of live operators, and the names of those whose dumps differ or that only one side has."""
    command = [python, "-c", _DUMP_EVERYTHING, *modules]
    live = json.loads(
        subprocess.run(command, capture_output=True, check=True, cwd=cwd).stdout.splitlines()[-1]
    )
    dispatcher = opreg.load(torch=snapshot)
    differing = set(live) ^ set(dispatcher.operator_names())
    for name in live.keys() - differing:
        ours = opreg.dump_state(dispatcher, name) + opreg.dump_table(dispatcher, name)
        if without_directories(ours) != without_directories("".join(live[name])):
            differing.add(name)
    return len(live), sorted(differing)


if __name__ == "__main__":
    count, names = differing_operators(sys.argv[1], sys.argv[2], sys.argv[3:])
    print(f"{count - len(names):,} of {count:,} operators agree", *names, sep="\n")
    sys.exit(bool(names))
