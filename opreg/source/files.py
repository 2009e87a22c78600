"""Naming, reading and safely writing files."""

import os
from pathlib import Path

from opreg.diagnostics import InputError


def shown_path(path: str | os.PathLike[str]) -> str:
    """The one spelling of a path in every result: relative to the current folder if it lies under it."""
    absolute = os.path.abspath(path)
    folder = os.getcwd()
    relative = "." if absolute == folder else absolute.removeprefix(os.path.join(folder, ""))
    return relative.replace(os.sep, "/")


def read_bytes(path: str | os.PathLike[str], limit: int = -1) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError as error:
        raise InputError(f"cannot read {shown_path(path)}: {error.strerror}") from None


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace the file in one step, so that a kill or a full disk leaves the old one whole."""
    try:
        _replace(Path(path), content)
    except OSError as error:
        raise InputError(f"cannot write {shown_path(path)}: {error.strerror}") from None


def _replace(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():
        # A device or pipe, such as /dev/stdout, must be written to and never replaced.
        path.write_bytes(content)
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
