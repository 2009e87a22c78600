"""What Git ignores. Git itself is asked; where it cannot say, the .gitignore files are read."""

from collections.abc import Container
from typing import NamedTuple

from opreg.project.patterns import Patterns, parse_patterns
from opreg.source import git
from opreg.source.store import Disk, FileStore
from opreg.source.text import UnreadableFileError


class Ignores(NamedTuple):
    """For the entries of one folder. With both parts, an entry is ignored only if both say so."""

    by_git: frozenset[str] | None
    """Real paths. None where Git has no answer, or ignores the whole folder."""
    patterns: tuple[Patterns, ...] | None
    """Of the .gitignore files, innermost first. None where Git's answer is all that counts."""

    def cover(self, folder: str, real: str, name: str) -> bool:
        """A folder's path or name ends in `/`."""
        # To Git, a link to a folder is a file.
        if self.by_git is not None and self.by_git.isdisjoint((real + name, real + name.rstrip("/"))):
            return False
        if self.patterns is None:
            return True
        verdicts = (patterns.verdict(folder, name) for patterns in self.patterns)
        return next((verdict for verdict in verdicts if verdict is not None), False)


class IgnoreFinder:
    """For one walk, in which it asks Git once for each project. Folders are absolute and end in `/`."""

    def __init__(self, store: FileStore) -> None:
        self._store = store
        self._answers: dict[str, frozenset[str] | None] = {}

    def at_start(self, folder: str, project: str) -> Ignores:
        """Above a folder that the user named, in that project."""
        by_git = self._ask_git(project)
        return Ignores(by_git, self._patterns_above(folder) if by_git is None else None)

    def inside(self, above: Ignores, folder: str, names: Container[str], is_asked_for: bool) -> Ignores:
        by_git, patterns = above
        if ".git" in names:
            by_git = self._ask_git(folder)
            patterns = () if by_git is None else None
        elif by_git and (is_asked_for or patterns is not None):
            real = self._store.as_folder(self._store.real(folder))
            if any(f"{each}/" in by_git for each in self._store.upwards(real)):
                by_git = None
            if is_asked_for and patterns is None and (by_git is None or git.ignores_all_in(real)):
                # The user wants a folder that Git ignores, so what covers all of it is set aside.
                patterns = self._patterns_above(folder)
        if patterns is not None and ".gitignore" in names:
            patterns = (self._read(folder), *patterns)
        return Ignores(by_git, patterns)

    def _ask_git(self, folder: str) -> frozenset[str] | None:
        store = self._store
        if not isinstance(store.tree, Disk):
            # All files of a revision are tracked.
            return frozenset()
        real = store.as_folder(store.real(folder))
        if real not in self._answers:
            self._answers[real] = git.ignored_in(real) if git.repository_around(store, real) else None
        return self._answers[real]

    def _patterns_above(self, folder: str) -> tuple[Patterns, ...]:
        """From the folder's parent up to its repository's root, if it is in one."""
        store = self._store
        chain = store.upwards(folder)
        top = chain.index(git.repository_around(store, folder) or chain[0])
        return tuple(self._read(store.as_folder(each)).sparing(folder) for each in chain[1 : top + 1])

    def _read(self, folder: str) -> Patterns:
        try:
            text = self._store.text(folder + ".gitignore")
        except UnreadableFileError:
            text = ""
        return parse_patterns(folder, text.splitlines())
