"""Questions to Git. It runs no configured program for them, fetches nothing and writes nothing."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from opreg.diagnostics import InputError
from opreg.source.store import FileStore

if TYPE_CHECKING:
    from subprocess import Popen

# Inside a hook these name one repository, and would override the folder that is asked about.
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# A partial clone fetches what it lacks. A Git too old to know the first setting obeys the second.
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
# Git waits for ever on a .gitignore that is a pipe.
_LISTING_SECONDS = 30
_SUBMODULE_MODE = "160000"


def repository_around(store: FileStore, path: str) -> str | None:
    return next((folder for folder in store.upwards(path) if store.exists(f"{folder}/.git")), None)


def ignored_in(folder: str) -> frozenset[str] | None:
    """The untracked files and folders that Git ignores, or None if it will not say.

    Paths are absolute, and a folder's ends in `/`. What lies in an ignored folder is not listed.
    """
    arguments = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    try:
        names = os.fsdecode(ask(folder, *arguments, timeout=_LISTING_SECONDS)).split("\0")[:-1]
    except InputError:
        return None
    # Git also lists a folder that no pattern names, along with its contents, if all of those are ignored.
    parents = {name[: name.rstrip("/").rfind("/") + 1] for name in names}
    return frozenset(folder + name.removeprefix("./") for name in names if name not in parents)


def ignores_all_in(folder: str) -> bool:
    """Whether a pattern covers whatever is put in the folder."""
    with suppress(InputError):
        return bool(ask(folder, "check-ignore", "--no-index", "any name at all"))
    return False


def not_checked_out(repository: str) -> set[str]:
    """The absolute paths of what a sparse checkout leaves out, and of the submodules that are empty."""
    paths = set()
    with suppress(InputError):
        for row in os.fsdecode(ask(repository, "ls-files", "-z", "-t", "--stage")).split("\0")[:-1]:
            state, _, name = row.partition("\t")
            path = os.path.join(repository, name)
            if state.startswith("S ") or (
                state[2:8] == _SUBMODULE_MODE and not os.path.exists(f"{path}/.git")
            ):
                paths.add(path)
    return paths


def tree_of(repository: str, revision: str) -> str | None:
    """The name of the revision's tree object, or None if there is no such revision."""
    name = ask(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}")
    return name.decode().strip() or None


def own_path(repository: str, name: str) -> str:
    """Where Git keeps one of its own files, which in a worktree or submodule is not under `.git`."""
    path = os.fsdecode(ask(repository, "rev-parse", "--git-path", name)).removesuffix("\n")
    return os.path.join(repository, path)


def sparse_patterns(store: FileStore, repository: str) -> list[str] | None:
    """Those that select the files of a sparse checkout; None for a full one."""
    if ask(repository, "config", "--bool", "core.sparseCheckout").strip() != b"true":
        return None
    path = own_path(repository, "info/sparse-checkout")
    return store.text(path).splitlines() if store.is_file(path) else None


def ask(folder: str, *arguments: str, timeout: float | None = None) -> bytes:
    """Git's output; else InputError. A failure without a message is Git's way to say no."""
    from subprocess import TimeoutExpired

    with start(folder, *arguments) as process:
        try:
            output, complaint = process.communicate(timeout=timeout)
        except TimeoutExpired:
            process.kill()
            raise InputError("git did not answer") from None
    if process.returncode and complaint:
        raise InputError(f"git failed:\n{complaint.decode(errors='replace').strip()}")
    return output


def start(folder: str, *arguments: str, quiet: bool = False) -> "Popen[bytes]":
    from subprocess import DEVNULL, PIPE, Popen

    # What a removed submodule leaves behind still names its work tree, and Git would fail to enter that.
    is_left_behind = "/.git/" in folder and "/modules/" in folder
    place = ["--git-dir=.", "--work-tree=."] if is_left_behind else []
    command = ["git", "-C", folder, *place, "-c", "core.fsmonitor=", *arguments]
    errors = DEVNULL if quiet else PIPE
    environment = {name: value for name, value in os.environ.items() if name not in _OF_ONE_REPOSITORY}
    try:
        return Popen(command, env=environment | _NO_FETCHING, stdin=PIPE, stdout=PIPE, stderr=errors)
    except OSError as error:
        raise InputError(f"reading a revision needs `git`, which cannot be run: {error.strerror}") from None
