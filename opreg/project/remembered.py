"""What `load` remembers for a folder and those below it: paths and options, never contents."""

import json
import os
from pathlib import Path

import msgspec
import platformdirs
from msgspec import Struct

from opreg.cache import digest
from opreg.diagnostics import InputError
from opreg.source.files import write_atomically


class Remembered(Struct, frozen=True):
    folder: str
    inputs: tuple[str, ...]
    torch: str | None = None
    builtins: bool = True
    target: str | None = None
    config: str | None = None
    version: int = 1


def remember(
    inputs: tuple[str, ...], torch: str | None, builtins: bool, target: str | None, config: str | None
) -> None:
    base = os.path.abspath(torch) if torch and os.path.isfile(torch) else torch
    paths = tuple(map(os.path.abspath, inputs))
    state = Remembered(os.getcwd(), paths, base, builtins, target, config and os.path.abspath(config))
    path = _state_file(Path.cwd())
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path.parent}: {error.strerror}") from None
    write_atomically(path, json.dumps(msgspec.to_builtins(state)).encode())


def recall() -> Remembered | None:
    """The last `load` in this folder, else in the nearest one above it."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        try:
            return msgspec.convert(json.loads(_state_file(folder).read_bytes()), Remembered)
        except (OSError, ValueError, msgspec.ValidationError):
            continue
    return None


def forget() -> Remembered | None:
    """Drops what `recall` gives, and returns it."""
    state = recall()
    if state:
        try:
            _state_file(Path(state.folder)).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot forget what was loaded: {error.strerror}") from None
    return state


def _state_file(folder: Path) -> Path:
    return platformdirs.user_state_path("opreg") / f"{digest(os.fsencode(folder))}.json"
