"""Reading a Git revision from the object store, so that no hook or filter runs and nothing changes."""

import os
from collections.abc import Callable
from pathlib import Path

from opreg.diagnostics import InputError

_SYMLINK_MODE = b"120000"


def repository_around(path: str) -> Path | None:
    start = Path(os.path.abspath(path))
    return next((folder for folder in (start, *start.parents) if os.path.exists(folder / ".git")), None)


def tree_of(repository: Path, revision: str) -> str | None:
    """The name of the revision's tree object, or None if there is no such revision."""
    name = _git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}")
    return name.decode().strip() or None


def copy_tree(repository: Path, tree: str, folder: Path, is_wanted: Callable[[str], bool]) -> None:
    """Writes the tree's links, and its files with a wanted name, into an empty folder."""
    entries = []
    for line in _git(repository, "ls-tree", "-r", "-z", tree).split(b"\0")[:-1]:
        header, _, name = line.partition(b"\t")
        (mode, kind, blob), path = header.split(), folder / os.fsdecode(name)
        if kind == b"blob" and (mode == _SYMLINK_MODE or is_wanted(path.name)):
            entries.append((mode, blob, path))
    contents = _git(repository, "cat-file", "--batch", stdin=b"".join(each[1] + b"\n" for each in entries))
    position = 0
    for mode, _, path in entries:
        start = contents.index(b"\n", position) + 1
        size = contents[position:start].split()[-1]
        if not size.isdigit():
            raise InputError(f"the repository lacks the old {path.relative_to(folder)}", help="fetch it")
        position = start + int(size) + 1
        if path.resolve().is_relative_to(folder):
            _write(path, mode, contents[start : position - 1])


def _write(path: Path, mode: bytes, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode == _SYMLINK_MODE:
        path.symlink_to(os.fsdecode(content))
    else:
        path.write_bytes(content)


def _git(repository: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    import subprocess

    try:
        result = subprocess.run(["git", *arguments], cwd=repository, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise InputError("reading a revision needs `git`, which is not installed") from None
    if result.returncode and result.stderr:
        raise InputError(f"git failed:\n{result.stderr.decode(errors='replace').strip()}")
    return result.stdout
