"""A project's Python files, found by the words in what look like their imports."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

import stringzilla

_IMPORTED = (
    re.compile(rb"from[ \t]++([\w.]++)[\s\\]++import"),
    re.compile(rb"import[ \t]*+(\([^()]*+\)|(?:[^\n\\#;]++|\\\r?\n)++)"),
)
_SEPARATORS = bytes.maketrans(b",()\\", b"    ")
_PRIVATE = re.compile(rb" (_(?!_)[^ .]*+)")


def words_in(source: bytes) -> bytes:
    """Each once, with blanks between. A part of a dotted name keeps the dot after it."""
    imports = b" ".join([text for pattern in _IMPORTED for text in pattern.findall(source)])
    return b" ".join(dict.fromkeys(imports.translate(_SEPARATORS).replace(b".", b". ").split()))


class ImportedWords:
    def __init__(self, words: dict[str, bytes]) -> None:
        """Each file, with its `words_in`."""
        texts = [b" %b " % each for each in words.values()]
        self._text = b"".join(texts)
        self._paths = list(words)
        self._ends = list(accumulate(map(len, texts)))
        self._importers: dict[str, list[str]] = {}

    def importing(self, word: str) -> list[str]:
        """The files in which an imported name, or the module of one, may end in `word`."""
        if word not in self._importers:
            needle, found = f" {word} ".encode(errors="replace"), []
            at = stringzilla.find(self._text, needle)
            while at >= 0:
                index = bisect_right(self._ends, at)
                found.append(self._paths[index])
                at = stringzilla.find(self._text, needle, self._ends[index])
            self._importers[word] = found
        return self._importers[word]

    @cached_property
    def private(self) -> list[tuple[str, str]]:
        """Each word that starts with one underscore, wherever it stands in a dotted name, with its file."""
        return [
            (each[1].decode(errors="replace"), self._paths[bisect_right(self._ends, each.start())])
            for each in _PRIVATE.finditer(self._text)
        ]
