"""Runs the programs in a folder on PyTorch, and prints what became of each. It needs nothing of opreg."""

import json
import logging
import re
import sys
import traceback
import warnings
from pathlib import Path

import torch

KEY = re.compile(r"^([A-Z]\w+)(?:\[alias\])?(?: \(inactive\))?: ", re.MULTILINE)


def outcome(path, names, scope):
    try:
        exec(compile(path.read_text(), str(path), "exec"), scope)
    except Exception as error:
        line = next(
            each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == str(path)
        )
        return {"line": line, "error": f"{type(error).__name__}: {error}"[:200]}
    operators = {}
    for name in names:
        packet, _, overload = name.partition(".")
        if dump := torch._C._dispatch_dump(f"{path.stem}::{name}"):
            if "schema: (none)" in dump:
                operators[name] = None
                continue
            schema = torch._C._get_schema(f"{path.stem}::{packet}", overload)
            tags = torch._C._get_operation_overload(f"{path.stem}::{packet}", overload)[2]
            operators[name] = [str(schema), sorted({tag.name for tag in tags}), sorted(KEY.findall(dump))]
    return {"operators": operators}


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    folder, *names = sys.argv[1:]
    scopes = {path: {"__name__": path.stem} for path in sorted(Path(folder).glob("*.py"))}
    outcomes = {path.stem: outcome(path, names, scope) for path, scope in scopes.items()}
    print(json.dumps({"torch": torch.__version__, "outcomes": outcomes}), flush=True)
