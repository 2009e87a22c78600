"""Derived data in the user's cache folder. A damaged or unwritable cache changes nothing but the time."""

import contextlib
import os
import sys
import time
import zlib
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from opreg.diagnostics import InputError
from opreg.source.files import write_atomically
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError

T = TypeVar("T")

_UNUSED_SECONDS = 30 * 24 * 3600
_MAX_ENTRIES = 1000
_MAX_BYTES = 512 * 2**20
_CHECKSUM_BYTES = 4
_TIDYING_SECONDS = 60

_next_tidying: dict[Path, float] = {}


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]


def fetch(key: object, shape: type[T]) -> T | None:
    """What `store` kept under this key, if it is there and whole."""
    try:
        content = memoryview(_entry_path(key).read_bytes())
        payload = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] != _checksum(payload):
            return None
        return msgspec.msgpack.decode(payload, type=shape)
    except (OSError, msgspec.DecodeError):
        return None


def store(key: object, value: object) -> None:
    # A file name that is not valid Unicode cannot be encoded; such a result is computed each time.
    with contextlib.suppress(OSError, InputError, UnicodeError):
        path = _entry_path(key)
        payload = msgspec.msgpack.encode(value)
        path.parent.mkdir(parents=True, exist_ok=True)
        # The checksum finds out an entry that a loss of power has cut short.
        write_atomically(path, _checksum(payload) + payload, durable=False)
        if time.monotonic() >= _next_tidying.get(path.parent, 0):
            _next_tidying[path.parent] = time.monotonic() + _TIDYING_SECONDS
            _drop_unused(path.parent)


def kept(key: object, shape: type[T], compute: Callable[[], T]) -> T:
    """`compute()`, unless it is in the cache."""
    value = fetch(key, shape)
    if value is None:
        value = compute()
        store(key, value)
    return value


def _checksum(payload: bytes | memoryview) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


def _entry_path(key: object) -> Path:
    name = digest(ascii((_code_identity(), key)).encode())
    return platformdirs.user_cache_path("opreg") / name


@cache
def _code_identity() -> str:
    """Changes with opreg's own code, and with the interpreter, whose grammar the Python reader uses."""
    modules = []
    for folder, subfolders, names in os.walk(Path(__file__).parent):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for name in names:
            status = os.stat(os.path.join(folder, name))
            modules.append((folder, name, status.st_size, status.st_mtime_ns))
    return digest(ascii((sys.version, sorted(modules))).encode())


def _drop_unused(folder: Path) -> None:
    """Keeps the most recently used entries, within the limits, and always the last."""
    entries = []
    for entry in os.scandir(folder):
        # Another process may be at the same work.
        with contextlib.suppress(FileNotFoundError):
            status = entry.stat()
            entries.append((max(status.st_atime, status.st_mtime), status.st_size, entry.path))
    oldest, total = time.time() - _UNUSED_SECONDS, 0
    for rank, (used, size, path) in enumerate(sorted(entries, reverse=True)):
        total += size
        if rank and (used < oldest or rank >= _MAX_ENTRIES or total > _MAX_BYTES):
            Path(path).unlink(missing_ok=True)


def digest_of_source(files: FileStore, path: str) -> str:
    """Of the file's content, or why it has none."""
    try:
        return digest(files.read_source(path))
    except UnreadableFileError as error:
        return error.message
