"""A build reader's view of the files. It records each answer, so that the cache can tell a stale reading."""

import posixpath
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from opreg import cache
from opreg.source.kinds import kind_of
from opreg.source.store import EntryType, FileStore, Stamp
from opreg.source.text import UnreadableFileError, decoded

MAX_BUILD_FILE_BYTES = 4 * 2**20
MAX_DATABASE_BYTES = 64 * 2**20

Answer = tuple[Stamp | None, str]
"""A digest, and the file's stamp if that can vouch for it."""


class BuildFiles:
    """Paths are absolute."""

    def __init__(self, store: FileStore, boundary: str) -> None:
        self.store = store
        self.answers: dict[str, Answer] = {}
        """By question: a path's type, a file's text, or the matches of a glob."""
        self._boundary = store.as_folder(boundary)
        self._listings: dict[str, dict[str, EntryType]] = {}

    def is_inside(self, path: str) -> bool:
        """What lies outside the project differs from one machine to the next."""
        return f"{path}/".startswith(self._boundary)

    def text(self, path: str, limit: int = MAX_BUILD_FILE_BYTES) -> str:
        """Raises UnreadableFileError if the file cannot be read, or is over the limit."""
        self.answers[_question("type", path)] = None, self._type_of(path)
        stamp, content = self.store.stamp(path), self.store.read_source(path, limit)
        self.answers[_question("text", path)] = stamp, cache.digest(content)
        return decoded(content, kind_of(path))

    def is_file(self, path: str) -> bool:
        return self.type_of(path) == "file"

    def type_of(self, path: str) -> str:
        """`file`, `folder`, or empty."""
        return self.answers.setdefault(_question("type", path), (None, self._type_of(path)))[1]

    def was_listed_as_folder(self, path: str) -> bool:
        """Whether a path that `glob` gave is a folder."""
        folder, name = posixpath.split(path)
        return self._entries(folder).get(name) == "folder"

    def _entries(self, folder: str) -> dict[str, EntryType]:
        if folder not in self._listings:
            try:
                entries = dict(sorted(self.store.entries(folder).items()))
            except (OSError, ValueError):
                entries = {}
            self._listings[folder] = entries
        return self._listings[folder]

    def glob(self, pattern: str) -> list[str]:
        """Sorted. A component `**` stands for any folders, but for hidden ones and links."""
        parts = pattern.split("/")
        fixed = next((index for index, part in enumerate(parts) if set(part) & set("*?[")), len(parts) - 1)
        found = ["/".join(parts[:fixed])]
        for part in parts[fixed:]:
            found = list(dict.fromkeys(path for folder in found for path in self._matching(folder, part)))
        self.answers[_question("glob", pattern)] = None, cache.digest(ascii(sorted(found)).encode())
        return sorted(found)

    def are_still(self, answers: Mapping[str, Answer]) -> bool:
        return all(self._is_still(question, answer) for question, answer in answers.items())

    def _matching(self, folder: str, part: str) -> Iterator[str]:
        if part != "**":
            yield from (f"{folder}/{name}" for name in self._entries(folder) if fnmatchcase(name, part))
            return
        pending = [folder]
        while pending:
            yield (folder := pending.pop())
            below = (name for name, type in self._entries(folder).items() if type == "folder")
            pending += (f"{folder}/{name}" for name in below if not name.startswith("."))

    def _type_of(self, path: str) -> str:
        try:
            return self.store.status(path).type
        except OSError:
            return ""

    def _is_still(self, question: str, answer: Answer) -> bool:
        topic, _, path = question.encode().decode("unicode_escape").partition(":")
        if topic == "type":
            return self.type_of(path) == answer[1]
        if topic == "glob":
            self.glob(path)
            return self.answers[question] == answer
        if answer[0] is not None and answer[0] == self.store.stamp(path):
            return True
        try:
            return cache.digest(self.store.read_source(path, MAX_DATABASE_BYTES)) == answer[1]
        except UnreadableFileError:
            return False


def _question(topic: str, path: str) -> str:
    """Escaped, as the cache cannot hold a path that is not valid Unicode."""
    return f"{topic}:{path}".encode("unicode_escape").decode()


def joined(folder: str, path: str) -> str:
    path = path.replace("\\", "/")
    return posixpath.normpath(path if path[1:3] == ":/" else posixpath.join(folder, path))
