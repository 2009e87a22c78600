"""Derived data in the user's cache folder. A damaged or unwritable cache changes nothing but the time."""

import contextlib
import os
import sys
import time
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import platformdirs

from opreg.diagnostics import InputError
from opreg.memo import Memo
from opreg.source.files import write_atomically
from opreg.source.store import FileStore
from opreg.source.text import UnreadableFileError

T = TypeVar("T")

_UNUSED_SECONDS = 30 * 24 * 3600
_MAX_ENTRIES = 1000
_MAX_BYTES = 512 * 2**20
_CHECKSUM_BYTES = 4
_TIDYING_SECONDS = 60
_MAX_ENTRIES_IN_MEMORY = 48
_MAX_OBJECTS = 16

_next_tidying: dict[Path, float] = {}


class Memory:
    """Holds the latest entries for a process that lives long, and writes them only when it is told to.

    Every `fetch` of an entry then gives the same object.
    """

    def __init__(self) -> None:
        self._entries: dict[str, tuple[str, Any]] = {}
        """A name and a value, under their series, or else under the name."""
        self._unwritten: set[str] = set()
        self.objects = Memo(_MAX_OBJECTS)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        token = _memory.set(self)
        try:
            yield
        finally:
            _memory.reset(token)

    def get(self, name: str, shape: type[T], series: str | None) -> T | None:
        held_name, held_value = self._entries.get(series or name, (None, None))
        value: T | None = held_value if held_name == name else _read(name, shape)
        if value is not None:
            self._hold(series or name, name, value)
        return value

    def put(self, name: str, value: object, series: str | None) -> None:
        self._hold(series or name, name, value)
        self._unwritten.add(series or name)

    def write_out(self) -> None:
        while self._unwritten:
            _write(*self._entries[self._unwritten.pop()])

    def _hold(self, slot: str, name: str, value: object) -> None:
        self._entries.pop(slot, None)
        self._entries[slot] = name, value
        if len(self._entries) > _MAX_ENTRIES_IN_MEMORY:
            del self._entries[oldest := next(iter(self._entries))]
            self._unwritten.discard(oldest)


_memory: ContextVar[Memory | None] = ContextVar("memory", default=None)


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]


def fetch(key: object, shape: type[T], series: str | None = None) -> T | None:
    """What `store` kept under this key, if it is there and whole."""
    memory, name = _memory.get(), _entry_name(key)
    return memory.get(name, shape, series) if memory else _read(name, shape)


def store(key: object, value: object, series: str | None = None) -> None:
    """Of a `series`, whose key changes with every edit, a `Memory` holds only the latest entry."""
    if memory := _memory.get():
        memory.put(_entry_name(key), value, series)
    else:
        _write(_entry_name(key), value)


def kept(key: object, shape: type[T], compute: Callable[[], T]) -> T:
    """`compute()`, unless it is in the cache."""
    value = fetch(key, shape)
    if value is None:
        value = compute()
        store(key, value)
    return value


def held(key: Hashable, make: Callable[[], T]) -> T:
    """An object that the `Memory` in use keeps while it is asked for. Without one, it is new each time."""
    memory = _memory.get()
    return memory.objects.get("object", key, make) if memory else make()


def _read(name: str, shape: type[T]) -> T | None:
    try:
        content = memoryview(_entry_path(name).read_bytes())
        payload = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] != _checksum(payload):
            return None
        return msgspec.msgpack.decode(payload, type=shape)
    except (OSError, msgspec.DecodeError):
        return None


def _write(name: str, value: object) -> None:
    # A file name that is not valid Unicode cannot be encoded; such a result is computed each time.
    with contextlib.suppress(OSError, InputError, UnicodeError):
        path = _entry_path(name)
        payload = msgspec.msgpack.encode(value)
        path.parent.mkdir(parents=True, exist_ok=True)
        # The checksum finds out an entry that a loss of power has cut short.
        write_atomically(path, _checksum(payload) + payload, durable=False)
        if time.monotonic() >= _next_tidying.get(path.parent, 0):
            _next_tidying[path.parent] = time.monotonic() + _TIDYING_SECONDS
            _drop_unused(path.parent)


def _checksum(payload: bytes | memoryview) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


def _entry_name(key: object) -> str:
    return digest(ascii((_code_identity(), key)).encode())


def _entry_path(name: str) -> Path:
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
