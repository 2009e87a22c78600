"""The release of PyTorch that a project's own requirements pin."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from opreg import cache
from opreg.source.store import FileStore
from opreg.source.text import MAX_SOURCE_BYTES, UnreadableFileError, decoded

_REQUIREMENTS_FILE = re.compile(r".*requirements.*\.(txt|in)")
_INCLUDE = re.compile(r"^\s*(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)", re.MULTILINE)
_PACKAGE_TABLE = re.compile(r"^\s*\[(project|build-system|tool\.poetry)\]", re.MULTILINE)
_ASIDE = re.compile(
    r"\..*|docs?|tests?|examples?|demos?|benchmarks?|build|vendor|extern(al)?|(third|3rd)[_-]?party|node_modules"
)
"""Folders whose packages are not the project's own product."""


class Pin(Struct, frozen=True):
    release: tuple[int, int] | None = None
    """The newest minor release that the project admits, if it has an upper bound."""
    place: str = ""
    """`file:line` of the requirement."""
    unparsed: tuple[str, ...] = ()
    """The files that may pin PyTorch, and are not valid TOML or Python."""


def find_inner_pin(store: FileStore, root: str) -> Pin:
    """For a repository that is no package itself: the newest pin of the packages one or two folders down."""
    if store.is_file(f"{root}/setup.py") or _PACKAGE_TABLE.search(_text(store, f"{root}/pyproject.toml")):
        return Pin()
    pins: list[Pin] = []
    for folder in _subfolders(store, root):
        packages = [folder] if _is_package(store, folder) else _subfolders(store, folder)
        pins += (find_pin(store, each) for each in packages if _is_package(store, each))
    return max(pins, key=lambda each: each.release or (0, 0), default=Pin())


def _is_package(store: FileStore, folder: str) -> bool:
    return any(store.is_file(f"{folder}/{name}") for name in ("pyproject.toml", "setup.py"))


def _subfolders(store: FileStore, folder: str) -> list[str]:
    paths = (path for path in _files_in(store, folder) if not _ASIDE.fullmatch(os.path.basename(path)))
    return [path for path in paths if store.is_folder(path)]


def find_pin(store: FileStore, root: str) -> Pin:
    """`root` is the project's absolute folder. No file is run."""
    main = f"{root}/requirements.txt"
    others = [path for path in _files_in(store, root) if _REQUIREMENTS_FILE.fullmatch(os.path.basename(path))]
    others += (path for path in _files_in(store, f"{root}/requirements") if path.endswith((".txt", ".in")))
    groups = [{path: _text(store, path)} for path in (f"{root}/pyproject.toml", f"{root}/setup.py")]
    groups += (_with_includes(store, path) for path in dict.fromkeys([main, *others]))
    texts = [
        {store.shown(path): text for path, text in each.items() if "torch" in text.lower()} for each in groups
    ]

    def parse() -> Pin:
        from opreg.project.requirements import RequirementReader

        reader = RequirementReader()
        release, place = reader.bound(texts[0], texts[1], texts[2], texts[3:]) or (None, "")
        return Pin(release, place, tuple(reader.unparsed))

    return cache.kept(("pin", texts), Pin, parse) if any(texts) else Pin()


def _files_in(store: FileStore, folder: str) -> Iterator[str]:
    try:
        return (f"{folder}/{name}" for name in sorted(store.entries(folder)))
    except OSError:
        return iter(())


def _with_includes(store: FileStore, path: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    seen, waiting = set(), [path]
    while waiting:
        path = waiting.pop()
        if (real := store.real(path)) not in seen:
            seen.add(real)
            texts[path] = _text(store, path)
            names = (name.replace("\\", "/") for name in _INCLUDE.findall(texts[path]) if "\0" not in name)
            waiting += (store.absolute(os.path.join(os.path.dirname(path), name)) for name in names)
    return texts


def _text(store: FileStore, path: str) -> str:
    # pip, as YAML does, goes by a byte-order mark: PowerShell's `pip freeze > requirements.txt` is UTF-16.
    try:
        return decoded(store.read_start(path, MAX_SOURCE_BYTES), "python" if path.endswith(".py") else "yaml")
    except UnreadableFileError:
        return ""
