"""Comments that suppress findings: `ignore[rule, ...]` after opreg's name and a colon."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from opreg.diagnostics import Diagnostic, Location, RuleName, did_you_mean, listed, near_names
from opreg.lint.suppressible import Suppressible
from opreg.model.declarations import Comment
from opreg.model.repairs import DropRules, Repair

INVALID: RuleName = "invalid-suppression"
UNUSED: RuleName = "unused-suppression"

SUPPRESSION = re.compile(r"opreg:\s*ignore\s*\[([^\]]*)\]")
_FIRST_WORD = re.compile(r"opreg:\s*([\w-]*)")
_WORDS_OF_LINTERS = ("ignore", "noqa", "nolint", "disable", "suppress")
_FORM = "write `opreg: ignore[RULE] reason`"


def suppress(
    findings: Sequence[Suppressible],
    comments: Iterable[Comment],
    next_code_line: Callable[[Location], int],
    known: Collection[str],
    was_checked: Callable[[str, str], bool],
) -> tuple[list[Suppressible], list[Diagnostic], dict[Diagnostic, Repair]]:
    """The findings that no comment covers, what is wrong with the comments, and the repairs of that.

    A comment can be unused only if `was_checked(path, rule)`.
    """
    problems: list[Diagnostic] = []
    claims: dict[tuple[str, int, str], list[Comment]] = {}
    for comment in comments:
        where, names = comment.location, _rules_in(comment)
        problems += _problems_of(comment, names, known)
        line = next_code_line(where) if comment.own_line else where.line
        for name in names:
            claims.setdefault((where.path, line, name), []).append(comment)
    kept, used = [], set[tuple[str, int, str]]()
    for finding in findings:
        spots = (
            (at.path, n, at.rule) for at in finding.places for n in range(at.first_line, at.last_line + 1)
        )
        covering = claims.keys() & spots
        used |= covering
        if not covering:
            kept.append(finding)
    unused: dict[Comment, list[str]] = {}
    for (path, line, name), group in claims.items():
        if (path, line, name) not in used and name in known and was_checked(path, name):
            for comment in group:
                unused.setdefault(comment, []).append(name)
    repairs = {_unused(each, name): _removal(each, names) for each, names in unused.items() for name in names}
    return kept, [*problems, *repairs], repairs


def _removal(comment: Comment, names: list[str]) -> Repair:
    step = DropRules(comment.location, comment.text, tuple(names))
    return Repair(f"remove the suppression of {listed(dict.fromkeys(names))}", (step,), safe=True)


def _rules_in(comment: Comment) -> list[str]:
    match = SUPPRESSION.match(comment.text)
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
