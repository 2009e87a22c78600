"""How the Python files that register the same thing are imported, which says whether they can meet."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from opreg.analysis.sources.jobs import Job
from opreg.analysis.sources.results import decoded
from opreg.analysis.sources.runner import Runner
from opreg.model.conditions import Condition, Formula, all_of, any_of, formula_of, is_larger
from opreg.model.declarations import DefDecl, FallbackDecl, ImplDecl, InputFile, LibraryDecl
from opreg.model.exports import Export
from opreg.model.imports import ImportedBy
from opreg.schema import OperatorName

MAX_DEPTH = 4
"""How many importers are followed upwards from a file."""
MAX_IMPORTERS = 16
"""A module that more files may import counts as always imported."""
_LARGEST_FORMULA = 64
_MOST_NAMES = 512
_FOLDER_OF_PROGRAMS = re.compile(r"_?(examples?|samples?|demos?|tutorials?|docs?|docsrc|notebooks?|scripts?)")


class ImportGraph:
    """The importers of some Python files, and theirs, up to MAX_DEPTH."""

    def __init__(self, runner: Runner, paths: Sequence[str]) -> None:
        """Parses only the files that may import one of `paths`, and those that may import them."""
        self._files = runner.files
        self._importers: dict[str, list[tuple[str, Condition, bool]]] = {}
        """For each module whose importers are all known: each, with its guards and whether it is certain."""
        self._have_main: set[str] = set()
        self._users: dict[str, set[str] | None] = {}
        level = set(paths)
        for _ in range(MAX_DEPTH):
            self._read_importers(runner, level)
            level = {
                each[0] for path in level for each in self._importers.get(path, ())
            } - self._importers.keys()
        self._scripts = {script for path in paths for script in self._programs(path) or ()}

    def imported_by(self, path: str) -> ImportedBy:
        entries = self._programs(path)
        return ImportedBy(
            always_with=tuple(sorted(self._above(path, certain=True))),
            condition=self._condition(path, (path,)),
            programs=None if entries is None else tuple(sorted(entries)),
            beyond=self._scripts_beyond(path) if self._scripts and self._is_in_library(path) else (),
        )

    def _scripts_beyond(self, path: str) -> tuple[str, ...]:
        package = self._outermost(path)
        if package not in self._users:
            self._users[package] = self._may_import(package)
        users = self._users[package]
        return () if users is None else tuple(sorted(self._scripts - users))

    def _may_import(self, package: str) -> set[str] | None:
        """The files that name it in an import, or name what does. None if they are too many to follow."""
        files, found, names = self._files, set[str](), [self._files.module_name(package)]
        for name in names:
            users = {*files.importing(name), *files.importing(f"{name}.")} - found
            found |= users
            names += {files.module_name(self._outermost(each)) for each in users}.difference(names)
            if len(names) > _MOST_NAMES:
                return None
        # A checkout can be installed under a name that no folder has.
        is_renamed = not package.count("/") and not found
        return None if is_renamed else found

    def _outermost(self, path: str) -> str:
        """The `__init__.py` of the outermost package around a file, else the file."""
        folder = posixpath.dirname(path)
        while (marker := posixpath.join(folder, "__init__.py")) in self._files:
            path = marker
            if folder == (folder := posixpath.dirname(folder)):
                break
        return path

    def _read_importers(self, runner: Runner, modules: Iterable[str]) -> None:
        wanted: dict[str, set[Export]] = defaultdict(set)
        for module in modules:
            if len(importers := self._files.importers_of(module)) <= MAX_IMPORTERS:
                self._importers[module] = []
                wanted.setdefault(module, set())
                for importer in importers:
                    wanted[importer].add(Export(self._files.module_name(module)))
        for job, outcome in runner.run(
            {Job("imports", p, None, tuple(sorted(wanted[p]))): {} for p in sorted(wanted)}
        ):
            reading = decoded(outcome.reading)
            if reading.has_main:
                self._have_main.add(job.path)
            for each in reading.imported:
                edges = self._importers.get(each.path)
                if edges is not None and (edge := (job.path, each.condition, each.is_exact)) not in edges:
                    edges.append(edge)

    def _above(self, path: str, *, certain: bool) -> set[str]:
        """The file, and those that import it, directly or not."""
        found, pending = {path}, [path]
        while pending:
            for importer, condition, is_exact in self._importers.get(pending.pop(), ()):
                if importer not in found and (not certain or (is_exact and not condition)):
                    found.add(importer)
                    pending.append(importer)
        return found

    def _condition(self, path: str, chain: tuple[str, ...]) -> Formula:
        edges = self._importers.get(path) if len(chain) <= MAX_DEPTH else None
        ways = (
            all_of(
                [formula_of(condition), importer in chain or self._condition(importer, (*chain, importer))]
            )
            for importer, condition, _ in edges or ()
        )
        formula = any_of(ways) if edges else True
        return True if is_larger(formula, _LARGEST_FORMULA) else formula

    def _programs(self, path: str) -> list[str] | None:
        above = self._above(path, certain=False)
        if not all(each in self._importers and not self._is_in_library(each) for each in above):
            return None
        entries = [each for each in above if not self._importers[each]]
        is_script = (each in self._have_main or self._is_among_programs(each) for each in entries)
        return entries if entries and all(is_script) else None

    def _is_in_library(self, path: str) -> bool:
        """Code outside the project may import it."""
        is_in_package = posixpath.join(posixpath.dirname(path), "__init__.py") in self._files
        return is_in_package and not self._is_among_programs(path)

    def _is_among_programs(self, path: str) -> bool:
        return any(map(_FOLDER_OF_PROGRAMS.fullmatch, self._folders_within_root(path)))

    def _folders_within_root(self, path: str) -> Iterator[str]:
        """What the folders above the project are called says nothing about it."""
        roots = [root for root in self._files.roots if not root or path.startswith(f"{root}/")]
        inside = path.removeprefix(min(roots, key=len, default=posixpath.dirname(path)))
        return iter(inside.split("/")[:-1])


def rivals_among(files: Iterable[InputFile]) -> list[str]:
    """The Python files that have a def, a kernel or a DEF library which another Python file has too."""
    paths: dict[tuple[str | None, ...], set[str]] = defaultdict(set)
    for file in files:
        for each in file.reading.declarations if file.path.endswith(".py") else ():
            match each:
                case LibraryDecl(kind="DEF"):
                    paths[each.namespace,].add(file.path)
                case DefDecl():
                    paths[each.library.namespace, _local_name(each.schema)].add(file.path)
                case ImplDecl():
                    key = each.key or each.library.key
                    paths[each.library.namespace, _local_name(each.operator), key].add(file.path)
                case FallbackDecl():
                    paths[None, each.key or each.library.key].add(file.path)
    return sorted({path for group in paths.values() if len(group) > 1 for path in group})


def _local_name(text: str) -> str:
    return OperatorName.split(text.partition("(")[0].strip()).name
