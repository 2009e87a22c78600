"""Recording what a user's script would ask of a new backend."""

import json
import os
import subprocess
from collections.abc import Sequence

from msgspec import Struct

from opreg.analysis.probing import START_PROBE, default_python, ending_of, probe_folder, unrunnable
from opreg.diagnostics import InputError, counted
from opreg.source.files import has_content
from opreg.source.kinds import kind_of

# The recorder takes PrivateUse1 for itself, and compiled code would pass the dispatcher by.
_ENVIRONMENT = {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0", "TORCHDYNAMO_DISABLE": "1"}


class Recording(Struct, frozen=True):
    torch: str
    calls: dict[str, int]

    @property
    def text(self) -> str:
        """As `coverage --ops` reads it. There a name without an overload would mean all."""
        lines = [
            f"# What a new backend would be asked for, as `opreg record` saw it on PyTorch {self.torch}."
        ]
        for name, count in sorted(self.calls.items(), key=lambda each: (-each[1], each[0])):
            lines.append(f"{name}{'' if '.' in name else '.default'}  # {counted(count, 'call')}")
        return "".join(f"{line}\n" for line in lines)


def check_output(path: str) -> None:
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError(f"cannot write {path}: it is a folder, or its folder does not exist")
    if has_content(path) and kind_of(os.path.realpath(path)):
        help = "`-o` names the list, such as ops.txt; the script comes after `--`"
        raise InputError(f"{path} is a source file, and the list would replace it", help=help)


def record(python: str | None, command: Sequence[str]) -> Recording:
    """Runs `SCRIPT ARG...` or `-m MODULE ARG...`, with our own standard streams."""
    python, is_module = python or default_python(), command[0] == "-m"
    if is_module and len(command) < 2:
        raise InputError("-m needs the name of a module")
    script = command[is_module]
    if not is_module and not os.path.exists(script):
        help = "give the script itself after `--`; `--python` names the interpreter"
        raise InputError(f"there is no script {script}", help=help)
    with probe_folder() as (folder, output):
        request = json.dumps({"task": "record", "command": command, "output": str(output)})
        try:
            arguments = [python, "-c", START_PROBE, request, folder]
            status = subprocess.run(arguments, env=os.environ | _ENVIRONMENT, check=False).returncode
        except OSError as error:
            raise unrunnable(python, error) from None
        if status or not output.exists():
            raise InputError(f"{script} {ending_of(status)} before its end, so nothing was written")
        answer = json.loads(output.read_bytes())
    if "error" in answer:
        raise InputError(f"in {python}, {answer['error']}", help="`--python` names the interpreter to use")
    if "failure" in answer:
        help = "it must run to its end on the CPU; a few steps on a little data are enough"
        raise InputError(f"{script} {answer['failure']}, so nothing was written", help=help)
    if not answer["calls"]:
        raise InputError(f"{script} called no operator in its own process, so nothing was written")
    return Recording(answer["torch"], answer["calls"])
