"""Reading and linting vLLM."""

import shutil
import tempfile
import time
from pathlib import Path

from tests.benchmarks.processes import OPREG, SETTLING_SECONDS, cold, cost, median, warm

LOAD, LINT = [OPREG, "load", "."], [OPREG, "lint", "."]
# The base is indexed first: that happens once for each installation, and has its own row.
INDEX_THE_BASE = [OPREG, "keys"]
EDITS = {
    "a model": ("vllm/model_executor/models/llama.py", "\nedited_{} = 1\n"),
    "the C++ bindings": ("csrc/torch_bindings.cpp", "\nint edited_{};\n"),
    "the module of fakes": ("vllm/_custom_ops.py", "\nedited_{} = 1\n"),
    "the wrapper's module": ("vllm/utils/torch_utils.py", "\nedited_{} = 1\n"),
}


def measure(baseline_seconds, corpus):
    with tempfile.TemporaryDirectory() as folder:
        project = shutil.copytree(Path(corpus, "vllm"), Path(folder, "vllm"))
        time.sleep(SETTLING_SECONDS)
        loading, linting = (cold(command, project, prepare=INDEX_THE_BASE) for command in (LOAD, LINT))
        rows = [
            ("load vLLM, cold", loading.seconds / baseline_seconds, 3),
            ("the same, MiB", loading.mib, 500),
            ("load vLLM, warm", warm(LOAD, project, 5).seconds / baseline_seconds, 0.5),
            ("lint vLLM, cold, over load", linting.seconds / loading.seconds, 1.25),
            ("lint vLLM, warm", warm(LINT, project, 5).seconds / baseline_seconds, 0.5),
        ]
        for name, (path, line) in EDITS.items():
            seconds = median([_after_edit(project, path, line.format(run)) for run in range(3)]).seconds
            rows.append((f"load vLLM after editing {name}", seconds / baseline_seconds, 0.5))
    return rows


def _after_edit(project, path, line):
    with (project / path).open("a") as file:
        file.write(line)
    return cost(LOAD, project)
