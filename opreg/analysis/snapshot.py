"""A live PyTorch, measured and written as a registry."""

import msgspec

from opreg.analysis.probing import default_python, run_probe
from opreg.model.declarations import DefDecl
from opreg.readers.snapshot.measurement import Measurement, snapshot_of
from opreg.writers.registry import libraries_of, write_registry


class Snapshot(msgspec.Struct, frozen=True):
    text: str
    torch: str
    operators: int


def take_snapshot(python: str | None, imports: tuple[str, ...]) -> Snapshot:
    """Imports PyTorch and then `imports` in that interpreter, which runs their code."""
    answer = run_probe(python or default_python(), "snapshot", imports)
    header, declarations = snapshot_of(msgspec.convert(answer, Measurement), imports)
    command = " ".join(["opreg snapshot", *(f"--import {module}" for module in imports)])
    comment = (
        f"The operator registrations of PyTorch {header.torch}, as `{command}` recorded them.\n"
        "The facts are those of PyTorch (https://pytorch.org, BSD-3-Clause licence) and of what was imported."
    )
    text = write_registry(comment, {"snapshot": msgspec.to_builtins(header)}, libraries_of(declarations))
    return Snapshot(text, header.torch, sum(isinstance(each, DefDecl) for each in declarations))
