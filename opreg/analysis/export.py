"""One build of a project as one registry file."""

import os
import posixpath
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from opreg.analysis.project import Project
from opreg.analysis.registry_files import read_snapshot
from opreg.diagnostics import InputError
from opreg.loader.flatten import flattened, losses
from opreg.model.declarations import KernelEntry
from opreg.readers.snapshot.header import Layer
from opreg.readers.snapshot.layers import first_layer
from opreg.writers.registry import libraries_of, write_registry


class Export(msgspec.Struct, frozen=True):
    text: str
    dropped: tuple[str, ...]


def export(project: Project, output: str | None) -> Export:
    """Paths are spelled from the folder of `output`, else from the current one."""
    if output and os.path.realpath(output) in {os.path.realpath(unit.path) for unit in project.loaded.files}:
        help = "write it somewhere else, or remove it first if it is an earlier export"
        raise InputError(f"{output} is one of the inputs, and would be overwritten", help=help)
    folder = os.path.dirname(output or "") or "."

    def relative(path: str) -> str:
        return os.path.relpath(path, folder).replace(os.sep, "/")

    choice = project.base_choice
    # No `torch:` can name a snapshot's first layer alone, so then the result is a snapshot too.
    is_snapshot = choice.layers == "first"
    declarations = list(flattened(project.loaded, printed=is_snapshot))
    libraries = libraries_of(declarations, relative)
    settings: dict[str, Any] = {}
    if is_snapshot:
        header, recorded = read_snapshot(choice.path)
        layers = (header.layers[0], Layer(project.inputs, len(libraries), header.layers[-1].inconsistent))
        settings["snapshot"] = msgspec.to_builtins(replace(header, layers=layers))
        as_written = partial(posixpath.relpath, start=posixpath.dirname(choice.path) or ".")
        libraries = libraries_of(first_layer(header, recorded), as_written) + libraries
    elif project.named_base:
        settings["torch"] = project.version if choice.is_bundled else relative(choice.path)
    if not project.builtins:
        settings["builtins"] = False
    roots = {each.kernel.python_root for each in declarations if isinstance(each, KernelEntry)}
    moved = sorted(root for root in roots if root and relative(root) != ".")
    dropped = [
        *losses(project.loaded),
        *(f"the folder {root} as a place for `python:` modules" for root in moved),
    ]
    comment = f"Written by `opreg export` from {', '.join(map(relative, project.inputs))}."
    return Export(write_registry(comment, settings, libraries), tuple(dropped))
