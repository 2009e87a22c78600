"""One build of a project as one registry file."""

import os
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from opreg.analysis.core import Analysis
from opreg.analysis.registry_files import read_snapshot
from opreg.diagnostics import InputError
from opreg.loader.flatten import flattened, losses
from opreg.model.declarations import KernelEntry
from opreg.readers.snapshot.header import Layer
from opreg.readers.snapshot.layers import first_layer
from opreg.source.store import FileStore
from opreg.writers.registry import libraries_of, write_registry


class ExportedRegistry(msgspec.Struct, frozen=True):
    text: str
    dropped: tuple[str, ...]


def export(analysis: Analysis, output: str | None) -> ExportedRegistry:
    """Paths are spelled from the folder of `output`, else from the current one."""
    store = analysis.store
    if output and store.real(output) in {store.real(file.path) for file in analysis.loaded.files}:
        help = "write it somewhere else, or remove it first if it is an earlier export"
        raise InputError(f"{output} is one of the inputs, and would be overwritten", help=help)
    folder = store.absolute(os.path.dirname(output or ""))

    relative = partial(_relative, store, folder)
    choice = analysis.base_choice
    # No `torch:` can name a snapshot's first layer alone, so then the result is a snapshot too.
    is_snapshot = choice.layers == "first"
    declarations = list(flattened(analysis.loaded, printed=is_snapshot))
    libraries = libraries_of(declarations, relative)
    settings: dict[str, Any] = {}
    if is_snapshot:
        header, recorded = read_snapshot(choice.path, store)
        layers = (
            header.layers[0],
            Layer(analysis.inputs.paths, len(libraries), header.layers[-1].inconsistent),
        )
        settings["snapshot"] = msgspec.to_builtins(replace(header, layers=layers))
        as_written = partial(_relative, store, os.path.dirname(choice.path))
        libraries = libraries_of(first_layer(header, recorded), as_written) + libraries
    elif analysis.named_base:
        settings["torch"] = analysis.version if choice.is_bundled else relative(choice.path)
    if not analysis.builtins:
        settings["builtins"] = False
    roots = {each.kernel.python_root for each in declarations if isinstance(each, KernelEntry)}
    moved = sorted(root for root in roots if root and relative(root) != ".")
    dropped = [
        *losses(analysis.loaded, analysis.error_count),
        *(f"the folder {root} as a place for `python:` modules" for root in moved),
    ]
    comment = f"Written by `opreg export` from {', '.join(map(relative, analysis.inputs.paths))}."
    return ExportedRegistry(write_registry(comment, settings, libraries), tuple(dropped))


def _relative(store: FileStore, folder: str, path: str) -> str:
    return os.path.relpath(store.absolute(path), folder).replace(os.sep, "/")
