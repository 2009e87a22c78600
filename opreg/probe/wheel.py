"""What only the files of PyTorch's wheel say."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any


def structured_delegates(torch: Any) -> dict[str, str]:
    """Read as text: PyYAML, which torchgen needs, may not be installed."""
    text = _text(torch, "torchgen/packaged/ATen/native/native_functions.yaml")
    return {
        "aten::" + entry.partition("(")[0]: "aten::" + delegate[1]
        for entry in re.split(r"^- func: *", text, flags=re.MULTILINE)[1:]
        if (delegate := re.search(r"^ +structured_delegate: *([\w.]+)", entry, re.MULTILINE))
    }


def cpp_signatures(torch: Any) -> dict[str, str]:
    text = header(torch, "ATen/RegistrationDeclarations.h")
    found = re.findall(r'^(.*\)); // \{"schema": "([\w:.]+)\(', text, re.MULTILINE)
    return dict(sorted((name, declaration) for declaration, name in found))


def header(torch: Any, name: str) -> str:
    return _text(torch, f"torch/include/{name}")


def _text(torch: Any, name: str) -> str:
    """Empty if this installation leaves the file out."""
    path = Path(torch.__file__).parents[1] / name
    return path.read_text(encoding="utf-8") if path.exists() else ""
