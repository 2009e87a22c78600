"""The compiler flags that change what a source file means."""

from collections.abc import Iterable, Iterator
from typing import Literal

Flag = tuple[Literal["define", "undefine", "include"], str]

_PREFIXES: dict[str, Literal["define", "undefine", "include"]] = {
    "-D": "define",
    "/D": "define",
    "-U": "undefine",
    "-isystem": "include",
    "-iquote": "include",
    "-I": "include",
    "/I": "include",
}


def flags_in(words: Iterable[str]) -> Iterator[Flag]:
    """A flag's value is the rest of its word, else the next word."""
    rest = iter(words)
    for word in rest:
        if word.startswith(tuple(_PREFIXES)):
            prefix = next(each for each in _PREFIXES if word.startswith(each))
            if value := word[len(prefix) :].removeprefix("=") or next(rest, ""):
                yield _PREFIXES[prefix], value


def macro_of(definition: str) -> tuple[str, str] | None:
    """The name and value of `NAME` or `NAME=VALUE`. None for a macro with parameters, or for no macro."""
    name, equals, value = definition.partition("=")
    return (name, value if equals else "1") if name.isidentifier() else None
