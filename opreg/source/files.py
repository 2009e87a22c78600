"""Writing files safely."""

import os
from pathlib import Path

from opreg.diagnostics import InputError


class ChangedMeanwhileError(InputError):
    """The file no longer holds what was to be replaced."""


def write_atomically(
    path: str | os.PathLike[str],
    content: bytes,
    *,
    durable: bool = True,
    shown: str | None = None,
    instead_of: bytes | None = None,
) -> None:
    """Replace the file in one step, so that a kill or a full disk leaves the old one whole.

    A `durable` file also survives a loss of power, which costs a wait for the disk. With `instead_of`,
    only a file that holds just that is replaced.
    """
    try:
        _replace(Path(path), content, durable, instead_of)
    except OSError as error:
        raise InputError(f"cannot write {shown or path}: {error.strerror}") from None


def _replace(path: Path, content: bytes, durable: bool, instead_of: bytes | None) -> None:
    if path.exists() and not path.is_file():
        # A device or pipe, such as /dev/stdout, must be written to and never replaced.
        path.write_bytes(content)
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        if instead_of is not None and not (target.exists() and target.read_bytes() == instead_of):
            raise ChangedMeanwhileError(f"{path} has changed meanwhile")
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
