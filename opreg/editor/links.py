"""One file under several paths: the editor and the project may reach it through different symbolic links."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from opreg.editor.workspace import Workspace
from opreg.source.store import FileStore

T = TypeVar("T")


class Links:
    """Paths are absolute."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._disk = disk = FileStore("/")
        self._folders = {disk.as_folder(each): disk.as_folder(disk.real(each)) for each in folders}

    def paths_of(self, path: str) -> list[str]:
        """Those by which a project may know the file. A walk prefers the resolved one, so that is first."""
        resolved = [real := self._disk.real(path)]
        if real != path:
            # A project follows the links in it, so those may be left while one above it is resolved.
            above = self._disk.upwards(path)[1:-1]
            resolved += [*(self._disk.real(each) + path.removeprefix(each) for each in above), path]
        inside = (
            folder + each.removeprefix(target)
            for each in resolved
            for folder, target in self._folders.items()
            if each.startswith(target)
        )
        return [*dict.fromkeys([*inside, real, path])]

    def spread(self, by_path: Mapping[str, T]) -> dict[str, T]:
        """Each open file's value under all its paths. If it is open under two, each keeps its own."""
        return {each: value for path, value in by_path.items() for each in self.paths_of(path)} | {**by_path}


def as_known(workspace: Workspace, paths: Sequence[str]) -> str:
    """Of one file's paths, that under which the project has found something in it; else the first."""
    with_findings = {each.location.path for each in workspace.findings.diagnostics}
    shown = map(workspace.store.shown, paths)
    return next((e for e in shown if e in with_findings or workspace.navigator.has_mentions_in(e)), paths[0])
