"""How a source reader sees the other files of a project."""

from collections.abc import Callable, Hashable, Sequence
from typing import Protocol, TypeVar

from opreg.source.kinds import Language

T = TypeVar("T")


class Provider(Protocol):
    """Answers a reader's questions and records them, so that its reading is cached until an answer changes.

    Paths use `/`, and are relative to the current folder where they lie under it.
    """

    def text(self, path: str) -> str:
        """The decoded file, without a byte-order mark and with `\\n` line ends; else UnreadableFileError."""

    def ending_in(self, suffix: str) -> Sequence[str]:
        """The project's files whose last path components are `suffix`, such as `utils/ops.h`, sorted."""

    def containing(self, word: str, language: Language) -> Sequence[str]:
        """The project's files that hold `word`, sorted. A new word costs a pass over all of them."""

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, once per run and key. Every caller depends on the questions that it asked."""
