"""Patterns in the style of .gitignore, fast enough to put to every file of a large project."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class _Rule(NamedTuple):
    regex: re.Pattern[str]
    selects: bool
    """False for a pattern that starts with `!`."""
    anchored: bool
    """It describes a path, and not just a name."""
    contents_only: bool
    """It ends in `/**`."""

    def is_about(self, parent: str, name: str) -> bool:
        """Whether it matches the entry itself. pathspec's regex also matches all that lies below a match."""
        if not self.anchored:
            return bool(self.regex.search(name))
        matches_parent = bool(parent and self.regex.search(parent))
        return matches_parent if self.contents_only else not matches_parent and self.covers(parent + name)

    def covers(self, path: str) -> bool:
        return bool(self.regex.search(path))


class Patterns:
    """The patterns that hold in one folder and below. Paths are absolute; a folder's ends in `/`."""

    def __init__(self, folder: str, rules: Sequence[_Rule]) -> None:
        self._folder = folder
        self._rules = rules
        # Most entries match no rule, which these tell in two steps.
        self._any_name = _union(rule for rule in rules if not rule.anchored)
        self._any_path = _union(rule for rule in rules if rule.anchored)

    def verdict(self, parent: str, name: str) -> bool | None:
        """For an entry of a folder that is being walked: selected, spared by a `!`, or not mentioned."""
        if not parent.startswith(self._folder):
            return None
        parent = parent[len(self._folder) :]
        if not (self._any_name.search(name) or self._any_path.search(parent + name)):
            return None
        return next((rule.selects for rule in reversed(self._rules) if rule.is_about(parent, name)), None)

    def select(self, path: str) -> bool:
        """Whether the last pattern that matches the file, or a folder above it, selects it."""
        if not path.startswith(self._folder):
            return False
        path = path[len(self._folder) :]
        return next((rule.selects for rule in reversed(self._rules) if rule.covers(path)), False)

    def sparing(self, folder: str) -> "Patterns":
        """These patterns, less those that select all of a folder."""
        if not folder.startswith(self._folder):
            return self
        inside = folder[len(self._folder) :] + "\0"
        kept = [rule for rule in self._rules if not (rule.selects and rule.covers(inside))]
        return self if len(kept) == len(self._rules) else Patterns(self._folder, kept)


def parse_patterns(folder: str, lines: Iterable[str]) -> Patterns:
    """Like Git, passes over lines that are no valid pattern."""
    rules = []
    for line in lines:
        with contextlib.suppress(ValueError, re.error):
            if rule := _rule(line):
                rules.append(rule)
    return Patterns(folder, rules)


def parse_setting(folder: str, patterns: Iterable[str]) -> Patterns:
    """Patterns from the configuration, where people also write `./csrc`."""
    return parse_patterns(folder, (re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns))


def _rule(line: str) -> _Rule | None:
    from pathspec import GitIgnoreSpec, RegexPattern

    for pattern in GitIgnoreSpec.from_lines([line]).patterns:
        if isinstance(pattern, RegexPattern) and pattern.regex and pattern.include is not None:
            body = line.rstrip().rstrip("/")
            return _Rule(pattern.regex, pattern.include, "/" in body, body.endswith("/**"))
    return None


def _union(rules: Iterable[_Rule]) -> re.Pattern[str]:
    unnamed = [re.sub(r"\(\?P<\w+>", "(?:", rule.regex.pattern) for rule in rules]
    # One `^` for all lets the search give up after the first position.
    anchored = [regex[1:] if regex.startswith("^") else f".*?{regex}" for regex in unnamed]
    return re.compile(f"^(?:{'|'.join(anchored)})" if anchored else "^(?!)")
