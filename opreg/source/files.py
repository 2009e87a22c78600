"""Writing files safely."""

import errno
import os
import stat
from contextlib import suppress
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
    only a file that holds just that is replaced, and none that is read-only.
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
    old = target.stat() if target.exists() else None
    # A rename asks only the folder for permission.
    if old and instead_of is not None and not (old.st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "it is read-only")
    partial = target.with_name(f".{target.name}.{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if old:
            _inherit(partial, old)
        if instead_of is not None and not (target.exists() and target.read_bytes() == instead_of):
            raise ChangedMeanwhileError(f"{path} has changed meanwhile")
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _inherit(path: Path, old: os.stat_result) -> None:
    """Root, as in a container, would else take a user's file for itself. Only root can give it back."""
    new = path.stat()
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        with suppress(OSError):
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
    path.chmod(old.st_mode)


def has_content(path: str) -> bool:
    """Writing there would lose something. A device or a pipe has nothing to lose."""
    return os.path.isfile(path) and os.path.getsize(path) > 0
