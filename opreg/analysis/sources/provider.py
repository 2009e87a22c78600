"""The provider that readers get: it answers from the project's files, and notes who asked what."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar, cast

from opreg import cache
from opreg.analysis.sources.contents import Contents
from opreg.readers import python
from opreg.source.kinds import Language
from opreg.source.store import FileStore, SourceFile
from opreg.source.text import UnreadableFileError, decoded

T = TypeVar("T")

Question = str
"""`text:PATH`, `part:NAME:PATH`, `ending:SUFFIX` or `LANGUAGE:WORD`."""


def whole_of(question: Question) -> Question:
    """For a question about a part of a file, the one about its text. Any other stays as it is."""
    return f"text:{question.split(':', 2)[2]}" if question.startswith("part:") else question


class RecordingProvider:
    """Serves the reader of one language."""

    def __init__(
        self, store: FileStore, key: object, language: Language, files: Sequence[SourceFile]
    ) -> None:
        self._store = store
        self._key = key
        self._language = language
        self._files = files
        self._contents: dict[Language, Contents] = {}
        self._asked: list[set[Question]] = [set()]
        self._shared: dict[Hashable, tuple[Any, set[Question]]] = {}
        self._parts: dict[Question, str] = {}
        self._endings: dict[str, tuple[str, ...]] = {}

    def text(self, path: str) -> str:
        path = self._store.shown(path)
        self._asked[-1].add(f"text:{path}")
        return decoded(self.contents(self._language).content(path), self._language)

    def ending_in(self, suffix: str) -> Sequence[str]:
        self._asked[-1].add(f"ending:{suffix}")
        return self._ending_in(suffix)

    def containing(self, word: str, language: Language) -> Sequence[str]:
        self._asked[-1].add(f"{language}:{word}")
        return self._containing(word, language)

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key in self._shared:
            self._asked[-1] |= self._shared[key][1]
        else:
            with self.recording() as questions:
                self._shared[key] = compute(), questions
                if isinstance(key, python.Part):
                    questions.clear()
                    questions.add(f"part:{key.name}:{key.path}")
        value: T = self._shared[key][0]
        return value

    @contextmanager
    def recording(self) -> Iterator[set[Question]]:
        """Collects the questions asked within, which also count for any recording around it."""
        questions: set[Question] = set()
        self._asked.append(questions)
        depth = len(self._asked)
        try:
            yield questions
        finally:
            # A RecursionError can keep inner recordings from closing.
            while len(self._asked) >= depth:
                self._asked[-2] |= self._asked[-1]
                self._asked.pop()

    def answer(self, question: Question) -> str:
        """A digest of today's answer."""
        topic, _, subject = question.partition(":")
        if topic == "text":
            return self.contents(self._language).digest(subject)
        if topic == "part":
            if question not in self._parts:
                self._parts[question] = self._digest_of_part(*subject.split(":", 1))
            return self._parts[question]
        paths = (
            self._ending_in(subject)
            if topic == "ending"
            else self._containing(subject, cast(Language, topic))
        )
        return cache.digest("\0".join(paths).encode()) if paths else ""

    def adopt(self, answers: Mapping[Question, str]) -> None:
        """Takes over earlier answers about the parts of unchanged files, which spares opening them."""
        for question, answer in answers.items():
            if (whole := whole_of(question)) != question and answers[whole] == self.answer(whole):
                self._parts[question] = answer

    def _digest_of_part(self, name: str, path: str) -> str:
        try:
            return cache.digest(python.describe(python.Part(path, name), self).encode(errors="surrogatepass"))
        except UnreadableFileError:
            return ""

    def contents(self, language: Language) -> Contents:
        if language not in self._contents:
            stamps = {file.path: file.stamp for file in self._files if file.kind == language}
            self._contents[language] = Contents(self._store, ("contents", self._key, language), stamps)
        return self._contents[language]

    def save(self) -> None:
        for contents in self._contents.values():
            contents.save()

    def _containing(self, word: str, language: Language) -> list[str]:
        return sorted(self.contents(language).holding([word]))

    def _ending_in(self, suffix: str) -> tuple[str, ...]:
        if suffix not in self._endings:
            candidates, ending = self._by_tail.get(tuple(suffix.split("/")[-2:]), ()), f"/{suffix}"
            self._endings[suffix] = tuple(sorted(f.path for f in candidates if f.absolute.endswith(ending)))
        return self._endings[suffix]

    @cached_property
    def _by_tail(self) -> dict[tuple[str, ...], list[SourceFile]]:
        """By name, and by folder and name, as thousands of files can be called `__init__.py`."""
        by_tail: dict[tuple[str, ...], list[SourceFile]] = defaultdict(list)
        for file in self._files:
            folder, name = file.absolute.rsplit("/", 2)[-2:]
            by_tail[(name,)].append(file)
            by_tail[folder, name].append(file)
        return by_tail
