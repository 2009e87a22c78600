"""Pasted text, freed of what terminals and logs put around it.

Every pattern in this package is a fixed phrase or has bounded repeats, and each stretch of the text
is searched a fixed number of times, so the cost is linear in its length.
"""

import re
from functools import cache

_ESCAPES = {"n": "\n", "r": "", "t": " ", "x1b": "\x1b", "u001b": "\x1b", "033": "\x1b"}
_ESCAPE = re.compile(r"\\(x1b|u001b|033|[nrt'\"\\])")
# In a Windows path, such as `ATen\native`, a small letter follows.
_ESCAPED_NEWLINE = re.compile(r"\\n(?![a-z_0-9])|\\'")
_INVISIBLE = re.compile(r"\x1b\[[0-9;?]{0,40}+[A-Za-z]|[\x00\x1b\ufeff\ufffd\u2500-\u257f]")
_PREFIXES = (
    r"\[[^\[\]\n]{1,120}+(?<!kernel)(?<!fallback)(?<!gradother)\](?:<\w{1,9}+>)?:?(?=[ \[]|$|[A-Za-z])",
    r"\((?=[^()\n]{0,120}?(?:pid=|[A-Za-z]_?\d++\)))[^()\n]{1,160}+\)",
    r"[EWIF]\d{3,4}+(?= )",
    r"(?:\d{4}[-/])?\d\d[-/]\d\d(?=[ T]\d)T?",
    r"\d\d:\d\d:\d\d(?:[.,]\d{1,9}+)?+(?:Z|[+-]\d\d:?\d\d)?+",
    r"(?:\d{1,16}+ )?[\w./-]{1,120}+:\d{1,6}+\]",
    r"(?:DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|FATAL)\b:?",
    r"[\w.-]{1,60}+ \|(?= |$)",
    r"(?:E|\d{1,5}+:|#\d{1,4}+ \d{1,6}+\.\d{1,6}+|[>|#+-])(?= |$)",
)
_PREFIX = re.compile(rf"^(?: ?(?:{'|'.join(_PREFIXES)})){{1,12}}+", re.MULTILINE)
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def cleaned(text: str) -> str:
    """Without colour, escapes, log prefixes and empty lines; white space is one space or one newline."""
    lines = (_unescaped(line) if "\\" in line else line for line in text.splitlines())
    plain = _INVISIBLE.sub("", "\n".join(lines))
    plain = "\n".join(filter(None, (" ".join(line.split()) for line in plain.split("\n"))))
    plain = _PREFIX.sub("", plain if plain.isascii() else plain.translate(_QUOTES))
    return "\n".join(filter(None, map(str.strip, plain.split("\n"))))


def _unescaped(line: str) -> str:
    if not _ESCAPED_NEWLINE.search(line):
        return line
    return _ESCAPE.sub(lambda escape: _ESCAPES.get(escape[1], escape[1]), line)


@cache
def phrase(words: str) -> re.Pattern[str]:
    """Finds the words in cleaned text wherever its lines were broken, even inside a word."""
    return re.compile(r"\s?".join(r"\n?".join(map(re.escape, word)) for word in words.split()))


def after(text: str, words: str) -> str:
    """What follows the first such phrase; empty if there is none."""
    found = phrase(words).search(text)
    return text[found.end() :] if found else ""


def before(text: str, *ends: str) -> str:
    """What precedes the first of these phrases; all of the text if there is none."""
    starts = (found.start() for words in ends if (found := phrase(words).search(text)))
    return text[: min(starts, default=len(text))]


def unbroken(text: str) -> str:
    """For a name or a path, in which a line break is taken to have replaced nothing."""
    return text.replace("\n", "").strip()
