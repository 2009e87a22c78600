"""Imported names, and the project's files that they lead to."""

import posixpath
import re
import sys
from collections import defaultdict

from msgspec import Struct

from opreg.index.provider import Provider

_IMPORT = re.compile(r"import[ \t]*+(\([^()]*+\)|(?:[\w.,* \t]|\\\n)++)")
_BEFORE_IMPORT = re.compile(r"(?:^|[:;])\s*(?:from[ \t]*(\.*)[ \t]*([\w.]*)[\s\\]*)?\Z")
_ALIAS = re.compile(r"([\w.*]+)(?:\s+as\s+(\w+))?")
_LONGEST_FROM_CLAUSE = 300
_DEEPEST_MODULE = 32
_NEVER_IN_PROJECT = sys.stdlib_module_names | {"typing_extensions"}
# opreg has its own model of these, which holds even where the project is PyTorch itself.
_MODELLED = {"library", "_library", "_custom_op", "_C", "ops", "_ops", "types", "Tag", "DispatchKey"}


class Name(Struct, frozen=True):
    """A dotted name that starts at an import or a builtin. Nothing has been looked up yet."""

    dotted: str
    folder: str = ""
    """That of the importing file, or the one that a relative import starts from."""
    relative: bool = False

    def child(self, attribute: str) -> "Name":
        return Name(f"{self.dotted}.{attribute}".lstrip("."), self.folder, self.relative)

    @property
    def last(self) -> str:
        return self.dotted.rpartition(".")[2]

    def is_called(self, qualified: str) -> bool:
        if self.relative:
            return f".{self.folder.replace('/', '.')}.{self.dotted}".endswith(f".{qualified}")
        return self.dotted == qualified


def imported_module(importer: str, module: str, level: int = 0) -> Name:
    folder = posixpath.dirname(importer)
    if level > 1:
        folder = posixpath.normpath(posixpath.join(folder, *[".."] * (level - 1)))
    return Name(module, "" if folder == "." else folder, relative=level > 0)


def written_imports(path: str, code: str) -> dict[str, list[Name]]:
    imports = defaultdict(list)
    for match in _IMPORT.finditer(code):
        before = code[max(match.start() - _LONGEST_FROM_CLAUSE, 0) : match.start()].replace("\\\n", " ")
        if not (head := _BEFORE_IMPORT.search(before.rpartition("\n")[2])):
            continue
        dots, module = head.groups("")
        parent = imported_module(path, module, len(dots))
        for name, alias in _ALIAS.findall(match[1]):
            if not (alias or dots or module):
                name = name.partition(".")[0]
            imports[alias or name].append(parent if name == "*" else parent.child(name))
    return dict(imports)


def locate(name: Name, provider: Provider) -> tuple[str, list[str]] | None:
    """The project's module that holds `name`, and the attributes that lead from the module to it."""
    parts = name.dotted.split(".")
    if not name.relative and (parts[0] in _NEVER_IN_PROJECT or _is_pytorch_api(parts)):
        return None
    root = [name.folder] if name.relative and name.folder else []
    for length in range(min(len(parts) - 1, _DEEPEST_MODULE), -1 if name.relative else 0, -1):
        stem = "/".join([*root, *parts[:length], ""])
        for suffix in (f"{stem}__init__.py", f"{stem[:-1]}.py")[: 2 if length else 1]:
            if (
                path := _exactly(suffix, provider)
                if name.relative
                else _nearest(suffix, name, length, provider)
            ):
                return path, parts[length:]
    return None


def _is_pytorch_api(parts: list[str]) -> bool:
    return parts[0] == "torch" and (len(parts) <= 2 or parts[1] in _MODELLED)


def _exactly(path: str, provider: Provider) -> str | None:
    suffix = "/".join([part for part in path.split("/") if part not in ("", "..")][-3:])
    return path if path in provider.ending_in(suffix) else None


def _nearest(suffix: str, name: Name, length: int, provider: Provider) -> str | None:
    paths = list(provider.ending_in(suffix))
    if length == 1:
        # `import utils` does not mean the `utils` of some package.
        paths = [
            p for p in paths if p == suffix or not _exactly(p.removesuffix(suffix) + "__init__.py", provider)
        ]
    if len(paths) < 2:
        return paths[0] if paths else None
    folder = f"{name.folder}/"
    return max(paths, key=lambda p: (len(posixpath.commonprefix([p, folder])), -len(p)))
