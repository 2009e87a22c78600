"""What one file's outline says of kernels, fields and enumerators. All translation units share it."""

import re
from collections.abc import Iterator
from functools import cached_property

from opreg.index.provider import Provider
from opreg.readers.cpp.arithmetic import integer
from opreg.readers.cpp.outline import ScopeName, outline_of
from opreg.readers.cpp.scanning import WORD, ScannedFile

_LAUNCHED = re.compile(r"\b(\w++)\s*+(?:<[^;{}]{0,400}?>[\s\\)]*+)?<<<")
_EXTERN = re.compile(r"extern(?<!\wextern)\s++[\w:]++\s++(\w++)\s*+;")
_ENUM = re.compile(r"\benum\b(?:\s++(?:class|struct)\b)?\s*+(\w*+)")


def symbols_of(provider: Provider, file: ScannedFile) -> "FileSymbols":
    return provider.memo(("c++ symbols", file.path), lambda: FileSymbols(file))


class FileSymbols:
    def __init__(self, file: ScannedFile) -> None:
        self._code, self._outline = file.code, outline_of(file)

    @cached_property
    def kernel_names(self) -> list[str]:
        """Those that may be `__global__` functions."""
        outline = self._outline
        return [
            name
            for name, entries in (outline.names.items() if "__global__" in self._code else ())
            if not (name.startswith("__") or name.isupper() or name in ("sizeof", "decltype"))
            and any("__global__" in outline.head(item) for _, item in entries)
        ]

    @cached_property
    def launched(self) -> list[str]:
        return _LAUNCHED.findall(self._code) if "<<<" in self._code else []

    @cached_property
    def externs(self) -> set[str]:
        return set(_EXTERN.findall(self._code))

    def scopes_with(self, word: str) -> list[ScopeName]:
        """The scopes in which a declaration without parentheses holds the word."""
        return self._scopes.get(word, [])

    @cached_property
    def _scopes(self) -> dict[str, list[ScopeName]]:
        scopes: dict[str, list[ScopeName]] = {}
        for item in self._outline.items:
            if item.scope and not item.has_braces:
                for word in WORD.findall(self._outline.head(item)):
                    scopes.setdefault(word, []).append(item.scope)
        return scopes

    @cached_property
    def enumerators(self) -> list[tuple[str, tuple[str, ...], int | None]]:
        """Each with the names that may qualify it, and its value if literals decide that."""
        return list(self._enumerators()) if "enum" in self._code else []

    def _enumerators(self) -> Iterator[tuple[str, tuple[str, ...], int | None]]:
        outline = self._outline
        for item in outline.items:
            head = outline.head(item) if item.has_braces else ""
            if "enum" not in head or "(" in head or not (match := _ENUM.search(head)):
                continue
            number: int | None = -1
            for part in outline.code[item.head_end + 1 : item.end].partition("}")[0].split(","):
                name, _, given = map(str.strip, part.partition("="))
                following = None if number is None else number + 1
                number = (integer(given) if given.isdigit() else None) if given else following
                if name.isidentifier():
                    yield name, (match[1], *item.scope[-1:]), number
                else:
                    number = None
