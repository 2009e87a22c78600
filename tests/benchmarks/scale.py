"""Ten times PyTorch and ten times vLLM, as ratios to once."""

import re
import tempfile
import time
from pathlib import Path

from opreg.analysis.snapshot import take_snapshot
from tests.benchmarks.processes import OPREG, SETTLING_SECONDS, cold, warm, warm_in_turns

TIMES = 10
_NAMESPACE_OR_PACKAGE = re.compile(rb"\bvllm\b|\b_(?:\w+_)?C(?:_\w+)?\b|\bTORCH_EXTENSION_NAME\b")


def measure_pytorch():
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for form, make, option in (("snapshot", _snapshot, "--torch"), ("registry", _registry, "-r")):
            commands = []
            for times in (1, TIMES):
                path = Path(folder, f"{form}{times}.yaml")
                path.write_text(make(times), encoding="utf-8")
                commands.append([OPREG, "dispatch", "aten_0::add.Tensor", option, path])
            time.sleep(SETTLING_SECONDS)
            rows += _growth(f"PyTorch as a {form}, first query", *(cold(each, runs=1) for each in commands))
            once, tenfold = warm_in_turns(commands)
            rows.append((f"10 x PyTorch as a {form}, warm query", tenfold.seconds / once.seconds, 2))
    return rows


def measure_vllm(corpus):
    command, costs = [OPREG, "lint", "."], []
    for times in (1, TIMES):
        with tempfile.TemporaryDirectory() as folder:
            for copy in range(times):
                _copy_renamed(Path(corpus, "vllm"), Path(folder, f"copy{copy}"), f"_{copy}".encode())
            time.sleep(SETTLING_SECONDS)
            costs.append((cold(command, folder, runs=1), warm(command, folder, 3)))
    first, again = zip(*costs, strict=True)
    return [*_growth("vLLM, cold lint", *first), *_growth("vLLM, warm lint", *again)]


def _growth(name, once, tenfold):
    return [
        (f"10 x {name}, time", tenfold.seconds / once.seconds, 12),
        (f"10 x {name}, memory", tenfold.mib / once.mib, 12),
    ]


def _renamed_libraries(times):
    """The installed PyTorch's header, and its operators again and again under other namespaces."""
    text = take_snapshot(None, ()).text
    header, _, body = text.partition("\nlibraries:\n")
    libraries = re.split(r"(?m)^(?=- kind:)", body)[1:]
    kept = [each for each in libraries if "namespace: _\n" in each or "classes:" in each]
    copied = [each for each in libraries if "namespace: _\n" not in each and "classes:" not in each]
    copies = [re.sub(r"(namespace: \w+)", rf"\1_{copy}", each) for copy in range(times) for each in copied]
    return header, kept, copies


def _snapshot(times):
    header, kept, copies = _renamed_libraries(times)
    header = re.sub(r"libraries: \d+", f"libraries: {len(kept) + len(copies)}", header)
    return f"{header}\nlibraries:\n{''.join(kept + copies)}"


def _registry(times):
    return "version: 1\nlibraries:\n" + "".join(_renamed_libraries(times)[2])


def _copy_renamed(source, target, suffix):
    """Each copy is a project of its own, with its own package and namespaces."""

    def renamed(text):
        return _NAMESPACE_OR_PACKAGE.sub(lambda match: match[0] + suffix, text)

    for path in source.rglob("*"):
        if path.is_file():
            copy = target / renamed(bytes(path.relative_to(source))).decode()
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(renamed(path.read_bytes()))
