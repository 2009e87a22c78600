"""Comments that suppress findings: `ignore[rule, ...]` after opreg's name and a colon."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from opreg.diagnostics import Diagnostic, Location, did_you_mean, near_names
from opreg.lint.anchors import Suppressible
from opreg.model.declarations import Comment

INVALID, UNUSED = "invalid-suppression", "unused-suppression"

_SUPPRESSION = re.compile(r"opreg:\s*ignore\s*\[([^\]]*)\]")
_FIRST_WORD = re.compile(r"opreg:\s*([\w-]*)")
_WORDS_OF_LINTERS = ("ignore", "noqa", "nolint", "disable", "suppress")
_FORM = "write `opreg: ignore[RULE] reason`"

_Claim = tuple[Comment, str]
"""One rule of one comment."""


def suppress(
    findings: Sequence[Suppressible],
    comments: Iterable[Comment],
    next_code_line: Callable[[Location], int],
    known: Collection[str],
    checked: Collection[str],
) -> tuple[list[Suppressible], list[Diagnostic]]:
    """The findings that no comment covers, and what is wrong with the comments themselves.

    A comment can be unused only for one of the `checked` rules.
    """
    problems: list[Diagnostic] = []
    claims: dict[tuple[str, int, str], list[_Claim]] = {}
    for comment in comments:
        where, names = comment.location, _rules_in(comment)
        problems += _problems_of(comment, names, known)
        line = next_code_line(where) if comment.own_line else where.line
        for name in names:
            claims.setdefault((where.path, line, name), []).append((comment, name))
    kept, used = [], set()
    for finding in findings:
        path, rule = finding.diagnostic.location.path, finding.diagnostic.rule
        lines = range(finding.first_line, finding.last_line + 1)
        covering = [claim for line in lines for claim in claims.get((path, line, rule), ())]
        used.update(covering)
        if not covering:
            kept.append(finding)
    idle = [claim for group in claims.values() for claim in group if claim not in used]
    return kept, problems + [_unused(comment, name) for comment, name in idle if name in checked]


def _rules_in(comment: Comment) -> list[str]:
    match = _SUPPRESSION.match(comment.text)
    return match[1].replace(",", " ").split() if match else []


def _problems_of(comment: Comment, names: list[str], known: Collection[str]) -> Iterator[Diagnostic]:
    def problem(message: str, help: str) -> Diagnostic:
        return Diagnostic(INVALID, "warning", message, comment.location, help=help)

    if not names and _is_an_attempt(comment.text):
        yield problem("this comment suppresses nothing, as it has no `ignore[...]` with a rule", _FORM)
    for name in names:
        if name not in known:
            yield problem(
                f"there is no rule {name!r}", did_you_mean(name, known) or "`opreg rules` lists them"
            )


def _is_an_attempt(text: str) -> bool:
    """Other comments that mention opreg are prose."""
    match = _FIRST_WORD.match(text)
    return bool(match and near_names(match[1].partition("-")[0], _WORDS_OF_LINTERS))


def _unused(comment: Comment, name: str) -> Diagnostic:
    place = "the next statement" if comment.own_line else "this line"
    message = f"there is no {name} to suppress in {place}"
    return Diagnostic(UNUSED, "warning", message, comment.location, help="remove it from the comment")
