"""CMake's regular expressions. Each function raises ValueError if it cannot tell the result."""

import re
from functools import lru_cache
from itertools import pairwise

from opreg.readers.builds.cmake.values import is_known

_TOKEN = re.compile(r"\\(.)|\[(\^?)(\]?[^\]]*)\]|.", re.DOTALL)
_MOST_WORK = 10**9
"""The most steps that a search may take at worst. It is estimated first, as nothing can interrupt `re`."""


def search(pattern: str, text: str) -> re.Match[str] | None:
    return compiled_for(pattern, text).search(text)


def compiled_for(pattern: str, text: str) -> re.Pattern[str]:
    if not (is_known(pattern) and is_known(text)):
        raise ValueError(pattern)
    regex, repeats = _compiled(pattern)
    if len(text) ** (repeats + 1) > _MOST_WORK:
        raise ValueError(pattern)
    return regex


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> tuple[re.Pattern[str], int]:
    """In Python's syntax, with the number of its repeats."""
    parts = []
    for token in _TOKEN.finditer(pattern):
        if token[3] is not None:
            members = re.sub(r"[\\\[\]&~|]", r"\\\g<0>", token[3]).replace("--", r"-\-")
            parts.append(f"[{token[2]}{members}]")
        elif token[1] is not None or token[0] in "{}":
            parts.append(re.escape(token[1] or token[0]))
        else:
            parts.append(r"\Z" if token[0] == "$" else token[0])
    pairs = list(pairwise(parts))
    # A repeated group can take exponential time, and `(?` means something only to Python.
    if (
        (")", "*") in pairs
        or (")", "+") in pairs
        or ("(", "?") in pairs
        or parts.count("?") + parts.count("|") > 24
    ):
        raise ValueError(pattern)
    try:
        return re.compile("".join(parts), re.DOTALL), parts.count("*") + parts.count("+")
    except re.error:
        raise ValueError(pattern) from None
