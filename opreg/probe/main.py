"""The request, and the order in which its parts are measured."""

from __future__ import annotations

import json
import os
import re
import sys
from typing import Any

from . import cpp_front_end, on_import, python_front_end, recording, wheel
from .dispatcher import DispatcherProbe
from .trying import ProbeError, load

OLDEST = (2, 4)


def measure(request: dict[str, Any]) -> dict[str, Any]:
    torch = load("torch")
    version = str(torch.__version__)
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST:
        raise ProbeError(f"PyTorch {version} is too old: opreg reads {OLDEST[0]}.{OLDEST[1]} and later")
    if request["task"] == "record":
        return {"torch": version, **recording.record(torch, request["command"])}
    if request["task"] == "on-import":
        return {"outside": on_import.measure(torch)}
    probe = DispatcherProbe(torch)
    if request["task"] == "facts":
        return {"torch": version, "facts": _facts(probe)}
    keys = probe.keys()
    layers = [probe.state()]
    if request["imports"]:
        for module in request["imports"]:
            load(module)
        layers.append(probe.state())
    return {
        "torch": version,
        "keys": keys,
        "layers": layers,
        "structured_delegates": wheel.structured_delegates(torch),
        "import_roots": [os.path.abspath(folder) for folder in sys.path],
        "rules": probe.rules(keys, request["grammar"]),
        "facts": _facts(probe),
    }


def _facts(probe: DispatcherProbe) -> dict[str, Any]:
    return {
        "cpp": cpp_front_end.measure(probe.torch),
        "outside": {"script": probe.script_operators()},
        "python": python_front_end.measure(probe.torch),
    }


def main() -> None:
    request = json.loads(sys.argv.pop())
    try:
        answer = measure(request)
    except ProbeError as error:
        answer = {"error": str(error)}
    with open(request["output"], "w", encoding="utf-8") as file:
        json.dump(answer, file)
    if request["task"] == "record":
        # The script's files, exit handlers and output must be finished as usual.
        return
    # The experiments leave the dispatcher unfit for an orderly shutdown.
    os._exit(0)
