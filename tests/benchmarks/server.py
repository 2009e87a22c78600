"""`opreg server` on vLLM, as an editor sees it. Memory is read from Linux's /proc."""

import asyncio
import json
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from lsprotocol.types import ReferenceContext

from tests.benchmarks.processes import OPREG, SETTLING_SECONDS, empty_home, over_baseline
from tests.server.editor import editing

EDITS = 1000
CALLS, BINDINGS = "vllm/_custom_ops.py", "csrc/torch_bindings.cpp"
FAULTS = {
    "a model": ("vllm/model_executor/models/llama.py", r"\Z", "torch.ops.aten.edited_{number}\n"),
    "the module of fakes": (CALLS, r"(?<=torch\.ops\._C\.rms_norm)(?=\()", "_{number}"),
    "the C++ bindings": (BINDINGS, r'(?<="rms_norm\(Tensor)!', " edited_{number}, Tensor"),
    "a header of all kernels": ("csrc/ops.h", r"(?<=void rms_norm\()", "int64_t edited_{number},\n"),
    "a CUDA kernel": (
        "csrc/layernorm_kernels.cu",
        r"(?s)(void rms_norm\([^{]*\{)",
        r"\1 input.fill_({number});",
    ),
    "a Python kernel": (
        "vllm/distributed/parallel_state.py",
        r"(?=    return group\._all_reduce_out_place)",
        "    tensor.fill_({number})\n",
    ),
    "the head of a library of over 100 kernels": (BINDINGS, r"(?<=_LIBRARY_IMPL\(_C)(?=, CUDA)", "_{number}"),
    "the head of a small library": (
        BINDINGS,
        r"(?<=_LIBRARY_IMPL\(_C_cache_ops)(?=, CPU)",
        "_{number}",
    ),
}
"""A file, and a substitution that gives a finding. Each is a text that the server has not seen before."""
_POLL_SECONDS = 0.002


def measure(corpus, edits=EDITS):
    with tempfile.TemporaryDirectory() as folder:
        project = shutil.copytree(Path(corpus, "vllm"), Path(folder, "vllm"))
        time.sleep(SETTLING_SECONDS)
        return asyncio.run(_measure(project, edits))


async def _measure(project, edits):
    async with editing(project, patience=1800) as editor:
        await editor.ready()
        saved = {path: editor.text(path) for path, _, _ in FAULTS.values()}
        for path in saved:
            editor.open(path)
        await _settled(editor)
        rows, server = [], editor.client._server.pid
        unedited = _memory(server)
        for method in ("hover", "definition"):
            times = [await _timed(editor.ask(method, CALLS, "_C.rms_|norm(")) for _ in range(51)]
            rows.append((f"server: {method}", over_baseline(statistics.median(times)), 0.01))

        def with_fault(fault, number):
            path, pattern, new = fault
            text, count = re.subn(pattern, new.format(number=number), saved[path], count=1)
            assert count, f"{path} is not as this benchmark expects it"
            return path, text

        async def there_and_back(fault, number):
            seconds = await _timed(_until_findings_change(editor, *with_fault(fault, number)))
            await _until_findings_change(editor, fault[0], saved[fault[0]])
            return seconds

        for name, fault in FAULTS.items():
            ratios = []
            for number in range(5):
                times = [await there_and_back(fault, each) for each in (number, number + 5)]
                await _settled(editor)
                per_second = over_baseline(1)
                ratios.append([each * per_second for each in times])
            at_rest, busy = map(statistics.median, zip(*ratios, strict=True))
            rows.append((f"server: from an edit in {name} to its finding", at_rest, 0.15))
            rows.append(("server: the same, while it works on the edit before", busy, 0.15))

        warm, generator = _memory(server), random.Random(0)
        for number, fault in enumerate(islice(cycle(FAULTS.values()), edits), 100):
            path, text = with_fault(fault, number)
            is_half_typed = generator.random() < 0.1 and number < 100 + edits - len(FAULTS)
            await _until_published(
                editor, path, text[: generator.randrange(len(text))] if is_half_typed else text
            )
            if generator.random() < 0.5:
                await editor.ask("hover", BINDINGS, "#|include")  # It gives the check of all time to end.
        await _settled(editor)
        assert editor.client.messages == []
        after = _memory(server)
        rows.append(
            (f"server: memory after {edits:,} more edits, over that before any", after / unedited, 1.2)
        )
        rows.append(("server: the same, over that after the timed edits", after / warm, 1.2))
        rows.append(("server: findings then that differ from a cold lint's", _differences(editor), 0))
    return rows


async def _timed(work):
    start = time.perf_counter()
    assert await work
    return time.perf_counter() - start


async def _until_findings_change(editor, path, text):
    before = editor.rules
    editor.type(path, text)
    while editor.rules == before:
        await editor.client.wait_for_notification("textDocument/publishDiagnostics")
    return True


async def _until_published(editor, path, text):
    """So that no two edits are taken in together."""
    del editor.client.diagnostics[editor.uri(path)]
    editor.type(path, text)
    await editor.until(lambda: editor.uri(path) in editor.client.diagnostics, _POLL_SECONDS)


async def _settled(editor):
    """References are found after all earlier work. Then garbage is collected."""
    for _ in range(2):
        await editor.ask("references", BINDINGS, '"rms_|norm"', context=ReferenceContext(False))
    await asyncio.sleep(1.5)


def _memory(pid):
    """Resident pages, of the process and all below it."""
    children = (
        each
        for task in Path(f"/proc/{pid}/task").iterdir()
        for each in (task / "children").read_text().split()
    )
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) + sum(map(_memory, children))


def _differences(editor):
    for path, text in editor.texts.items():
        (editor.root / path).write_bytes(text.encode())
    with empty_home():
        output = subprocess.run(
            [OPREG, "lint", "--format", "json"], cwd=editor.root, stdout=subprocess.PIPE
        ).stdout
    levels = (None, "error", "warning", "note")
    cold = {
        (e["path"], e["line"], e["rule"], e["severity"], e["message"])
        for e in json.loads(output)["diagnostics"]
    }
    live = {
        (
            editor.name(uri),
            each.range.start.line + 1,
            each.code,
            levels[each.severity],
            each.message.partition("\n")[0],
        )
        for uri, group in editor.client.diagnostics.items()
        for each in group
    }
    assert cold
    return len(cold ^ live)
