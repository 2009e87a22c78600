"""Linting vLLM with its kernels' bodies, and the share of marked arguments whose write is missed."""

import shutil
import tempfile
import time
from pathlib import Path

from tests.benchmarks.erased_marks import CPP, TRITON, marked_in, recall
from tests.benchmarks.processes import OPREG, SETTLING_SECONDS, cold, median, timed, warm

LINT = [OPREG, "lint", "."]
EDITS = {
    "a CUDA kernel": ("csrc/activation_kernels.cu", "const int64_t token_idx = blockIdx.x", " + {run}"),
    "a Triton kernel": ("vllm/lora/ops/triton_ops/lora_shrink_op.py", "tl.program_id(axis=0)", " + {run}"),
}
"""A file, some code in a kernel, and what is put behind that."""
WITH_TRITON = ("vllm", "sglang", "torchao", "bitsandbytes")


def measure(corpus):
    with tempfile.TemporaryDirectory() as folder:
        project = shutil.copytree(Path(corpus, "vllm"), Path(folder, "vllm"))
        time.sleep(SETTLING_SECONDS)
        first = cold(LINT, project)
        rows = [
            ("lint vLLM with bodies, cold", first.ratio, 3.5),
            ("the same, MiB", first.mib, 600),
            ("the same, warm", warm(LINT, project).ratio, 0.25),
        ]
        for name, edit in EDITS.items():
            ratio = median([_after_edit(project, *edit, run) for run in range(3)]).ratio
            rows.append((f"the same, after editing {name}", ratio, 0.5))
    return rows


def measure_recall(corpus):
    marked = {name: marked_in(Path(corpus, name)) for name in WITH_TRITON}
    found, count = recall(marked["vllm"], CPP)
    in_triton, reaching = recall([each for some in marked.values() for each in some], TRITON)
    return [
        (f"writes missed, of {count} marks in vLLM's C++ schemas", count - found, 459 - 400),
        (f"share missed, of {reaching} marks of operators that reach Triton", 1 - in_triton / reaching, 0.05),
    ]


def _after_edit(project, path, code, addition, run):
    file = project / path
    text = file.read_text(encoding="utf-8")
    assert code in text, f"{path} lacks `{code}`"
    file.write_text(text.replace(code, code + addition.format(run=run), 1), encoding="utf-8")
    return timed(LINT, project)
