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
from opreg.source.store import FileStore


class Remembered(Struct, frozen=True):
    folder: str
    inputs: tuple[str, ...]
    torch: str | None = None
    builtins: bool = True
    target: str | None = None
    config: str | None = None
    version: int = 1
    more_targets: tuple[str, ...] = ()

    @property
    def all_targets(self) -> tuple[str, ...]:
        return (self.target, *self.more_targets) if self.target else ()


def remember(state: Remembered) -> None:
    path = _state_file(state.folder)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path.parent}: {error.strerror}") from None
    write_atomically(path, json.dumps(msgspec.to_builtins(state)).encode())


def recall(store: FileStore) -> Remembered | None:
    """The last `load` in the store's folder, else in the nearest one above it."""
    for folder in store.upwards("."):
        try:
            return msgspec.convert(json.loads(_state_file(folder).read_bytes()), Remembered)
        except (OSError, ValueError, msgspec.ValidationError):
            continue
    return None


def forget(store: FileStore) -> Remembered | None:
    """Drops what `recall` gives, and returns it."""
    state = recall(store)
    if state:
        try:
            _state_file(state.folder).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot forget what was loaded: {error.strerror}") from None
    return state


def _state_file(folder: str) -> Path:
    return platformdirs.user_state_path("opreg") / f"{digest(os.fsencode(Path(folder)))}.json"
