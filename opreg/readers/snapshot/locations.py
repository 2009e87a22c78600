"""Locations without the folders of the machines that built and ran PyTorch."""

import posixpath
import re
from collections.abc import Sequence

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_KNOWN_TORCH_FILE = re.compile(r"registered at (.*)aten.src.ATen.core.\w+\.cpp:")
_SOURCE_FOLDERS = ("csrc", "src")


class PathTrimmer:
    """Makes a path relative to PyTorch's source tree, to a folder on `sys.path`, or to its project."""

    def __init__(self, fallback_table: str, import_roots: Sequence[str], imports: Sequence[str]) -> None:
        tree = _KNOWN_TORCH_FILE.search(fallback_table)
        roots = [*import_roots, *([tree[1]] if tree and tree[1] else [])]
        self._roots = sorted(
            (root.replace("\\", "/").rstrip("/") + "/" for root in roots), key=len, reverse=True
        )
        self._packages = [module.partition(".")[0] for module in imports]

    def debug(self, text: str) -> str:
        place = re.fullmatch(r"registered at (.+):(\d+)", text)
        return f"registered at {self._trimmed(place[1])}:{place[2]}" if place else text

    def _trimmed(self, written: str) -> str:
        path = written.replace("\\", "/")
        for root in self._roots:
            if path.startswith(root) and root != "/":
                return path.removeprefix(root)
        if not _ABSOLUTE.match(path):
            return path
        *folders, name = posixpath.normpath(path).split("/")[1:]
        for landmarks in (self._packages, _SOURCE_FOLDERS):
            if starts := [index for index, folder in enumerate(folders) if folder in landmarks]:
                return "/".join([*folders[starts[-1] :], name])
        return "/".join([*folders[-1:], name])
