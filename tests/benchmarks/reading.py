"""Reading and linting vLLM, and reading two larger projects."""

import shutil
import tempfile
import time
from pathlib import Path

from tests.benchmarks.processes import OPREG, SETTLING_SECONDS, cold, median, timed, warm

LOAD, LINT = [OPREG, "load", "."], [OPREG, "lint", "."]
LINT_EVERY_RELEASE = [*LINT, "--torch", "2.4.."]
LARGER = {"executorch": 3, "flashinfer": 1.5}
WRAPPER = "vllm/utils/torch_utils.py"
EDITS = {
    "appending to a model": ("vllm/model_executor/models/llama.py", "{text}\nedited_{run} = 1\n"),
    "a line atop the C++ bindings": ("csrc/torch_bindings.cpp", "int edited_{run};\n{text}"),
    "a line atop the module of fakes": ("vllm/_custom_ops.py", "edited_{run} = 1\n{text}"),
    "appending to the module of the wrapper that 93 files call": (WRAPPER, "{text}\nedited_{run} = 1\n"),
    "a line atop that module": (WRAPPER, "edited_{run} = 1\n{text}"),
    "a new file that names torch.library": ("vllm/new_{run}.py", "# torch.library\n"),
}


def measure(corpus):
    with tempfile.TemporaryDirectory() as folder:
        project = shutil.copytree(Path(corpus, "vllm"), Path(folder, "vllm"))
        time.sleep(SETTLING_SECONDS)
        loading, linting, ranged = (cold(command, project) for command in (LOAD, LINT, LINT_EVERY_RELEASE))
        warm_lint, warm_range = (warm(command, project).seconds for command in (LINT, LINT_EVERY_RELEASE))
        rows = [
            ("load vLLM, cold", loading.ratio, 1.3),
            ("the same, MiB", loading.mib, 500),
            ("load vLLM, warm", warm(LOAD, project).ratio, 0.5),
            ("lint vLLM on every release, cold, over one", ranged.seconds / linting.seconds, 2),
            ("lint vLLM on every release, warm, over one", warm_range / warm_lint, 2),
        ]
        for name, (path, edit) in EDITS.items():
            ratio = median([_after_edit(project, path, edit, run) for run in range(3)]).ratio
            rows.append((f"load vLLM after {name}", ratio, 0.4))
    for name, limit in LARGER.items():
        rows.append((f"load {name}, cold", cold(LOAD, Path(corpus, name)).ratio, limit))
    return rows


def _after_edit(project, path, edit, run):
    file = project / path.format(run=run)
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    file.write_text(edit.format(text=text, run=run), encoding="utf-8")
    return timed(LOAD, project)
